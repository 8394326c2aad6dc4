"""GeoJSON and class rasters."""
