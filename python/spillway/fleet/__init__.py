"""Inspection on other machines: `ship` on the sensor, `assist` on each helper."""
