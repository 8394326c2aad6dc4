from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import rasterio
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.transform import from_origin

from seaglint.chips.chip import ReadOptions
from seaglint.errors import SeaglintError, UsageError
from seaglint.readers.chip import problem_text, read_chip

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
POWER = (0.03 * np.random.default_rng(0).gamma(4.4, 1 / 4.4, (96, 120))).astype(np.float32)
AMPLITUDE, DB = np.sqrt(POWER), 10 * np.log10(POWER)
PICTURE = (AMPLITUDE * 900).clip(0, 255).astype(np.uint8)
PICTURE[np.hypot(*np.ogrid[-48:48, :120]) < 25] = 0
ANGLE = np.broadcast_to(np.linspace(35, 36, 120, dtype=np.float32), POWER.shape)


def write(path, *bands, names=None, driver="GTiff", **profile):
    (height, width), dtype = bands[0].shape, bands[0].dtype
    with rasterio.open(path, "w", driver, width, height, len(bands), dtype=dtype, **profile) as file:
        file.write(np.stack(bands))
        if names:
            file.descriptions = names
    return path


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "LA", "P", "16-bit", "16-bit RGB", "float"])
def test_one_picture_is_one_chip_however_it_is_stored(tmp_path, mode, suffix):
    path, wide = tmp_path / f"море #1?.{suffix}", PICTURE.astype(np.uint16) * 257
    if mode == "16-bit RGB":
        write(path, wide, wide, wide, driver={"png": "PNG", "tif": "GTiff"}[suffix])
    elif mode == "16-bit":
        Image.fromarray(wide).save(path)
    elif mode == "float":
        write(path, PICTURE.astype(np.float32))
    elif mode == "P":
        image = Image.fromarray(255 - PICTURE)
        image.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
        image.save(path)
    else:
        Image.fromarray(PICTURE).convert(mode).save(path)
    chip = read_chip(path)
    assert np.array_equal(chip.amplitude, PICTURE)
    assert chip.valid.all() and chip.units == "amplitude"


def test_a_16_bit_colour_png_keeps_its_low_byte(tmp_path):
    dn = (AMPLITUDE * 600).astype(np.uint16)
    assert np.array_equal(read_chip(write(tmp_path / "a.png", dn, dn, dn, driver="PNG")).amplitude, dn)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_transparent_pixels_are_no_data(tmp_path, suffix):
    Image.fromarray(np.dstack([PICTURE] * 3 + [np.uint8(255) * (PICTURE > 0)])).save(tmp_path / f"a.{suffix}")
    assert np.array_equal(read_chip(tmp_path / f"a.{suffix}").valid, PICTURE > 0)


