import csv
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import shapely
from pyogrio.raw import write
from pyproj import Transformer
from rasterio.transform import from_origin

from seaglint.api.chips import cut_chips
from seaglint.api.scan import scan
from seaglint.errors import SeaglintError, UsageError
from seaglint.labels.labelled import read_labelled
from seaglint.readers.chip import read_chip

UTM = "EPSG:32626"
MORNING, EVENING, LATER = "a_20240601T081500", "b_20240601T191500", "c_20240613T081500"


def area(top, left, bottom, right):
    """Pixels of the `raster` fixture, on its map."""
    return shapely.box(400_000 + left * 100, 5e6 - bottom * 100, 400_000 + right * 100, 5e6 - top * 100)


SLICK = area(178, 130, 181, 180)


@pytest.fixture
def draw(tmp_path):
    def save(shapes, name="drawn.geojson", crs=UTM, **fields):
        shapes = shapely.transform(
            shapes, Transformer.from_crs(UTM, crs, always_xy=True).transform, interleaved=False
        )
        columns = [np.array(column, object) for column in fields.values()]
        kind = "Polygon" if name.endswith("shp") else "Unknown"
        write(tmp_path / name, shapely.to_wkb(shapes), columns, list(fields), crs=crs, geometry_type=kind)
        return tmp_path / name

    return save


@pytest.fixture
def scene(raster, sea):
    def save(name=MORNING):
        power = sea(360, 720)
        power[178:181, 130:180] /= 100
        return raster(power, f"{name}.tif")

    return save


@pytest.fixture
def cut(tmp_path):
    def run(scenes, labels, **options):
        options = {"tile_km": 12, "land": "none", "overwrite": True, **options}
        with cut_chips(scenes, labels, tmp_path / "out", **options).table.open() as table:
            return list(csv.DictReader(table))

    return run


def test_a_thin_slick_gives_chips_that_hold_it_on_and_off_centre(scene, draw, cut, tmp_path):
    rows = cut(scene(), draw([SLICK], label=["oil"]))
    dark = [np.argwhere(read_chip(tmp_path / "out" / row["path"]).amplitude < 0.05) for row in rows]
    assert [len(pixels) for pixels in dark] == [150] * 5
    sides = {tuple(np.sign(np.round((pixels.mean(0) - 60) / 15))) for pixels in dark}
    assert {tuple(np.sign(side)) for side in sides} == {(0, 0), (-1, -1), (-1, 1), (1, -1), (1, 1)}
    facts = {tuple(row[name] for name in ("label", "scene", "time", "tile_km", "correction")) for row in rows}
    assert facts == {("oil", MORNING, "2024-06-01T08:15:00Z", "12", "no")}
    assert len({row["group"] for row in rows}) == 1


def test_every_format_and_crs_gives_the_same_chips(scene, draw, cut, tmp_path):
    expected = cut(path := scene(), draw([SLICK], label=["oil"]))
    for name, crs in ("a.gpkg", "EPSG:3857"), ("b.shp", UTM), ("c.geojson", "EPSG:4326"):
        assert cut(path, draw([SLICK], name, crs, Kind=[" oil"]), label_field="kind") == expected
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        for suffix in ("shp", "shx", "dbf", "prj"):
            archive.write(tmp_path / f"b.{suffix}", f"labels/b.{suffix}")
    assert cut(path, tmp_path / "b.zip", label_field="Kind") == expected
    with pytest.raises(SeaglintError, match="Its fields: Kind"):
        cut(path, tmp_path / "a.gpkg")
    (tmp_path / "b.prj").unlink()
    with pytest.raises(SeaglintError, match="names no CRS"):
        cut(path, tmp_path / "b.shp", label_field="kind")


def test_a_long_shape_is_cut_all_along_as_one_group_and_a_point_apart(scene, draw, cut):
    line = shapely.LineString([(401_000, 4_994_000), (471_000, 4_994_000)])
    rows = cut(scene(), draw([line, area(300, 300, 302, 302).centroid], label=["front", "ship"]))
    front = sorted(float(row["lon"]) for row in rows if row["label"] == "front")
    # A tile is 0.153° of longitude here, and the line 0.89°.
    assert np.diff(front).max() < 0.16 < 0.7 < np.ptp(front)
    assert len({(row["label"], row["group"]) for row in rows}) == len({row["group"] for row in rows}) == 2


