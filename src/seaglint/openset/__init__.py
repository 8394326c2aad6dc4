"""Scores, their fusion, the threshold and metrics: arrays in, arrays out."""
