"""Says what was not inspected, when, why and for which hosts, from EVE logs."""
