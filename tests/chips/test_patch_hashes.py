import io

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from seaglint.chips.chip import Chip
from seaglint.chips.patch_hashes import PatchIndex, patch_hashes


def sea(seed):
    """Filtered speckle. Every chip has the same slick, frame and row of bright targets."""
    pixels = gaussian_filter(np.random.default_rng(seed).gamma(4, 25, (240, 240)), 1)
    pixels[np.abs(np.subtract(*np.indices(pixels.shape))) < 8] *= 0.3
    pixels[:30], pixels[200, ::20] = 255, 255
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def chip(image):
    pixels = np.asarray(image, np.float32)
    return Chip(pixels, np.ones(pixels.shape, bool))


def as_jpeg(image):
    image.save(file := io.BytesIO(), "jpeg", quality=75)
    return Image.open(file)


@pytest.fixture(scope="module")
def index():
    return PatchIndex.of(np.stack([patch_hashes(chip(sea(seed))) for seed in range(12)]))


@pytest.mark.parametrize(
    "change",
    [
        lambda crop: crop,
        lambda crop: as_jpeg(crop.resize((240, 240))),
        lambda crop: crop.resize((110, 110)).point(lambda level: 255 * (level / 255) ** 0.6),
        *(lambda crop, turn=turn: crop.transpose(turn) for turn in Image.Transpose),
    ],
)
def test_a_crop_is_traced_to_its_chip(index, change):
    assert [index.overlapped(chip(change(sea(n).crop((47, 61, 217, 231))))) for n in (3, 8)] == [{3}, {8}]


def test_other_seas_with_the_same_shapes_match_nothing(index):
    assert not any(index.overlapped(chip(sea(seed))) for seed in range(20, 30))


@pytest.mark.parametrize("shape", [(1, 1), (3, 400), (64, 64)])
def test_a_flat_or_thin_chip_has_no_patches(index, shape):
    flat = chip(np.full(shape, 7))
    assert not patch_hashes(flat).any()
    assert not index.overlapped(flat)
    assert not PatchIndex.of(patch_hashes(flat)[None]).overlapped(chip(sea(0)))


def test_seas_with_the_same_waves_match_nothing():
    waves = 1 + 0.3 * np.sin(np.add.outer(0.35 * np.arange(240), 0.2 * np.arange(240)))
    first, second = (chip(np.random.default_rng(seed).gamma(9, 10, waves.shape) * waves) for seed in (0, 1))
    assert not PatchIndex.of(patch_hashes(first)[None]).overlapped(second)
