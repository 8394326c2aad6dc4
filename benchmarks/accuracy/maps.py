"""The starter's maps: of the real seas and coasts, and of simulated seas whose measures are known.

python -m benchmarks.accuracy.maps [marks] [real_seas] [unknown] [simulated]

The real seas are validation data: settings were chosen on them, but no weights. The simulated ones are from
`other_seas.py`, with seeds that no setting was chosen on. Pictures of the real maps are left in work/maps.
"""

import json
import shutil
from collections import Counter
from functools import cache

import numpy as np
import rasterio
import shapely
from PIL import Image
from pyproj import Transformer
from rasterio.features import geometry_mask
from rasterio.warp import Resampling, reproject, transform_geom
from scipy import ndimage

import seaglint
from benchmarks.common import SHARED, WORK, record_parts
from benchmarks.simulated.other_seas import DRAW
from seaglint.findings.geometry import TangentPlane
from seaglint.openset.metrics import wilson_interval

SEAS, MAPS = SHARED / "data/seas", WORK / "maps"
SEAS_OF_EACH_KIND = 20
ICE_PATCHES_KM = 14, 20, 28


def share(hits):
    hits = list(hits)
    return wilson_interval(sum(hits), len(hits))


def draw(result):
    """The scene's pixels, tinted by its class raster."""
    with (
        rasterio.open(result.folder / "classes.tif") as classes,
        rasterio.open(result.folder / "pixels.tif") as pixels,
    ):
        codes, palette = classes.read(1), classes.colormap(1)
        grey = pixels.read(1, out_shape=codes.shape, resampling=Resampling.average)[..., None].astype(float)
    colours = np.array([palette[code][:3] for code in range(codes.max() + 1)])[codes]
    plain = np.isin(
        codes, [0, *(int(code) for code, name in result.record.legend.items() if name == "plain_sea")]
    )
    rim = ndimage.morphological_gradient(codes, 2) > 0
    tint = np.where(plain, 0, np.where(rim, 0.9, 0.2))[..., None]
    picture = (1 - tint) * (2.2 * (grey - 128) + 128).clip(0, 255) + tint * colours
    Image.fromarray(picture.astype(np.uint8)).save(MAPS / f"{result.name}.png")


@cache
def scanned():
    shutil.rmtree(MAPS, ignore_errors=True)
    results = seaglint.scan(None, [SEAS / "scenes", SEAS / "coasts"], MAPS)
    for result in results:
        draw(result)
    return {result.name.split("_")[0]: result for result in results}


def flat(features, label, plane):
    own = [shapely.geometry.shape(one["geometry"]) for one in features if one["properties"]["label"] == label]
    return shapely.union_all(plane.flattened(own))


def marks():
    listed = json.loads((SEAS / "marks.json").read_text())

    def placed(name, pixels):
        with rasterio.open(SEAS / f"scenes/{name}.tif") as tiff:
            plane, xy = TangentPlane(*tiff.lnglat()), tiff.xy(*np.transpose(pixels)[::-1])
            lonlat = Transformer.from_crs(tiff.crs, 4326, always_xy=True).transform(*xy)
        return plane, plane.project(np.column_stack(lonlat))

    plane, centres = placed("films", listed["films"]["eddies"])
    found = [
        (one["lon"], one["lat"]) for one in scanned()["films"].features.records() if one["label"] == "eddies"
    ]
    eddies = shapely.distance(shapely.MultiPoint(plane.project(found)), shapely.points(centres)) <= 4000
    sea, (plane, cells) = scanned()["gust-front"], placed("gust-front", listed["gust-front"]["rain"])
    marked = shapely.MultiLineString(
        [placed("gust-front", line)[1] for line in listed["gust-front"]["front"]]
    )
    fronts, rain = (flat(sea.features, label, plane) for label in ("front", "rain"))
    return {
        "eddies_within_4_km": [int(eddies.sum()), len(eddies)],
        "front_length_within_2_km": marked.intersection(flat(sea.lines, "front", plane).buffer(2000)).length
        / marked.length,
        "rain_cells_found": [int(shapely.contains_xy(rain, cells).sum()), len(cells)],
        "cover": {
            name: one.area / 1e6 / sea.record.area_km2.sea
            for name, one in (("front", fronts), ("rain", rain))
        },
    }


def calm_in_brightest_third(result):
    with (
        rasterio.open(result.folder / "classes.tif") as classes,
        rasterio.open(result.folder / "pixels.tif") as pixels,
    ):
        codes, grey = classes.read(1), np.zeros(classes.shape, np.float32)
        reproject(
            rasterio.band(pixels, 1),
            grey,
            dst_transform=classes.transform,
            dst_crs=classes.crs,
            resampling=Resampling.average,
        )
    grey = ndimage.median_filter(grey, 5)
    brightest = (codes > 0) & (grey >= np.quantile(grey[codes > 0], 2 / 3))
    (calm,) = (int(code) for code, name in result.record.legend.items() if name == "low_wind")
    return np.mean(codes[brightest] == calm)


