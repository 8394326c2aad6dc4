"""Store a tiny model in the current format, with its answers. Run it once for each new format version."""

import json
import os
import tempfile
from pathlib import Path

import seaglint
from seaglint.model.spec import FORMAT_VERSION
from seaglint.openset.scores import SCORES
from seaglint.simulate.chips import write_chips

if __name__ == "__main__":
    folder, classes = Path(__file__).parent / f"format-{FORMAT_VERSION}", ("oil", "plain_sea", "wind_farms")
    with tempfile.TemporaryDirectory() as chips:
        write_chips(chips, 50, classes=classes, size_px=48)
        every_score = dict.fromkeys(SCORES, 1)
        tiny = {"backbone": "test_vit", "weights": "random", "size": 32, "copies": 30, "views": 3}
        model = seaglint.train(
            chips, folder / "model", scores=every_score, background="plain_sea", tile_km=12, **tiny
        )
    assert model.screen and model.exits and model.spec.label_cuts
    print(model.fingerprint)
    write_chips(folder / "simulated", 1, unknown=1, classes=classes, size_px=48, seed=1)
    os.environ["SEAGLINT_PRECISION"] = "f32"
    answers = {
        Path(p.path).name: {
            "label": p.label,
            "labels": p.labels,
            "score": p.score,
            "confidence": p.confidence,
        }
        for p in seaglint.load(folder / "model").predict(folder / "simulated")
    }
    (folder / "answers.json").write_text(json.dumps(answers, indent=1) + "\n")
