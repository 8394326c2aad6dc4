"""Measurements of a model or of a labelled set."""
