"""Reads and manages the plugin's files on disk. Imports nothing of the lab, so it starts fast."""
