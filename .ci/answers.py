"""Scan a simulated scene and train a model, in the working folder.

With `torch-cpu` the answers are kept. With `cpu`, in an install that has no torch, they must be the same.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import seaglint
from seaglint.simulate.chips import write_chips
from seaglint.simulate.scene import write_scene

device, reference = sys.argv[1], Path("torch.json")
with TemporaryDirectory() as scratch:
    folder = Path(scratch)
    write_chips(folder / "train", 10, classes=("oil", "wind_farms"), size_px=112)
    write_chips(folder / "test", 3, classes=("oil", "wind_farms"), size_px=112, seed=1)
    write_scene(folder / "scene.zip", ("oil",))
    (scan,) = seaglint.scan(None, folder / "scene.zip", folder / "maps", device=device)
    assert scan.status == "done", scan.problem
    seaglint.train(folder / "train", folder / "model", size=112, copies=8, device=device)
    predictions = seaglint.load(folder / "model").predict(folder / "test", device=device)
    rows = [tile["properties"] for tile in scan.tiles] + [one.row(()) for one in predictions]
    answers = [[row["label"], row["score"] or 0] for row in rows]
    seaglint.evaluate(folder / "model", folder / "test", folder / "report", device=device)

if device == "torch-cpu":
    reference.write_text(json.dumps(answers))
else:
    assert seaglint.__file__.startswith(sys.prefix), seaglint.__file__
    labels, scores = zip(*answers, strict=True)
    expected_labels, expected_scores = zip(*json.loads(reference.read_text()), strict=True)
    assert labels == expected_labels and "oil" in labels[: -len(predictions)]
    np.testing.assert_allclose(scores, expected_scores, atol=0.02)
