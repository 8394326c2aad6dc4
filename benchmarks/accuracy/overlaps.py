"""How many crops of training chips `evaluate` recognises, and how many other chips it mistakes for one."""

import io

import numpy as np
from PIL import Image

from benchmarks.common import CSIRO, record
from seaglint.chips.chip import Chip
from seaglint.chips.patch_hashes import PatchIndex, patch_hashes
from seaglint.labels.labelled import read_labelled
from seaglint.openset.metrics import wilson_interval

CROPS = {
    "300 px": (300, 300),
    "200 px": (200, 200),
    "220 px enlarged": (220, 400),
    "280 px shrunk": (280, 128),
}


def chip(image):
    pixels = np.asarray(image.convert("L"), np.float32)
    return Chip(pixels, np.ones(pixels.shape, bool))


def crop(path, side, resized, rng):
    """At a random place, flipped or turned, and saved as JPEG."""
    x, y = rng.integers(0, 401 - side, 2)
    image = Image.open(path).crop((x, y, x + side, y + side)).resize((resized, resized))
    image.transpose(int(rng.integers(7))).save(file := io.BytesIO(), "jpeg", quality=85)
    return chip(Image.open(file))


def main():
    examples, rng = read_labelled(CSIRO / "oil-train.csv"), np.random.default_rng(1)
    train = [one.path for one in examples if one.extra["region"] == "GBR"][1::5]
    others = [one.path for one in examples if one.extra["region"] != "GBR"][::12]
    index = PatchIndex.of(np.stack([patch_hashes(chip(Image.open(path))) for path in train]))
    result = {"training_chips": len(train)}
    for name, sides in CROPS.items():
        found = [bool(index.overlapped(crop(path, *sides, rng))) for path in train[::8]]
        result[name] = wilson_interval(sum(found), len(found))
    false = sum(bool(index.overlapped(chip(Image.open(path)))) for path in others)
    record("overlaps", result | {"chips_of_other_seas": len(others), "of_them_mistaken": false})


if __name__ == "__main__":
    main()
