"""Simulated chips and scenes, for the demo and the tests."""