def test_background_is_capped_seeded_and_clear_of_even_unlabelled_shapes(scene, draw, cut, tmp_path):
    path, labels = scene(), draw([SLICK, area(0, 480, 360, 720)], label=["oil", None])
    rows = [row for row in cut(path, labels, background="sea") if row["label"] == "sea"]
    assert len(rows) >= 4
    assert all(read_chip(tmp_path / "out" / row["path"]).amplitude.min() > 0.05 for row in rows)
    to_map = Transformer.from_crs("EPSG:4326", UTM, always_xy=True).transform
    assert max(to_map(float(row["lon"]), float(row["lat"]))[0] for row in rows) < 442_100
    few = [cut(path, labels, background="sea", background_chips=2, seed=seed) for seed in (1, 1, 2)]
    assert few[0] == few[1] != few[2]
    assert [row["label"] for row in few[0]].count("sea") == 2


def test_shapes_that_overlap_give_several_labels_but_background_is_never_one(scene, draw, tmp_path):
    shapes = [
        SLICK,
        area(179, 181, 180, 182).centroid,
        area(60, 600, 62, 630),
        area(0, 480, 360, 720),
        area(900, 0, 901, 9),
    ]
    labels = draw(shapes, label=["oil", "ships", "rain | Front", "sea", "oil"])
    options = {"tile_km": 12, "land": "none", "background": "sea", "background_chips": 0}
    result = cut_chips(scene(), labels, tmp_path / "out", **options)
    assert set(result.counts) == {"oil;ships", "Front;rain", "sea"} and result.counts["Front;rain"] == 5
    assert result.left_out == {"outside the scene": 1}
    assert {example.labels for example in read_labelled(result.to_pandas())} >= {("oil", "ships")}


def test_a_chip_that_another_class_only_reaches_into_is_skipped(scene, draw, cut):
    rows = cut(scene(), draw([SLICK, area(0, 207, 360, 400)], label=["oil", "rain"]))
    to_map = Transformer.from_crs("EPSG:4326", UTM, always_xy=True).transform
    east_edges = {
        label: [
            (to_map(float(row["lon"]), float(row["lat"]))[0] - 400_000) / 100 + 60
            for row in rows
            if row["label"] == label
        ]
        for label in ("oil", "oil;rain")
    }
    assert len(east_edges["oil"]) == 2 and max(east_edges["oil"]) < 207 < 219 < min(east_edges["oil;rain"])


@pytest.mark.parametrize("collect", [shapely.MultiPolygon, shapely.GeometryCollection])
def test_each_part_of_a_shape_gets_its_chips_and_fragments_share_theirs(scene, draw, cut, collect):
    large, small, path = area(60, 60, 90, 90), area(200, 200, 205, 205), scene()
    rows = cut(path, draw([collect([large, small])], label=["oil"]))
    apart = cut(path, draw([large, small], label=["oil", "oil"]))
    assert len(rows) == 10 and [row["path"] for row in rows] == [row["path"] for row in apart]
    fragments = collect([area(178, left, 181, left + 2) for left in range(130, 190, 5)])
    assert len(cut(path, draw([fragments], label=["oil"]))) == 5


def test_a_shape_across_180_gives_the_same_chips_however_its_longitudes_run(raster, sea, cut, tmp_path):
    path = raster(sea(200, 200), crs="EPSG:4326", transform=from_origin(179.9, 0.1, 0.001, 0.001))
    found = []
    for spans in [(179.98, 180.02)], [(179.98, -179.98)], [(179.98, 180), (-180, -179.98)]:
        shape = shapely.MultiPolygon([shapely.box(west, 0, east, 0.004) for west, east in spans])
        feature = {"type": "Feature", "geometry": shape.__geo_interface__, "properties": {"label": "oil"}}
        (tmp_path / "drawn.json").write_text(json.dumps(feature))
        found.append(cut(path, tmp_path / "drawn.json"))
    assert len(found[0]) == 5 and found[0] == found[1] == found[2]


def test_a_geodataframe_gives_the_chips_of_its_file(scene, draw, cut):
    geopandas = pytest.importorskip("geopandas")
    fields = {"label": ["oil", None], "time": geopandas.pd.to_datetime(["2024-06-01 19:15", None])}
    frame = geopandas.GeoDataFrame(fields, geometry=[SLICK, None], crs=UTM)
    scenes = [scene(MORNING), scene(EVENING)]
    assert cut(scenes, frame) == cut(scenes[1], draw([SLICK], label=["oil"]))


