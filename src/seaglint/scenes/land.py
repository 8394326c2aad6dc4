"""Which cells of an image are land, by OpenStreetMap or by the user's polygons, with a buffer."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from seaglint.errors import SeaglintError, UsageError
from seaglint.readers.geolocation import Floats, Grid
from seaglint.scenes import coastline
from seaglint.scenes.multilook import Mask
from seaglint.scenes.options import NO_LAND, OSM

_CELLS_AT_ONCE = 1_000_000
_POLYGON_FILES = (".geojson", ".json", ".gpkg", ".shp", ".zip", ".fgb", ".kml")


def check_land(land: str) -> None:
    """Refuse a file that cannot be a land mask, before any scene is read."""
    if land in (OSM, NO_LAND):
        return
    path = Path(land)
    if not path.is_file() or path.suffix.lower() not in _POLYGON_FILES:
        raise UsageError(
            f"--land {land}: give osm, none, or a file of polygons ({' '.join(_POLYGON_FILES)})."
        )
    with path.open("rb") as file:
        head = file.read(4096)
    # GDAL goes by content, and these two kinds point at other files or at servers.
    if b"<OGR" in head or b"gdal_streamed_alg" in head:
        raise UsageError(f"--land {land}: this points at other data. Save the polygons as a GeoPackage.")
    if not any(kind in _layer(path)["geometry_type"] for kind in ("Polygon", "Unknown", "Collection")):
        raise UsageError(f"--land {land}: it holds no polygons. Give land as areas, not as lines or points.")


def land_cells(
    grid: Grid, shape: tuple[int, int], cell_m: tuple[float, float], land: str, buffer_m: float
) -> Mask:
    """Cells on land or within `buffer_m` of it. `grid` counts in cells."""
    if land == NO_LAND:
        return np.zeros(shape, bool)
    # Land just outside the image has a buffer too.
    down, across = (math.ceil(buffer_m / side) for side in cell_m)
    rows, columns = np.arange(-down, shape[0] + down) + 0.5, np.arange(-across, shape[1] + across) + 0.5
    strips = np.array_split(rows, math.ceil(len(rows) * len(columns) / _CELLS_AT_ONCE))
    found = np.concatenate([_look_up(land, *grid.mesh(strip, columns)) for strip in strips])
    if buffer_m and found.any():
        from scipy.ndimage import distance_transform_edt

        found = distance_transform_edt(~found, cell_m) <= buffer_m
    return found[down : down + shape[0], across : across + shape[1]]


def _look_up(land: str, lon: Floats, lat: Floats) -> Mask:
    if land != OSM:
        return _in_polygons(Path(land), lon, lat)
    try:
        return coastline.is_land(lon, lat)
    except OSError as error:
        raise SeaglintError("the land mask did not load. It needs about 500 MB of memory.") from error


def _in_polygons(path: Path, lon: Floats, lat: Floats) -> Mask:
    import shapely
    from pyogrio.raw import read
    from pyproj import Transformer

    crs = _layer(path)["crs"] or "EPSG:4326"
    x, y = Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform(lon, lat)
    placed = np.isfinite(x) & np.isfinite(y)
    if not placed.any():
        return np.zeros(lon.shape, bool)
    # Half a cell's diagonal, so that an islet between the cells' centres is not missed.
    reach = 0.71 * float(np.nanmedian(np.hypot(np.diff(x), np.diff(y)))) if lon.shape[1] > 1 else 0
    box = (x[placed].min() - reach, y[placed].min() - reach, x[placed].max() + reach, y[placed].max() + reach)
    shapes = shapely.from_wkb(read(path.resolve(), layer=0, columns=[], bbox=box, force_2d=True)[2])
    near = shapely.intersection(shapely.make_valid(shapes), shapely.box(*box))
    area = shapely.union_all(shapely.buffer(shapely.simplify(near, reach / 10), reach, quad_segs=2))
    shapely.prepare(area)
    inside: Mask = shapely.contains_xy(area, x, y)
    return inside


def _layer(path: Path) -> dict[str, Any]:
    from pyogrio import read_info
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        return dict(read_info(path.resolve(), layer=0))
    except (DataSourceError, DataLayerError) as error:
        raise UsageError(
            f"--land {path}: not a readable file of polygons. Save it as a GeoPackage."
        ) from error
