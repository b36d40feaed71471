"""Measures what Suricata detects under overload, with and without the Spillway plugin."""

__version__ = "0.1.0"
