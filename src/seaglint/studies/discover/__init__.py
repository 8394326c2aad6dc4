"""Clusters of unknown chips."""
