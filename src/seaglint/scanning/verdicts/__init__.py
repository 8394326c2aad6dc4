"""Analysts' verdicts: their history, and how they reach a scan's files."""
