"""The Model, its folder format and prediction."""
