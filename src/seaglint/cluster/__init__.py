"""Scanning and predicting on the user's Ray cluster."""