def real_seas():
    return {
        name: {
            "calm_in_brightest_third": calm_in_brightest_third(result),
            "findings": Counter(one["label"] for one in result.features.records()),
        }
        for name, result in scanned().items()
    }


def with_ice(name, rng):
    """A real sea with three discs of real ice set into it, each as bright as the sea that it replaces.

    Gives its file, and the ice's pixels.
    """
    path = WORK / f"{name}-with-ice.tif"
    with rasterio.open(SEAS / f"scenes/{name}.tif") as source, rasterio.open(SEAS / "scenes/ice.tif") as pack:
        sea, profile = source.read(1).astype(np.float32), source.profile | {"dtype": "float32"}
        ice = 10 ** (
            pack.read(1, out_shape=(pack.height // 2, pack.width // 2), resampling=Resampling.average) / 20
        )
    is_ice = np.zeros(sea.shape, bool)
    for number, km in enumerate(ICE_PATCHES_KM):
        side = km * 5
        disc = np.hypot(*(np.indices((side, side)) - side / 2)) < side / 2
        top, left = rng.integers(0, np.subtract(ice.shape, side))
        row, column = number * len(sea) // 3 + 20, rng.integers(0, sea.shape[1] - side)
        under, floes = (
            sea[row : row + side, column : column + side],
            ice[top : top + side, left : left + side],
        )
        under[disc] = floes[disc] * np.median(under) / np.median(floes)
        is_ice[row : row + side, column : column + side] = disc
    with rasterio.open(path, "w", **profile) as out:
        out.write(sea**2, 1)
    return path, is_ice


def holds_ice(tile, path, is_ice):
    with rasterio.open(path) as tiff:
        square = transform_geom("EPSG:4326", tiff.crs, tile["geometry"])
        return is_ice[geometry_mask([square], tiff.shape, tiff.transform, invert=True)].any()


def unknown():
    """The unknown tiles of `--all-views`, and how many of them the default scan finds."""
    rng = np.random.default_rng(1)
    mixed = dict(with_ice(name, rng) for name in ("wind-streaks", "rain", "gust-front"))
    result, found = {}, {"real_seas": [], "with_ice": [], "on_ice": []}
    for path in (*sorted(SEAS.glob("scenes/*.tif")), *sorted(SEAS.glob("coasts/*.tif")), *mixed):
        name = path.stem.split("_")[0]
        scan = scanned().get(name) or seaglint.scan(None, path)[0]
        default = scan.tiles.records()
        every = seaglint.scan(None, path, all_views=True).tiles.records()
        hits = [
            a["label"] == "unknown" for a, b in zip(default, every, strict=True) if b["label"] == "unknown"
        ]
        if path in mixed:
            found["on_ice"] += [
                tile["properties"]["label"] == "unknown"
                for tile, seen in zip(scan.tiles, every, strict=True)
                if seen["label"] == "unknown" and holds_ice(tile, path, mixed[path])
            ]
        tiles = sum(bool(tile["label"]) for tile in every)
        screened = sum(tile["screened"] for tile in default)
        result[name] = {
            "tiles": tiles,
            "unknown": len(hits) / tiles,
            "found": sum(hits),
            "screened": screened / tiles,
            "slicks": len(scan.slicks),
        }
        found["with_ice" if path in mixed else "real_seas"] += hits if name != "ice" else []
    return result | {
        "found_in_open_water": share(found["real_seas"]),
        "found_with_ice": share(found["with_ice"]),
        "found_on_the_ice_itself": share(found["on_ice"]),
    }


def is_right(measure, found, truth):
    if found is None or measure == "spin":
        return found == truth
    if measure == "crest_bearing_deg":
        return abs((found - truth + 90) % 180 - 90) <= 10
    return abs(found / truth - 1) <= (0.05 if measure == "turbines" else 0.2)


def simulated():
    """Each kind in both hemispheres, from ascending and descending passes."""
    result, path = {}, WORK / "other_sea.tif"
    for label, draw in DRAW.items():
        right = {"one_finding": [], "all_right": [], "other_findings": []}
        for number in range(SEAS_OF_EACH_KIND):
            sea, truth = draw(np.random.default_rng([2, number]), (40, -35)[number % 2], number % 4 < 2)
            findings = seaglint.scan(None, sea.write(path), land="none").features.records()
            own = [one for one in findings if one["label"] == label]
            hits = {name: len(own) == 1 and is_right(name, own[0][name], truth[name]) for name in truth}
            # An eddy is made of films, and a farm has ships near it.
            others = {one["label"] for one in findings} - {label, "biological_slicks", "ships"}
            named = (hit for name, hit in hits.items() if name != "crests")
            for name, hit in {
                "one_finding": len(own) == 1,
                "all_right": all(named),
                "other_findings": bool(others),
                **hits,
            }.items():
                right.setdefault(name, []).append(hit)
        result[label] = {"seas": SEAS_OF_EACH_KIND, **{name: sum(hits) for name, hits in right.items()}}
    return result


if __name__ == "__main__":
    record_parts("maps", {part.__name__: part for part in (marks, real_seas, unknown, simulated)})
