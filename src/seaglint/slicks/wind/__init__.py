"""The wind over a scene, from its own brightness or from a weather model's file."""

from seaglint.slicks.wind.field import Wind, scene_wind, shows_oil
from seaglint.slicks.wind.netcdf import WindFile

__all__ = ["Wind", "WindFile", "scene_wind", "shows_oil"]
