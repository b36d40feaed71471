"""Reads files as operators have them. Every failure names the file and the cause."""