def test_a_colour_photograph_becomes_grey():
    photo = np.dstack([PICTURE, PICTURE // 2, PICTURE // 3 + 9])
    for layout in (photo, photo.transpose(2, 0, 1)):
        assert np.allclose(read_chip(layout).amplitude, Image.fromarray(photo).convert("L"), atol=1)


@pytest.mark.parametrize(
    ("values", "name", "units", "expected"),
    [
        (POWER, None, "power", AMPLITUDE),
        (DB, None, "db", AMPLITUDE),
        (DB + 20, None, "db", AMPLITUDE * 10),
        (DB + 60, "Intensity_VV_db", "db", AMPLITUDE * 1000),
        (POWER - 0.035, None, "power", np.sqrt((POWER - 0.035).clip(0))),
        (AMPLITUDE, "Amplitude_VV", "amplitude", AMPLITUDE),
        (AMPLITUDE * 500, None, "amplitude", AMPLITUDE * 500),
        (POWER * 1e6, "Intensity_VV", "power", AMPLITUDE * 1000),
        (PICTURE / np.float32(255), None, "amplitude", PICTURE / 255),
        (DB.astype(np.int16), None, "db", 10 ** (DB.astype(np.int16) / 20)),
        (AMPLITUDE * np.complex64(0.6 - 0.8j), None, "amplitude", AMPLITUDE),
    ],
)
def test_units_are_recognised_and_stated(tmp_path, values, name, units, expected):
    chip = read_chip(write(tmp_path / "a.tif", values, names=[name]))
    assert chip.units == units and chip.valid.all()
    assert np.allclose(chip.amplitude, expected, rtol=1e-4)


def test_the_units_option_overrides_the_guess():
    assert np.array_equal(read_chip(AMPLITUDE, ReadOptions(units="amplitude")).amplitude, AMPLITUDE)
    with pytest.raises(UsageError, match="amplitude, power, db"):
        read_chip(AMPLITUDE, ReadOptions(units="linear"))


def test_scaled_db_is_unscaled_by_its_tag_and_refused_without_one(tmp_path):
    path = write(tmp_path / "a.tif", np.rint(DB * 100).astype(np.int16))
    with pytest.raises(SeaglintError, match="scaled dB"):
        read_chip(path)
    with rasterio.open(path, "r+") as file:
        file.scales = [0.01]
    assert np.allclose(read_chip(path).amplitude, AMPLITUDE, rtol=1e-3)


@pytest.mark.parametrize("floor", [0, 1e-10])
def test_a_pictures_black_stays_dark_sea_in_power_and_db(floor):
    power = (PICTURE / np.float32(255)) ** 2
    with np.errstate(divide="ignore"):
        db = 10 * np.log10(power + floor)
    for values in (power, db):
        chip = read_chip(values)
        assert chip.valid.all() and np.allclose(chip.amplitude, PICTURE / 255, atol=1e-4)


@pytest.mark.parametrize(
    ("values", "fill"),
    [(POWER, fill) for fill in (np.nan, np.inf, -9999, -3.4e38, 0)]
    + [(DB, fill) for fill in (np.nan, -np.inf, -99, 0)]
    + [((AMPLITUDE * 400).astype(np.uint16), 0)],
)
def test_untagged_fill_is_masked_even_where_it_is_most_of_the_chip(values, fill):
    wedge = np.add.outer(np.arange(96), np.arange(120)) < 130
    clean, chip = read_chip(values), read_chip(np.where(wedge, values.dtype.type(fill), values))
    assert np.array_equal(chip.valid, ~wedge) and chip.units == clean.units
    assert np.array_equal(chip.amplitude[~wedge], clean.amplitude[~wedge])


def test_a_slick_clipped_to_zero_is_not_fill():
    assert read_chip((POWER * np.linspace(0, 1, 120) ** 2 - 0.002).clip(0)).valid.all()


def test_tagged_given_and_masked_no_data_agree(tmp_path):
    tagged = read_chip(write(tmp_path / "a.tif", PICTURE, nodata=0))
    for chip in (
        tagged,
        read_chip(PICTURE, ReadOptions(nodata=0)),
        read_chip(np.ma.masked_equal(PICTURE, 0)),
    ):
        assert np.array_equal(chip.valid, PICTURE > 0)


def test_a_chip_of_nan_has_no_valid_pixel():
    assert not read_chip(np.full((9, 9), np.nan)).valid.any()


@pytest.mark.parametrize(
    ("bands", "names", "band"),
    [
        ((POWER * 9, POWER, ANGLE), ("Sigma0_VH", "Sigma0_VV", "angle"), None),
        ((ANGLE, POWER * 9, POWER), ("incidence_angle_VV", "HV", "HH"), None),
        ((POWER * 9, POWER), ("VV/VH", "vv"), None),
        ((POWER / 9, POWER), None, None),
        ((ANGLE, DB - 9, DB), None, None),
        ((POWER, POWER / 9, POWER * 300), None, None),
        ((np.ones_like(POWER), POWER), None, None),
        ((AMPLITUDE * 0.6, AMPLITUDE * -0.8), ("i_VV", "q_VV"), None),
        ((POWER * 9, POWER), ("Sigma0_VV", "Sigma0_VH"), "vh"),
        ((POWER * 9, POWER), None, "2"),
    ],
)
def test_the_co_polarised_or_requested_band_is_read(tmp_path, bands, names, band):
    chip = read_chip(write(tmp_path / "a.tif", *bands, names=names), ReadOptions(band=band))
    assert np.allclose(chip.amplitude, AMPLITUDE, rtol=1e-4)


def test_a_missing_band_is_answered_with_those_there_are(tmp_path):
    with pytest.raises(SeaglintError, match=r'a\.tif: no band "HH".*1 \(VV\), 2 \(VH\)'):
        read_chip(write(tmp_path / "a.tif", POWER, POWER, names=("VV", "VH")), ReadOptions(band="HH"))


def test_the_centre_comes_from_a_transform_or_from_control_points_across_180(tmp_path):
    utm = read_chip(
        write(tmp_path / "a.tif", DB, crs="EPSG:32631", transform=from_origin(499400, 480, 10, 10))
    )
    assert (utm.lon, utm.lat) == pytest.approx((3, 0), abs=1e-6)
    corners = [(0, 0, 179.96, 5.1), (0, 120, -179.94, 5.1), (96, 0, 179.96, 5), (96, 120, -179.94, 5)]
    gcps = [GroundControlPoint(*corner) for corner in corners]
    chip = read_chip(write(tmp_path / "b.tif", DB, crs="EPSG:4326", gcps=gcps))
    assert (chip.lon, chip.lat) == pytest.approx((-179.99, 5.05), abs=1e-4)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for suffix in ("png", "jpg"):
        Image.fromarray(PICTURE).save(folder / f"a.{suffix}")
    return [
        folder / "a.png",
        folder / "a.jpg",
        write(folder / "a.tif", POWER, crs="EPSG:32631", transform=from_origin(5e5, 0, 10, 10)),
        write(folder / "jpeg.tif", PICTURE, compress="jpeg"),
        write(folder / "deep.png", *[(AMPLITUDE * 9000).astype(np.uint16)] * 3, driver="PNG"),
    ]


@given(
    st.sampled_from(
        [("PNG", "uint8"), *(("GTiff", kind) for kind in ("uint8", "int16", "uint32", "float64"))]
    ),
    arrays.arrays(np.uint8, arrays.array_shapes(min_dims=2, max_dims=2), elements=st.integers(1, 255)),
)
def test_stored_amplitude_reads_back_whatever_its_shape_and_type(files, storage, pixels):
    path = write(files[0].with_name("any"), pixels.astype(storage[1]), driver=storage[0])
    chip = read_chip(path, ReadOptions(units="amplitude"))
    assert chip.valid.all() and np.array_equal(chip.amplitude, pixels)


def test_a_cause_leaves_out_the_path_and_a_wrong_call_is_no_chips_fault(tmp_path):
    with pytest.raises(SeaglintError) as failure:
        read_chip(tmp_path / "gone.png")
    assert problem_text(failure.value, tmp_path / "gone.png").startswith("no such file")
    with pytest.raises(UsageError):
        problem_text(UsageError("Unknown units."), tmp_path)


@given(st.integers(0, 4), st.floats(0, 0.97))
def test_a_file_cut_short_is_an_error(files, index, share):
    whole, cut = files[index].read_bytes(), files[0].with_name("cut")
    cut.write_bytes(whole[: int(len(whole) * share)])
    with pytest.raises(SeaglintError, match="cut: "):
        read_chip(cut)


@settings(max_examples=200)
@given(st.integers(0, 4), st.dictionaries(st.integers(-300, 400), st.integers(0, 255), max_size=4))
def test_damage_at_either_end_gives_a_chip_or_one_line(files, index, changes):
    data, path = bytearray(files[index].read_bytes()), files[0].with_name("damaged")
    for position, value in changes.items():
        data[position] = value
    path.write_bytes(data)
    try:
        assert np.isfinite(read_chip(path).amplitude).all()
    except SeaglintError as error:
        assert "\n" not in str(error)


@given(
    arrays.arrays(
        arrays.integer_dtypes() | arrays.unsigned_integer_dtypes() | arrays.floating_dtypes(),
        arrays.array_shapes(min_dims=2, max_dims=3, max_side=4),
    ),
    st.sampled_from(["auto", "amplitude", "power", "db"]),
)
def test_any_array_gives_finite_amplitude_and_is_left_unchanged(array, units):
    before = array.tobytes()
    try:
        chip = read_chip(array, ReadOptions(units=units))
        assert np.isfinite(chip.amplitude).all() and (chip.amplitude >= 0).all()
    except SeaglintError as error:
        assert "cannot be dB" in str(error) or "list(array)" in str(error)
    assert array.tobytes() == before


def test_threads_read_what_one_thread_reads(files):
    with ThreadPoolExecutor(4) as pool:
        for path, chip in zip(files * 6, pool.map(read_chip, files * 6), strict=True):
            assert np.array_equal(chip.amplitude, read_chip(path).amplitude)


def test_real_exports_get_their_units_and_place(shared):
    (snap,) = map(read_chip, shared.glob("scenes/rasters/20191215*"))
    assert snap.units == "db" and 0.5 < snap.valid.mean() < 0.8
    (raw,) = map(read_chip, shared.glob("scenes/aws/*FD5B/measurement/iw-vv.tiff"))
    assert 75.6 < raw.lon < 78.3 and 9.2 < raw.lat < 11.2 and not raw.valid.all()
    quicklook = read_chip(min(shared.glob("scenes/wvnet/*.png")))
    assert quicklook.valid[8:-8].all() and quicklook.amplitude[8:-8].min() == 0
