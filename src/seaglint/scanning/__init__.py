"""Scanning scenes into an archive of maps."""
