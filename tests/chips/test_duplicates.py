import io

import numpy as np
import pytest
from PIL import Image

from seaglint.chips.duplicates import digest, find_duplicates, signature
from seaglint.readers.chip import read_chip


def sea(seed):
    """Speckle of its own, under a gradient, a slick and a white coast that every chip shares."""
    y, x = np.mgrid[:300, :300]
    level = (60 + x / 4) * np.where(np.hypot(x - 180, y - 120) < 40, 0.3, 1)
    pixels = level * np.sqrt(np.random.default_rng(seed).gamma(8, 1 / 8, x.shape))
    return np.where(x < 70 + 30 * np.sin(y / 9), 255, pixels).astype(np.uint8)


def jpeg(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=70)
    return np.asarray(Image.open(file))


def components(chips):
    return find_duplicates([signature(read_chip(chip)) for chip in chips]).tolist()


def test_the_digest_follows_the_pixels_and_not_their_storage():
    pixels = sea(0)
    assert digest(read_chip(pixels)) == digest(read_chip(np.dstack([pixels.astype(np.uint16) * 257] * 3)))
    others = (pixels, pixels.T, pixels.reshape(150, 600), np.ma.masked_equal(pixels, 255))
    assert len({digest(read_chip(other)) for other in others}) == 4


@pytest.mark.parametrize(
    "change",
    [
        np.copy,
        jpeg,
        np.rot90,
        np.fliplr,
        lambda pixels: np.asarray(Image.fromarray(pixels).resize((128, 128))),
        lambda pixels: jpeg(pixels.T // 2 + 30),
        lambda pixels: pixels[67:, 101:],
    ],
)
def test_a_copy_joins_its_original_and_look_alikes_stay_apart(change):
    assert components([*map(sea, range(20)), change(sea(3))]) == [*range(20), 3]


def test_blank_tiny_and_no_chips_are_handled():
    blank = np.zeros((64, 64), np.uint8)
    assert components([blank, blank + 9, blank, np.full((1, 1), np.nan), sea(0)[:5]]) == [0, 1, 0, 2, 3]
    assert components([blank]) == [0]
    assert components([]) == []


def test_neighbouring_aspects_of_one_vehicle_are_not_copies(shared):
    chips = sorted((shared / "data/mstar/train/T72").iterdir())
    assert components(chips) == list(range(len(chips)))


def test_real_chips_are_joined_only_within_one_sea(shared):
    folder = shared / "data/csiro"
    rows = [line.split(",") for line in (folder / "oil-train.csv").read_text().splitlines()[1::8]]
    found = components([folder / row[0] for row in rows])
    assert len(set(zip(found, (row[3] for row in rows), strict=True))) == len(set(found)) < len(rows)
