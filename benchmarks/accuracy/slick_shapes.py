"""Slicks of known shape, from 2 to 60 km, in simulated seas: is each one object, of the right size and place?

The shapes are drawn here with shapely, and share no code with the slicks that the outliner learned from.
"""

import numpy as np
import rasterio
import shapely
from pyproj import Transformer
from rasterio.features import rasterize
from rasterio.transform import from_origin
from scipy import ndimage
from shapely import affinity
from shapely.ops import substring

import seaglint
from benchmarks.common import WORK, record, share_features

PIXEL_M, LOOKS = 50, 30
LENGTHS_KM = (2, 3, 5, 8, 12, 22, 35, 60)
PLACES = ((-30, 45), (180, -30), (2, 70), (-140, 5))


def trail(rng, length, waves=0.0, bend=0.0):
    along = np.linspace(0, 1, 400)
    heading = bend * along + 0.6 * np.sin(2 * np.pi * waves * along)
    line = shapely.LineString(
        np.cumsum(np.column_stack([np.cos(heading), np.sin(heading)]), 0) * length / 399
    )
    return line, rng.uniform(80, 150 + min(length / 60, 300))


def band(line, half_width):
    return line.buffer(half_width, cap_style="flat")


def broken(rng, length):
    line, half_width = trail(rng, length, bend=0.6)
    gap, cuts = min(0.08 * length, 1200), np.linspace(0, length, 4)
    parts = [substring(line, cuts[n] + gap / 2 * (n > 0), cuts[n + 1] - gap / 2 * (n < 2)) for n in range(3)]
    return band(shapely.MultiLineString(parts), half_width)


def spill(rng, length):
    turn = np.linspace(0, 2 * np.pi, 200)
    lobes = 1 + 0.12 * np.sin(5 * turn + rng.uniform(0, 6)) + 0.05 * np.sin(13 * turn)
    across = np.sin(turn) * lobes * rng.uniform(0.2, 0.55)
    return shapely.Polygon(np.column_stack([np.cos(turn), across]) * length / 2)


SHAPES = {
    "straight": lambda rng, length: band(*trail(rng, length)),
    "arc": lambda rng, length: band(*trail(rng, length, bend=rng.uniform(1, 2.5))),
    "winding": lambda rng, length: band(*trail(rng, length, waves=1 + length / 15_000)),
    "broken": broken,
    "spill": spill,
}


def write_sea(path, outline, crs, damping_db, rng):
    side = round((max(np.abs(outline.bounds)) * 2.4 + 16_000) / PIXEL_M)
    transform = from_origin(-side * PIXEL_M / 2, side * PIXEL_M / 2, PIXEL_M, PIXEL_M)
    cover = ndimage.gaussian_filter(
        rasterize([outline], (side, side), transform=transform, dtype="float32"), 0.6
    )
    gusts = np.asarray(ndimage.zoom(rng.normal(0, 0.35, (side // 60 + 2,) * 2), 60, order=1))[:side, :side]
    sigma0 = 10 ** ((gusts - 15) / 10) * (1 - cover * (1 - 10 ** (-damping_db / 10)))
    with rasterio.open(path, "w", "GTiff", side, side, 1, crs, transform, "float32") as file:
        file.write((sigma0 * rng.gamma(LOOKS, 1 / LOOKS, sigma0.shape)).astype(np.float32), 1)


def trial(model, rng, kind, length_km):
    outline = affinity.rotate(SHAPES[kind](rng, length_km * 1000), rng.uniform(0, 360))
    outline = affinity.translate(outline, *-shapely.get_coordinates(outline.envelope.centroid)[0])
    lon, lat = PLACES[rng.integers(len(PLACES))]
    crs, damping_db = f"+proj=laea +lon_0={lon} +lat_0={lat} +datum=WGS84", rng.uniform(3, 10)
    write_sea(path := WORK / "shape_sigma0_VV.tif", outline, crs, damping_db, rng)
    (result,) = seaglint.scan(model, path, land="none")
    slicks, others = result.slicks.records(), [one["label"] for one in result.lookalikes.records()]
    row = {"shape": kind, "km": length_km, "db": damping_db, "slicks": len(slicks), "set_aside": others}
    if len(slicks) != 1:
        return row | {"right": False}
    (found,) = slicks
    point = Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform(found["lon"], found["lat"])
    area, length = found["area_km2"] * 1e6 / outline.area, found["length_km"] / length_km
    on_it = outline.contains(shapely.Point(point))
    return row | {
        "right": abs(area - 1) <= 0.2 and abs(length - 1) <= 0.1 and on_it,
        "grade": found["grade"],
        "area_ratio": area,
        "length_ratio": length,
        "point_on_it": on_it,
        "damping_error_db": found["damping_db"] - damping_db,
    }


def main():
    share_features()
    WORK.mkdir(exist_ok=True)
    model, rng = seaglint.load("starter"), np.random.default_rng(0)
    rows = [trial(model, rng, kind, length_km) for kind in SHAPES for length_km in LENGTHS_KM]
    single = [row for row in rows if row["slicks"] == 1]
    record(
        "slick_shapes",
        {
            "slicks": len(rows),
            "right": sum(row["right"] for row in rows),
            "grade_a": sum(row["grade"] == "A" for row in single),
            **{
                f"{name}_range": np.percentile([row[name] for row in single], [0, 50, 100])
                for name in ("area_ratio", "length_ratio", "damping_error_db")
            },
            "wrong": [row for row in rows if not row["right"]],
        },
    )


if __name__ == "__main__":
    main()
