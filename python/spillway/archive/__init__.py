"""Reads and manages the archive. Imports nothing of the lab, so it starts fast."""
