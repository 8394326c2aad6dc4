"""Sentinel-1 GRD products."""
