"""The starter's slicks: on real slicks with masks, on seas without oil, and on the oil test chips.

python -m benchmarks.accuracy.slicks [real] [stability] [seas] [simulated_seas] [oil_chips]

The real slicks and seas are validation data: settings were chosen on them, but no weights.
"""

from collections import Counter
from functools import partial
from operator import itemgetter

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.filters import apply_hysteresis_threshold, threshold_otsu

import seaglint
from benchmarks.accuracy.planted import scene, with_wrong_noise
from benchmarks.common import CSIRO, SHARED, record_parts, share_features
from seaglint.chips.chip import Chip
from seaglint.detection.slicks.detector import SlickDetector
from seaglint.labels.labelled import read_labelled
from seaglint.openset.metrics import wilson_interval
from seaglint.readers.chip import read_chip

SEAS = SHARED / "data/seas"
FOUND_SHARE = 0.3
SHIFTS = np.s_[3:, 5:], np.s_[:-7, 11:], np.s_[13:, :-4], np.s_[20:, 17:]


def published_mask(image):
    mask = np.asarray(Image.open(next((SEAS / "slicks/masks").glob(f"{image.stem}.*"))).convert("L")) > 127
    # One publisher paints oil white, and the other black.
    return mask if mask.mean() < 0.5 else ~mask


def hysteresis(amplitude, low_db, high_db):
    """Contrast against a local median, without pieces under 30 pixels."""
    sea = ndimage.zoom(ndimage.median_filter(amplitude[::4, ::4], 15), 4, order=1)
    contrast_db = 20 * np.log10(sea / np.maximum(ndimage.gaussian_filter(amplitude, 1), 1e-3 * sea))
    pieces, _ = ndimage.label(apply_hysteresis_threshold(contrast_db, low_db, high_db), np.ones((3, 3)))
    return (np.bincount(pieces.ravel()) >= 30)[pieces] & (pieces > 0)


def otsu(amplitude):
    smooth = ndimage.gaussian_filter(amplitude, 3)
    return smooth < threshold_otsu(smooth)


def scores(masks, truths):
    ious = [(mask & truth).sum() / (mask | truth).sum() for mask, truth in zip(masks, truths, strict=True)]
    found = [mask[truth].mean() >= FOUND_SHARE for mask, truth in zip(masks, truths, strict=True)]
    return {"slicks": len(truths), "found": sum(found), "mean_iou": np.mean(ious), "ious": ious}


def real(model, detector):
    result = {}
    for kind in ("thin", "wide"):
        paths = sorted((SEAS / "slicks/images").glob(f"{kind}-*"))
        chips, truths = [read_chip(path) for path in paths], [published_mask(path) for path in paths]
        masks = [detector.masks(chip) for chip in chips]
        ours = scores([a | b for a, b in masks], truths)
        # A slick is grade A if most of what is reported of it is.
        ours["grade_a"] = sum(
            (a | b)[truth].mean() >= FOUND_SHARE and a[truth].sum() > b[truth].sum()
            for (a, b), truth in zip(masks, truths, strict=True)
        )
        rivals = {"Otsu": scores([otsu(chip.amplitude) for chip in chips], truths)}
        for low, high in ((0.75, 1.5), (1, 2), (1.5, 3), (2, 4), (3, 5)):
            outlined = [hysteresis(chip.amplitude, low, high) for chip in chips]
            rivals[f"hysteresis from {high} to {low} dB"] = scores(outlined, truths)
        best = max(rivals, key=lambda name: rivals[name]["mean_iou"])
        result[kind] = {"seaglint": ours, "best_threshold": {"method": best, **rivals[best]}}
    return result


def stability(model, detector):
    """Each real slick in the seven other orientations, and with 3 to 20 pixels cut off two sides."""

    def turned(plane, way):
        return np.ascontiguousarray(np.rot90(plane.T if way > 3 else plane, way))

    same = {"orientations": [], "shifts": []}
    for path in sorted((SEAS / "slicks/images").iterdir()):
        chip = read_chip(path)
        whole = detector.mask(chip)
        changes = [("orientations", partial(turned, way=way)) for way in range(1, 8)]
        changes += [("shifts", itemgetter(cut)) for cut in SHIFTS]
        for kind, change in changes:
            before, after = (
                change(whole).sum(),
                detector.mask(Chip(change(chip.amplitude), change(chip.valid))).sum(),
            )
            same[kind].append(abs(after - before) <= 0.15 * before)
    same["both"] = same["orientations"] + same["shifts"]
    return {kind: wilson_interval(sum(own), len(own)) for kind, own in same.items()}


def counts(model, path):
    (result,) = seaglint.scan(model, path)
    grades, record = Counter(one["grade"] for one in result.slicks.records()), result.record
    return {
        "km2": round(record.area_km2.sea),
        **{grade: grades[grade] for grade in "AB"},
        "lookalike": record.counts.lookalikes,
        "not assessed": record.counts.not_assessed,
    }


def seas(model, _):
    each = {path.stem: counts(model, path) for path in sorted((SEAS / "scenes").glob("*.tif"))}
    each |= {path.stem.split("_")[0]: counts(model, path) for path in sorted((SEAS / "coasts").glob("*.tif"))}
    return {**each, "all": {key: sum(one[key] for one in each.values()) for key in each["ice"]}}


def simulated_seas(model, detector):
    """Untouched seas of make_scene.py, in real products' geometry, coasts and noise tables."""
    bases = {"iw": "_0000.SAFE", "iw_coast": "_5371", "iw_2015": "_6D00", "ew": "_BB15"}
    paths = {name: scene(f"empty_{name}", [], "--lines", "4000", base=base) for name, base in bases.items()}
    for name, swath in (("iw", "IW2"), ("ew", "EW2")):
        paths |= {f"{name}_noise_{db:+}_db": with_wrong_noise(paths[name], swath, db) for db in (-0.5, 0.5)}
    return {name: counts(model, path) for name, path in paths.items()}


def oil_chips(model, detector):
    marked = {"oil": [], "no_oil": []}
    for example in read_labelled(CSIRO / "oil-test.csv"):
        marked[example.label].append(detector.mask(read_chip(example.path)).any())
    return {f"{label}_with_a_slick": wilson_interval(sum(own), len(own)) for label, own in marked.items()}


def main():
    share_features()
    model, parts = seaglint.load("starter"), (real, stability, seas, simulated_seas, oil_chips)
    record_parts("slicks", {part.__name__: partial(part, model, SlickDetector.of(model)) for part in parts})


if __name__ == "__main__":
    main()
