"""Chips: reading them, labelled sets, splits, preparation and views."""
