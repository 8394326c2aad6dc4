"""A model's figures on test chips."""
