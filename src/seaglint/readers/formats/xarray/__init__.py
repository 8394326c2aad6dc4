"""Labelled arrays: xarray's objects, and the netCDF files that it opens."""
