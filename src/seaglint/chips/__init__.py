"""The Chip, its preparation and views, duplicates and splits."""
