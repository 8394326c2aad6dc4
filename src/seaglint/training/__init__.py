"""Recipes, augmentation, fitting and calibration: the only gradients."""
