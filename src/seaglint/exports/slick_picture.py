"""One slick on its scene's pixels, as a small JPEG for a message."""

import io

import numpy as np
import shapely
from PIL import Image, ImageDraw

from seaglint.archive.reviewed import ReviewedScan
from seaglint.findings.maps import MapGrid
from seaglint.findings.slick import Slick

SIDE_PX, LEAST_SIDE_M = 800, 8000
OUTLINE, TARGET = "#ffc233", "#3ff0c8"
LEADS = "#ff7ad9", "#a6e36b", "#ffffff"
"""The tracks of the first three, as on the pages."""


def slick_picture(scan: ReviewedScan, slick: Slick) -> bytes | None:
    """North is about up. None if the scan has lost its pixels."""
    import rasterio

    if scan.pixels is None:
        return None
    with rasterio.open(scan.pixels, driver="GTiff") as tiff:
        grid = MapGrid.of_raster(tiff)
        (outline,) = grid.to_pixels([slick.outline])
        corners = np.reshape(outline.bounds, (2, 2))
        side = int(max(1.4 * np.ptp(corners, axis=0).max(), LEAST_SIDE_M / grid.pixel_m))
        size = np.minimum(side, grid.shape[::-1])
        corner = np.clip(corners.mean(0) - size / 2, 0, grid.shape[::-1] - size).astype(int)
        scale = SIDE_PX / size.max()
        width, height = np.maximum(size * scale, 1).round().astype(int).tolist()
        window = rasterio.windows.Window(*corner, *size)
        grey = tiff.read(
            1, window=window, out_shape=(height, width), resampling=rasterio.enums.Resampling.bilinear
        )
    sea = np.quantile(grey, 0.7) or 1
    picture = Image.fromarray(np.clip((grey / sea - 0.45) * 290, 0, 255).astype(np.uint8)).convert("RGB")
    pen = ImageDraw.Draw(picture)
    for ring in shapely.get_rings(shapely.get_parts(outline.buffer(3 / scale))):
        pen.line(((shapely.get_coordinates(ring) - corner) * scale).ravel().tolist(), OUTLINE, 2)
    for target in scan.result.findings.targets:
        x, y = (np.array(grid.locate(target.lon, target.lat))[::-1] - corner) * scale
        pen.ellipse((x - 9, y - 9, x + 9, y + 9), outline=TARGET, width=2)
    for one, colour in zip(scan.leads_of(slick.id), LEADS, strict=False):
        track = (np.column_stack(grid.locate(*np.reshape(one.lead.track, (-1, 2)).T)[::-1]) - corner) * scale
        pen.line(track.ravel().tolist(), colour, 2)
    px_a_km = 1000 / grid.pixel_m * scale
    km = max((km for km in (2, 5, 10, 20, 50) if km * px_a_km < SIDE_PX / 4), default=1)
    pen.rectangle((16, height - 22, 16 + km * px_a_km, height - 16), "white", "black")
    pen.text((16, height - 46), f"{km} km", "white", font_size=18, stroke_width=2, stroke_fill="black")
    picture.save(content := io.BytesIO(), "JPEG", quality=85)
    return content.getvalue()
