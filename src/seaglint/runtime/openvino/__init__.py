"""The CPU path."""
