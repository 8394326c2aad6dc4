"""The starter model on real test chips: whole and masked. Writes the oil figures into its card."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter

import seaglint
from benchmarks.cards import into_starter_card, percent
from benchmarks.common import CSIRO, SHARED, record, share_features
from seaglint.labels.labelled import read_labelled
from seaglint.model.store.folder import STARTER
from seaglint.openset.metrics import wilson_interval
from seaglint.readers.chip import read_chip


def of(hits):
    hits = list(hits)
    return {"n": len(hits), **vars(wilson_interval(sum(hits), len(hits)))}


def masked(chip, part, side):
    columns = np.arange(chip.valid.shape[1]) >= part * chip.valid.shape[1]
    return replace(chip, valid=chip.valid & np.rot90(np.broadcast_to(columns, chip.valid.shape), side))


def sparing(chip, part):
    """The chip masked from a side that leaves nine tenths of its slick, if there is such a side."""
    smooth = gaussian_filter(chip.amplitude, 2)
    level = np.median(smooth)
    slick = smooth < (level + smooth.min()) / 2
    best = max((masked(chip, part, side) for side in range(4)), key=lambda cut: cut.valid[slick].mean())
    return [best] if best.valid[slick].mean() >= 0.9 else []


def oil_figures(model):
    test = read_labelled(CSIRO / "oil-test.csv")
    answers = list(zip(test, model.predict([example.path for example in test]), strict=True))
    return {
        "oil_called_oil": of(p.label == "oil" for e, p in answers if e.label == "oil"),
        "others_called_oil": of(p.label == "oil" for e, p in answers if e.label != "oil"),
        "unknown": of(p.label == "unknown" for _, p in answers),
    }


def ocean_figures(model):
    test = read_labelled(CSIRO / "ocean-test.csv")
    known = [(read_chip(e.path), e.label) for e in test if e.label != "unknown"]
    rare = model.predict([e.path for e in test if e.label == "unknown"])
    found = {"rare_unknowns_rejected": of(p.label == "unknown" for p in rare)}
    plain, oil = ([chip for chip, label in known if label == name] for name in ("plain_sea", "oil"))
    for part in (0.3, 0.6):
        sea = model.predict([masked(chip, part, number % 4) for number, chip in enumerate(plain)])
        slicks = model.predict([cut for chip in oil for cut in sparing(chip, part)])
        found[f"{part:.0%}_masked"] = {
            "plain_stays_plain": of(p.label == "plain_sea" for p in sea),
            "plain_becomes_oil": of(p.label == "oil" for p in sea),
            "spared_oil_stays_oil": of(p.label == "oil" for p in slicks),
        }
    return found


def pictures(model):
    scenes = SHARED / "scenes"
    return {
        "slick_png": model.predict(scenes / "png/tile_with_slick_512_512_3band.png")[0].label,
        "other_png": model.predict(scenes / "png/tile_512_512.png", nodata=0)[0].label,
        "wave_mode": [p.label for p in model.predict(scenes / "wvnet")],
    }


def write_card(oil):
    def told(name):
        return f"{percent(oil[name])} of {oil[name]['n']}"

    into_starter_card(
        "Oil on other seas",
        "These are CSIRO chips of seas that it saw little of. None overlaps a training chip.\n"
        f"- {told('oil_called_oil')} oil chips are labelled oil.\n"
        f"- {told('others_called_oil')} other chips are labelled oil.\n"
        f"- {told('unknown')} chips are unknown: mixed and unclear sea is common.\n",
    )


if __name__ == "__main__":
    share_features()
    starter = seaglint.load()
    on_oil = oil_figures(starter)
    write_card(on_oil)
    megabytes = sum(path.stat().st_size for path in STARTER.iterdir()) / 1e6
    result = {"oil_test": on_oil, "ocean_test": ocean_figures(starter), "pictures": pictures(starter)}
    record("starter", {"megabytes": megabytes, **result})
