"""Scan new passes as they come, and tell people of their slicks."""
