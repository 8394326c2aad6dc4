"""The `finetune` recipe on the CPU and the ocean chips, beside a plain timm loop in the same precision.

Both start from the same weights and the same prepared chips in memory, and run one epoch with the same batch
size, augmentations, optimiser, EMA and validation. They take turns, after one short call each to warm up.
`ratio_of_calls` counts all that a call does: building the network and, for ours, saving a checkpoint and the
weights. A real run spreads those over many more steps, so it comes closer to `ratio_of_steps`.
"""

import argparse
import statistics
from functools import partial

import numpy as np
import torch

from benchmarks.baselines.plain_tuning import halves, ours, pictures, plain, precision, timed
from benchmarks.common import CSIRO, record
from seaglint.labels.labelled import read_labelled
from seaglint.readers.chip import read_chip
from seaglint.runtime.backbone import Backbone
from seaglint.runtime.torch.modules import find_weights
from seaglint.runtime.torch.network import limit_threads
from seaglint.runtime.torch.precision import half_precision
from seaglint.training.recipe import load_recipe


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=12, help="in each round, 3 to 28")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--size", type=int)
    options = parser.parse_args()
    recipe, device = load_recipe("finetune", epochs=1, size=options.size), torch.device("cpu")
    limit_threads()

    count, examples = options.steps * recipe.batch_size, read_labelled(CSIRO / "ocean-train.csv")
    examples = [examples[row] for row in np.random.default_rng(0).permutation(len(examples))]
    examples = examples[: count + recipe.batch_size]
    prepared = pictures((read_chip(e.path) for e in examples), [e.label for e in examples], recipe.size)
    fit, validation = halves(prepared, count)
    name = recipe.backbone[0]
    start = Backbone(name, recipe.size, "last", find_weights(name, recipe.size, "pretrained", 0))

    runs = {"timm": partial(plain, half=half_precision(device)), "seaglint": ours}
    for run in runs.values():
        run(start, validation, validation, recipe, device)
    rounds = [
        {name: timed(run, start, fit, validation, recipe, device) for name, run in runs.items()}
        for _ in range(options.rounds)
    ]
    record(
        "finetune_speed",
        {
            "backbone": start.name,
            "size_px": recipe.size,
            "steps": options.steps,
            "batch_size": recipe.batch_size,
            "threads": torch.get_num_threads(),
            "precision": precision(device),
            "chips_per_second": {
                name: statistics.median(one[name]["chips_per_second"] for one in rounds) for name in runs
            },
            "ratio_of_steps": [
                one["seaglint"]["chips_per_second"] / one["timm"]["chips_per_second"] for one in rounds
            ],
            "ratio_of_calls": [one["timm"]["seconds"] / one["seaglint"]["seconds"] for one in rounds],
        },
    )


if __name__ == "__main__":
    main()
