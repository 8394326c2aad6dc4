"""How often the heat map of the model's own answer peaks on a simulated slick.

The method was chosen on slicks of seed 2. These are of seed 3.
"""

import tempfile

import numpy as np

import seaglint
from benchmarks.common import record, share_features
from seaglint.chips.prepare import resize
from seaglint.openset.metrics import wilson_interval
from seaglint.simulate.chips import modulation, simulate_chip, write_chips

TRIALS, MIXED_TRIALS, PER_CLASS, SEED = 100, 30, 15, 3


def slick(number, beside=None):
    """A chip, and where its slick halves the sea's power or more."""
    amplitude = simulate_chip("oil", np.random.default_rng([SEED, number]))
    if beside:
        amplitude = amplitude * np.sqrt(modulation(beside, np.random.default_rng([SEED, number, 1])))
    chip = seaglint.Chip(amplitude, np.ones(amplitude.shape, bool))
    return chip, modulation("oil", np.random.default_rng([SEED, number])) < 0.5


def on_slick(explanations, slicks):
    peaks = (resize(why.heat, len(slicks[0])).argmax() for why in explanations)
    hits = sum(mask.flat[peak] for peak, mask in zip(peaks, slicks, strict=True))
    return wilson_interval(hits, len(slicks))


def main():
    share_features()
    with tempfile.TemporaryDirectory() as folder:
        model = seaglint.train(write_chips(folder, PER_CLASS, seed=1), copies=0)
    chips, slicks = zip(*map(slick, range(TRIALS)), strict=True)
    explanations = model.explain(chips, [one.label for one in model.predict(chips)])
    # A map that only found whatever stands out would not move with the class that it is asked about.
    mixed, their_slicks = zip(*(slick(TRIALS + n, "wind_farms") for n in range(MIXED_TRIALS)), strict=True)
    record(
        "heat_maps",
        {
            "trials": TRIALS,
            "answered_oil": wilson_interval(sum(why.label == "oil" for why in explanations), TRIALS),
            "peak_on_slick": on_slick(explanations, slicks),
            "random_point_on_slick": np.mean(slicks),
            "centre_on_slick": wilson_interval(sum(mask[112, 112] for mask in slicks), TRIALS),
            "slick_and_wind_farm": {
                "trials": MIXED_TRIALS,
                **{
                    f"peak_on_slick_explaining_{name}": on_slick(
                        model.explain(mixed, labels=[name] * MIXED_TRIALS), their_slicks
                    )
                    for name in ("oil", "wind_farms")
                },
            },
        },
    )


if __name__ == "__main__":
    main()
