"""Rebuild the starter model from the CSIRO chips, through the same `train` that users call.

python scripts/build_starter.py
python benchmarks/starter.py      # measures it, and writes the figures into its card
"""

import csv
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import seaglint
from seaglint.chips.duplicates import find_duplicates, signature
from seaglint.chips.splits import join_groups
from seaglint.labels.labelled import read_labelled
from seaglint.model.store.folder import STARTER, save_as_starter
from seaglint.readers.chip import read_chip

CSIRO = Path(os.environ.get("SEAGLINT_SHARED", Path(__file__).resolve().parents[2] / "shared")) / "data/csiro"
COPIES = 3400
SIMULATED = ("oil", "low_wind", "internal_waves", "eddies", "wind_farms")
NOTES = """\
## Data and licence
Trained on the *CSIRO Sentinel-1 SAR image dataset of oil- and non-oil features for machine learning*
(Blondeau-Patissier, Schroeder, Diakogiannis and Li, 2022; doi:10.25919/4v55-dn16), licensed CC BY-SA 4.0.
This model holds embeddings of those chips, and is shared under the same licence. The backbone is DINOv2-S
(Oquab et al. 2023; Apache-2.0), downloaded on first use.

The labels oil and no_oil are CSIRO's. All other labels are model-labelled, and cover only clear-cut chips.

## Limits
- It has not been checked on real full-resolution scenes. Treat a finding as a place to look.
- The tile size of 12 km is an estimate: the dataset does not state its pixel size.
- internal_waves, eddies and wind_farms were learned from simulation alone, planted on CSIRO's plain sea.
  They were checked on one real picture of internal waves, which is missed, on one real sea of films with
  eddies, and on no real wind farm. oil and low_wind were learned from real and from simulated chips.
- It knows no reefs or sea ice. Simulated ice and land teach it to call those unknown.
"""


def training_tables():
    """The two training tables, without any chip that shares a group or pixels with a test chip."""
    names = ("oil-train", "ocean-train", "oil-test", "ocean-test")
    listed = [(name, example) for name in names for example in read_labelled(CSIRO / f"{name}.csv")]
    overlaps = find_duplicates([signature(read_chip(example.path)) for _, example in listed])
    groups = join_groups(overlaps.tolist(), [example.group for _, example in listed])
    tested = np.isin(
        groups, [g for g, (name, _) in zip(groups, listed, strict=True) if name.endswith("test")]
    )
    tables, taken = {"oil-train": [], "ocean-train": []}, set()
    for (name, example), group, out in zip(listed, groups, tested, strict=True):
        # One no_oil chip from each group: the rest overlap it, and the model must stay under 10 MB.
        if not out and not (example.label == "no_oil" and group in taken):
            tables[name].append((example.path, example.label, group))
        if example.label == "no_oil":
            taken.add(group)
    return tables


def train(tables):
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in tables.items():
            with Path(folder, f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([("path", "label", "group"), *rows])
        # The ocean table comes last, so that its finer labels replace no_oil.
        return seaglint.train(
            [Path(folder, f"{name}.csv") for name in tables],
            absent={"no_oil": "oil"},
            background="plain_sea",
            tile_km=12,
            copies=COPIES,
            simulate=SIMULATED,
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
