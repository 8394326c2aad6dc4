"""A scan of format 1 has its pixels only in its report. This takes them out, as format 2 stores them."""

import base64
import html
import io
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from PIL import Image
from pyproj import Transformer

from seaglint.readers.geolocation import Grid
from seaglint.scanning.folder import CLASSES, REPORT
from seaglint.scanning.pages.picture import NO_DATA, PICTURE, SEA, ScenePicture

_PARTS = (
    r'<svg id="map" viewBox="0 0 (\d+) ',
    r'<img id="sheet" src="data:image/jpeg;base64,([^"]*)"',
    r'<script id="data" type="application/json">([^<]*)</script>',
)
_REASON = re.compile(r'<figure class="why">\s*<img src="([^"]*)" alt="([^"]*)">(.*?)</figure>', re.DOTALL)
_NEAREST = re.compile(r"<li>([^<]*) <small>([^<]*), (-?[\d.]+)</small>")
_MEDIAN_GREY, _NODES = 125, 17


def read_picture(scan: Path) -> bytes:
    """The picture.zip of a scan of any format. Empty if it cannot be had."""
    with suppress(OSError, ValueError):
        return (scan / PICTURE).read_bytes() if (scan / PICTURE).exists() else _from_report(scan)
    return b""


def _from_report(scan: Path) -> bytes:
    page = (scan / REPORT).read_text("utf-8")
    map_px, sheet, data = (found[1] for part in _PARTS if (found := re.search(part, page)))
    tiles = json.loads(data)["tiles"]
    amplitude = np.asarray(Image.open(io.BytesIO(base64.b64decode(sheet))))
    # Each tile is given as a box on the picture, and as corners on a map with the class raster's extent.
    top, left, height, width = np.array([tile["box"] for tile in tiles]).T[..., None]
    on_sheet = np.stack([top + height * (0, 0, 1, 1), left + width * (0, 1, 1, 0)], -1).reshape(-1, 2)
    with rasterio.open(scan / CLASSES) as classes:
        corners = np.reshape([tile["corners"] for tile in tiles], (-1, 2)) * classes.width / int(map_px)
        on_map, crs = np.column_stack(classes.transform * corners.T), classes.crs.to_wkt()
    rows, columns = (np.linspace(0, side, _NODES) for side in amplitude.shape)
    nodes = np.stack(np.meshgrid(rows, columns, indexing="ij"), -1)
    known, wanted = (_terms(points / amplitude.shape, on_sheet) for points in (on_sheet, nodes))
    x, y = np.moveaxis(wanted @ np.linalg.lstsq(known, on_map)[0], -1, 0)
    grid = Grid.of(rows, columns, *Transformer.from_crs(crs, 4326, always_xy=True).transform(x, y))
    pixel_m = float(np.sqrt(np.prod(grid.spacing_m(rows.mean(), columns.mean()))))
    grey = np.asarray(128 * np.sqrt(amplitude / _MEDIAN_GREY), np.uint8)
    mask = np.where(np.asarray(Image.fromarray(amplitude).reduce(4)) > 1, SEA, NO_DATA).astype(np.uint8)
    reasons = {html.unescape(name): _reason(src, caption) for src, name, caption in _REASON.findall(page)}
    ScenePicture(grey, grid, pixel_m, mask, (4, 4)).store(stored := io.BytesIO(), scan, reasons)
    return stored.getvalue()


def _terms(points: Any, known: Any) -> Any:
    """Those of a polynomial, of as high a degree (up to 3) as the known points can fix."""
    down, across = (min(len(np.unique(axis.round())) // 2, 3) for axis in known.T)
    powers = [(i, j) for i in range(down + 1) for j in range(across + 1) if i + j <= 3]
    return np.stack([points[..., 0] ** i * points[..., 1] ** j for i, j in powers], -1)


def _reason(src: str, caption: str) -> dict[str, Any]:
    nearest = [
        {"name": html.unescape(name), "label": html.unescape(label), "likeness": float(likeness)}
        for name, label, likeness in _NEAREST.findall(caption)
    ]
    return {"picture": src, "nearest": nearest}
