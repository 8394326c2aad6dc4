"""Augmented samples for a frozen backbone."""
