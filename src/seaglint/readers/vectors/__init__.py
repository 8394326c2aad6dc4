"""Points, lines and polygons, for labels, land and platforms."""
