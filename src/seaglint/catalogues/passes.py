"""From an area and dates to the scenes of a catalogue, each once."""

from collections.abc import Sequence

import shapely

from seaglint.catalogues.catalogue import Catalogue
from seaglint.catalogues.credentials import check_access
from seaglint.catalogues.items import Item, each_once
from seaglint.catalogues.remote_product import scene_of
from seaglint.catalogues.search import item_of, search
from seaglint.catalogues.slices import Slice, Slices
from seaglint.findings.geometry import TangentPlane
from seaglint.readers.scene import SceneRef
from seaglint.readers.time_range import TimeRange
from seaglint.scenes.area import Area, area_km2, polygons_of
from seaglint.tabular import Rows

MARGIN_M = 17_000
"""For an estimate: a tile of context, and half a block."""


def find_passes(
    catalogue: Catalogue, area: Area, when: TimeRange, scanned: Sequence[Slice]
) -> list[SceneRef]:
    """In order of time. Those that are `scanned` are among them, but none that those hold between them."""
    return [_readable(catalogue, item) for item in each_once(search(catalogue, area, when), scanned)]


def scene_by_id(catalogue: Catalogue, item_id: str) -> SceneRef:
    return _readable(catalogue, item_of(catalogue, item_id))


def describe_passes(catalogue: Catalogue, area: Area, when: TimeRange, scanned: Sequence[Slice]) -> Rows:
    """From the items alone: no file is asked for."""
    stored, rows = Slices(scanned), Rows()
    for item in each_once(search(catalogue, area, when), scanned):
        shared, band_mb = polygons_of(area.shape & item.footprint), item.band_bytes and item.band_bytes / 1e6
        rows.append(
            {
                "scene": item.name,
                "time": item.time,
                "polarisation": item.polarisation,
                "area_covered": round(min(area_km2(shared) / area.km2, 1), 3),
                "band_mb": band_mb and round(band_mb, 1),
                "read_mb": band_mb and round(band_mb * _share_read(item, shared), 1),
                "scanned": item.slice in stored,
                "geometry": item.footprint,
            }
        )
    return rows


def _readable(catalogue: Catalogue, item: Item) -> SceneRef:
    check_access(catalogue, item.hrefs[item.measurement], item.requester_pays)
    return scene_of(catalogue, item)


def _share_read(item: Item, wanted: shapely.Geometry) -> float:
    if wanted.is_empty:
        return 0
    whole, part = TangentPlane.at(item.footprint).flattened([item.footprint, wanted])
    read = shapely.oriented_envelope(part).buffer(MARGIN_M, join_style="mitre")
    return float((whole & read).area / whole.area)
