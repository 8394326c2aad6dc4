"""From a band to tiles of sea: multilooking, radiometry, land and tiling."""
