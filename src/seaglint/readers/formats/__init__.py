"""A file for each source. Each gives a Raster, and leaves its meaning to the decoding."""
