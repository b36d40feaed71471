"""Inspects what earlier runs saved, and logs each event once."""
