"""Sentinel-1 and raster readers, position, land, tiling and map files."""