@pytest.mark.parametrize(
    ("field", "cell", "owner"),
    [
        ("scene", f"C:\\data\\{EVENING.upper()}.SAFE.zip", EVENING),
        ("Product ID", "S1A_IW_GRDH_1SDV_20240613T081500_20240613T081525_0000", LATER),
        ("time", "2024-06-01 19:15", EVENING),
        ("Date", "13/06/2024", LATER),
    ],
)
def test_a_label_goes_only_to_its_own_scene(scene, draw, cut, field, cell, owner):
    rows = cut(map(scene, (MORNING, EVENING, LATER)), draw([SLICK], label=["oil"], **{field: [cell]}))
    assert {row["scene"] for row in rows} == {owner}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"date": ["2024-06-01"]}, "fits both"), ({}, "which scene"), ({"date": ["2023-01-01"]}, "of no scene")],
)
def test_a_label_of_no_one_scene_is_refused(scene, draw, cut, fields, cause, tmp_path):
    with pytest.raises(SeaglintError, match=cause):
        cut([scene(MORNING), scene(EVENING)], draw([SLICK], label=["oil"], **fields))
    assert not list(tmp_path.glob("out/*"))


def test_files_go_to_scenes_by_their_names_or_else_in_order(scene, draw, cut):
    scenes = [scene("pass1"), scene("pass10")]
    for names in ("pass10.truth.geojson", "pass1_drawn.geojson"), ("x.geojson", "y.geojson"):
        rows = cut(scenes, [draw([SLICK], name, label=[name]) for name in names])
        owners = {row["label"]: row["scene"] for row in rows}
        assert [owners[name] for name in names] == ["pass10", "pass1"][:: 1 if "pass" in names[0] else -1]


def test_a_review_is_cut_as_it_was_scanned_wherever_it_is_saved(rule, raster, sea, tmp_path):
    path = raster(np.stack([sea(200, 200) * 9, sea(200, 200) * 4]), names=("VV", "other"))
    (result,) = scan(
        replace(rule, shown=(shown := [])),
        path,
        tmp_path / "maps",
        tile_km=10,
        land="none",
        band=2,
        units="amplitude",
    )
    review = json.loads((result.folder / "tiles.geojson").read_text())
    saved = tmp_path / "tiles.geojson"
    saved.write_text(json.dumps(review))
    with pytest.raises(SeaglintError, match="Fill in reviewed_label"):
        cut_chips(path, saved, tmp_path / "out")
    review["features"][0]["properties"]["reviewed_label"] = "new thing"
    saved.write_text(json.dumps(review))
    with pytest.raises(UsageError, match="--tile-km 10"):
        cut_chips(path, saved, tmp_path / "out", tile_km=12)
    (row,) = csv.DictReader(cut_chips(path, saved, tmp_path / "out").table.read_text().splitlines())
    assert (row["label"], row["correction"], row["tile_km"]) == ("new thing", "yes", "10")
    np.testing.assert_array_equal(read_chip(tmp_path / "out" / row["path"]).amplitude, shown[0].amplitude)
    with pytest.raises(SeaglintError, match="--overwrite"):
        cut_chips(path, saved, tmp_path / "out")


@pytest.mark.parametrize("text", ["", "[1]", '{"type": "FeatureCollection"', "<OGRVRTDataSource/>"])
def test_a_file_that_holds_no_shapes_is_refused(scene, cut, tmp_path, text):
    (tmp_path / "drawn.gpkg").write_text(text)
    with pytest.raises(SeaglintError, match="not a readable"):
        cut(scene(), tmp_path / "drawn.gpkg")


def test_background_keeps_clear_of_a_slick_marked_by_a_point_alone(scene, draw, cut, tmp_path):
    rows = cut(scene(), draw([SLICK.centroid], label=["oil"]), background="sea")
    sea = [read_chip(tmp_path / "out" / row["path"]) for row in rows if row["label"] == "sea"]
    assert sea and not any((chip.amplitude[chip.valid] < 0.05).any() for chip in sea)
    assert {row["background"] for row in rows if row["label"] == "sea"} == {"yes"}
    oil = next(row for row in rows if row["label"] == "oil")
    offsets = [[float(row[axis]) - float(oil[axis]) for axis in ("lon", "lat")] for row in rows[5:]]
    # A tile is 0.153° by 0.108° here.
    assert (np.abs(offsets) / (0.153, 0.108)).max(1).min() > 0.9


def test_a_scene_that_cannot_be_opened_is_named_once(scene, draw, tmp_path):
    (broken := tmp_path / "broken.tif").touch()
    labels = draw([SLICK], label=["oil"], scene=[MORNING])
    (problem,) = cut_chips([scene(), broken], labels, tmp_path / "out", tile_km=12, land="none").problems
    assert problem == f"{broken}: the file is empty. Download or export it again."
