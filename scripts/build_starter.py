"""Rebuild the starter model from the CSIRO chips, through the same `train` that users call.

python scripts/build_starter.py
python -m benchmarks.accuracy.phenomena    # these two measure it, and write the figures into its card
python -m benchmarks.accuracy.starter
"""

import csv
import tempfile
from dataclasses import replace
from pathlib import Path

from csiro import training_tables

import seaglint
from seaglint.model.store.folder import STARTER, save_as_starter
from seaglint.simulate.phenomena import PHENOMENA
from seaglint.training.recipe import load_recipe

COPIES = 2900
"""With the chips and the simulated samples, that leaves users room in the 10,000 rows of an exact head."""
OIL_ODDS = 2
"""A missed slick costs more than a false one. This was set on the held-out training chips."""
DISTANCE_WEIGHT = 1.6
"""The segmenter makes the head sure even of new things, so the backbone's distance counts for more.

This is the highest weight at which no validation picture lost its class.
"""
NOTES = """\
## Data and licence

Trained on the *CSIRO Sentinel-1 SAR image dataset of oil- and non-oil features for machine learning*
(Blondeau-Patissier, Schroeder, Diakogiannis and Li, 2022; doi:10.25919/4v55-dn16), licensed CC BY-SA 4.0.
This model holds embeddings of those chips, and is shared under the same licence. The backbone is DINOv2-S
(Oquab et al. 2023; Apache-2.0), downloaded on first use. The segmenter is Seaglint's own, and has its own
card. It learned from seven in ten of the same chips, so only the other three set the thresholds.

The labels oil and no_oil are CSIRO's. All other labels are model-labelled, and cover only clear-cut chips.

## Limits

- It has not been checked on real full-resolution scenes. Treat a finding as a place to look.
- The tile size of 12 km is an estimate: the dataset does not state its pixel size.
- internal_waves, eddies and wind_farms were learned from simulation alone, planted on CSIRO's plain sea.
  Every other class was learned from both real and simulated chips.
- Its odds of oil are doubled, since a missed slick costs more than a false one.
- It knows no reefs or sea ice. Simulated ice and land teach it to call those unknown.
"""


def train(tables):
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in tables.items():
            with Path(folder, f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([("path", "label", "group"), *rows])
        return seaglint.train(
            [Path(folder, f"{name}.csv") for name in tables],
            absent={"no_oil": "oil"},
            background="plain_sea",
            tile_km=12,
            copies=COPIES,
            mixtures=0.48,
            fade_mixtures=False,
            simulate=list(PHENOMENA),
            segmenter=True,
            scores=load_recipe().scores | {"distance": DISTANCE_WEIGHT},
            class_odds={"oil": OIL_ODDS},
        )


def main():
    model = train(training_tables())
    # The numbers that stood for groups here would join unrelated chips of whoever extends the model.
    training_index = replace(model.training_index, given_groups=(None,) * len(model.training_index.names))
    model = replace(model, spec=model.spec.model_copy(update={"notes": NOTES}), training_index=training_index)
    save_as_starter(model)
    print(seaglint.info(), f"\n{sum(path.stat().st_size for path in STARTER.iterdir()) / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
