"""All inspection outside the live engine: whole flows through a stock Suricata."""
