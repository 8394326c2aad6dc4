"""From files to pixels: one decoding, and a file for each source."""
