import json
import shutil
import zipfile

import numpy as np
import pytest
import shapely
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pyogrio.raw import write

from seaglint.errors import SeaglintError
from seaglint.labels.annotations import read_annotations

# GDAL warns of much that it finds in a damaged file.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::UserWarning")
DRAWN = st.lists(
    st.tuples(st.floats(-179, 179), st.floats(-89, 89), st.text("aZ09é海<'\",=_", min_size=1, max_size=6)),
    min_size=1,
    max_size=4,
)
ODD = [
    None,
    True,
    "",
    "x",
    "nan",
    10**400,
    1e308,
    5e-324,
    float("nan"),
    [],
    [[]],
    [[1, 2]],
    {},
    {"type": "x"},
]
SQUARE = [[[0, 0], [1, 0], [1, 1], [0, 0]]]
TILE = {"reviewed_label": "oil", "tile_id": "a_1_2", "tile_km": 12, "lon": 0.5, "lat": 0.5, "scene": "a"}
REVIEW = {
    "type": "FeatureCollection",
    "crs": {"properties": {"name": "EPSG:4326"}},
    "features": [
        {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": SQUARE}, "properties": TILE}
    ],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("drawn")


def save(path, drawn):
    if path.suffix == ".zip":
        save(path.with_suffix(".shp"), drawn)
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for part in map(path.with_suffix, (".shp", ".shx", ".dbf", ".prj", ".cpg")):
                archive.writestr(zipfile.ZipInfo(part.name), part.read_bytes(), zipfile.ZIP_DEFLATED)
        return path
    lon, lat, labels = zip(*drawn, strict=True)
    path.unlink(missing_ok=True)
    shapes, column = shapely.to_wkb(shapely.points(lon, lat)), np.array(labels, object)
    write(path, shapes, [column], ["label"], crs="EPSG:4326", geometry_type="Point")
    return path


def valid_labels_or_one_line(path):
    try:
        annotations = read_annotations(path).annotations
    except SeaglintError as error:
        assert str(error).startswith(str(path)) and "\n" not in str(error)
        return
    for one in annotations:
        assert (np.abs([*shapely.get_coordinates(one.shape), one.centre or (0, 0)]) <= (360, 90)).all()
        assert one.tile_km is None or 0 < one.tile_km <= 1000


def places(value, place=()):
    yield place
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*place, key))


def changed(value, place, new):
    if not place:
        return new
    copy = value.copy()
    copy[place[0]] = changed(value[place[0]], place[1:], new)
    return copy


@pytest.mark.parametrize("suffix", ["geojson", "gpkg", "shp", "zip"])
@settings(max_examples=10)
@given(DRAWN)
def test_labels_and_places_read_back_from_every_format(folder, suffix, drawn):
    annotations = read_annotations(save(folder / f"a.{suffix}", drawn)).annotations
    assert [one.label for one in annotations] == [label for *_, label in drawn]
    assert np.allclose([(one.shape.x, one.shape.y) for one in annotations], [row[:2] for row in drawn])


@settings(max_examples=150)
@given(st.sampled_from(list(places(REVIEW))), st.sampled_from(ODD))
@example(("features", 0, "properties"), [[1, 2]])
@example(("features", 0, "properties", "lat"), "nan")
@example(("features", 0, "properties", "tile_km"), "nan")
@example(("features", 0, "geometry", "coordinates", 0, 1, 0), 10**400)
def test_one_changed_value_in_a_geojson_gives_labels_or_one_line(folder, place, value):
    (folder / "odd.geojson").write_text(json.dumps(changed(REVIEW, place, value)))
    valid_labels_or_one_line(folder / "odd.geojson")


@pytest.fixture(scope="module")
def whole(folder):
    drawn = [(3, 51, "oil"), (4, 52, "rain")]
    files = [save(folder / f"b.{suffix}", drawn) for suffix in ("geojson", "gpkg", "zip")]
    files += [folder / f"b.{suffix}" for suffix in ("shp", "shx", "dbf", "prj", "cpg")]
    return {path.suffix: path for path in files}


@pytest.mark.parametrize("suffix", [".geojson", ".gpkg", ".zip", ".shp", ".shx", ".dbf", ".prj", ".cpg"])
@given(st.dictionaries(st.integers(0, 10**5), st.integers(0, 255), max_size=4), st.just(1) | st.floats(0, 1))
def test_damaged_bytes_gives_labels_or_one_line(folder, whole, suffix, changes, share):
    data = bytearray(whole[suffix].read_bytes())
    for position, value in changes.items():
        data[position % len(data)] = value
    for ending, path in whole.items():
        shutil.copyfile(path, folder / f"c{ending}")
    (folder / f"c{suffix}").write_bytes(data[: int(share * len(data))])
    valid_labels_or_one_line(folder / f"c{suffix if suffix in ('.geojson', '.gpkg', '.zip') else '.shp'}")
