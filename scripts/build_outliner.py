"""Rebuild the outliner from the CSIRO training chips and simulated slicks.

python scripts/build_outliner.py
python -m benchmarks.accuracy.slicks      # measures it
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import torch
from csiro import CSIRO
from outliner.fit import fit
from outliner.samples import SIDE_PX, Samples

from seaglint.chips.chip import Chip
from seaglint.chips.prepare import shrink
from seaglint.detection.slicks.outliner.inputs import unsaturated
from seaglint.detection.slicks.outliner.network import WEIGHTS
from seaglint.labels.labelled import read_labelled
from seaglint.readers.chip import read_chip


def training_chips(rng):
    """Seas without oil, and oil chips. No chip shares a group with a test chip."""
    tested = {one.group for name in ("oil", "ocean") for one in read_labelled(CSIRO / f"{name}-test.csv")}
    chips = {"no_oil": [], "oil": []}
    for example in read_labelled(CSIRO / "oil-train.csv"):
        if example.group not in tested and np.ptp((chip := read_chip(example.path)).amplitude):
            chip = shrink(chip, 280)
            # Some white land stays in, as land that a scene's mask misses would.
            if example.label == "oil" or rng.random() < 0.7:
                chip = Chip(chip.amplitude, unsaturated(chip.amplitude, chip.valid))
            if chip.valid.mean() > 0.55:
                chips[example.label].append(chip)
    return chips["no_oil"], chips["oil"]


def export(network, path):
    sides = {2: "height", 3: "width"}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.to(memory_format=torch.contiguous_format),
            (torch.zeros(1, 3, SIDE_PX, SIDE_PX),),
            path,
            input_names=["channels"],
            output_names=["logits"],
            dynamic_axes={"channels": sides, "logits": sides},
            opset_version=17,
            dynamo=False,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=12_000)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    seas, oil = training_chips(rng)
    samples = Samples(seas, oil, rng, variety=arguments.steps)
    print(f"{len(samples.seas):,} seas without oil, and {len(samples.oil):,} oil chips with a pseudo-mask")
    export(fit(samples, rng, arguments.steps), arguments.out)


if __name__ == "__main__":
    main()
