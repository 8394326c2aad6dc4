"""Wrong labels, duplicates and unreadable files."""
