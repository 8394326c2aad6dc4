"""Read AIS as people get it, keeping only what is near a scan."""
