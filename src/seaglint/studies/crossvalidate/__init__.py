"""A recipe's figures on regions, or groups, that it was not trained on."""
