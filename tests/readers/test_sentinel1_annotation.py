import io
import re
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seaglint.errors import SeaglintError
from seaglint.readers.sentinel1.annotation import (
    parse_annotation,
    parse_calibration,
    parse_manifest,
    parse_noise,
)
from seaglint.readers.sentinel1.safe import open_product
from seaglint.simulate.product import Swath, product_xml

PARSERS = (parse_manifest, parse_annotation, parse_calibration, parse_noise)
XML = dict(zip(PARSERS, product_xml(Swath(lines=60, pixels=90)).values(), strict=True))
ODD = st.sampled_from(["", " ", "nan", "inf", "-1", "0", "1e999", "1e30", "1 2", "x", "<", "9" * 400, "1,5"])
AT = np.arange(0.0, 90, 7)


@settings(max_examples=200)
@given(st.sampled_from(PARSERS[1:]), st.integers(0, 200), ODD | st.text(max_size=8))
def test_one_changed_value_gives_finite_tables_or_a_refusal(parse, place, text):
    xml = XML[parse].decode()
    values = list(re.finditer(r"(?<=>)[^<>]+(?=<)", xml))
    start, end = values[place % len(values)].span()
    try:
        parsed = parse((xml[:start] + text + xml[end:]).encode(), "a.xml")
    except SeaglintError as error:
        assert str(error).startswith("a.xml is damaged")
        return
    if parse is parse_annotation:
        assert np.isfinite(parsed.grid.mesh(AT, AT)).all()
        parsed = parsed.incidence
    assert np.isfinite(parsed.at(AT, AT)).all()


@given(st.sampled_from(PARSERS), st.floats(0, 0.999))
def test_xml_cut_short_anywhere_is_refused(parse, share):
    with pytest.raises(SeaglintError, match="damaged"):
        parse(XML[parse][: int(share * len(XML[parse]))], "a.xml")


@given(st.sampled_from(PARSERS[1:]), st.integers(0, 200))
def test_a_missing_tag_is_harmless_or_refused(parse, place):
    leaves = list(re.finditer(rb"<(\w+)>[^<>]+</\1>", XML[parse]))
    start, end = leaves[place % len(leaves)].span()
    with suppress(SeaglintError):
        assert type(parse(XML[parse][:start] + XML[parse][end:], "a")) is type(parse(XML[parse], "a"))


@given(st.lists(st.sets(st.integers(1, 88), max_size=6), min_size=2, max_size=5), st.randoms())
def test_ragged_vectors_in_any_order_reproduce_a_plane(inner_pixels, random):
    vectors = []
    for line, inner in zip(np.linspace(0, 90, len(inner_pixels)), inner_pixels, strict=True):
        pixels = [0, *sorted(inner), 90]
        values = " ".join(str(500 + line + 2 * pixel) for pixel in pixels)
        vectors.append(
            f"<calibrationVector><line>{line}</line><pixel>{' '.join(map(str, pixels))}</pixel>"
            f"<sigmaNought>{values}</sigmaNought></calibrationVector>"
        )
    random.shuffle(vectors)
    xml = f"<calibration><calibrationVectorList>{''.join(vectors)}</calibrationVectorList></calibration>"
    assert np.allclose(parse_calibration(xml.encode(), "a").at(AT, AT), 500 + AT[:, None] + 2 * AT)


@given(st.integers(30, 30_000), st.integers(30, 30_000), st.floats(-180, 180), st.floats(-75, 75))
def test_an_annotation_gives_back_the_size_and_place_of_its_swath(lines, pixels, lon, lat):
    swath = Swath(lon, lat, lines, pixels, spacing_m=10)
    parsed = parse_annotation(product_xml(swath)[f"annotation/{swath.stem}.xml"], "a.xml")
    assert (parsed.lines, parsed.pixels, parsed.spacing_m) == (lines, pixels, (10, 10))
    east, north = np.subtract(parsed.grid.lonlat(0.5, 0.5), (lon, lat))
    assert ((east + 180) % 360 - 180, north) == pytest.approx((0, 0), abs=1e-4)


@pytest.fixture(scope="module")
def zipped(tmp_path_factory):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("é.SAFE/manifest.safe"), XML[parse_manifest], zipfile.ZIP_DEFLATED)
    return tmp_path_factory.mktemp("zip") / "a.zip", file.getvalue()


@settings(max_examples=300)
@given(st.dictionaries(st.integers(-90, 60), st.sampled_from([0, 1, 12, 14, 128, 255]), max_size=3))
def test_a_damaged_zip_gives_its_own_xml_or_a_refusal(zipped, changes):
    path, data = zipped[0], bytearray(zipped[1])
    for position, value in changes.items():
        data[position] = value
    path.write_bytes(data)
    try:
        product = open_product(path)
        assert [product.read(name) for name in product.sizes] == [XML[parse_manifest]]
    except SeaglintError as error:
        assert changes and "\n" not in str(error)
