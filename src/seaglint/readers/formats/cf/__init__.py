"""Arrays with named dimensions, by the CF conventions: netCDF files and xarray objects."""
