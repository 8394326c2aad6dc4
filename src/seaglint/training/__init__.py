"""Recipes, datasets, fitting and calibration."""
