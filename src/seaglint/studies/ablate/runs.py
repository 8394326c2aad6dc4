"""The costly work of an ablation: training runs and embeddings, each done once, timed, and kept on disk."""

import hashlib
import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from seaglint.filesystem import atomic_file
from seaglint.openset.arrays import Blocks, Embeddings, Indices
from seaglint.runtime.backbone import Backbone, lay_out
from seaglint.runtime.encoder import open_encoder
from seaglint.training.augment.plan import Sample
from seaglint.training.dataset import ChipDataset
from seaglint.training.embeddings import Extraction
from seaglint.training.fit import FIT
from seaglint.training.run import TrainingRun

if TYPE_CHECKING:
    from seaglint.training.finetune.loop import Tuned

NO_AUGMENTATION = {"rotation": False, "flips": False, "crop": 1.0, "jitter": 0.0, "cutout": 0.0, "copies": 0}


class AblationRun(TrainingRun):
    """A run with checkpoints of its own: one left by `train` would be resumed with its time unknown."""

    @property
    def checkpoints(self) -> Path:
        return super().checkpoints.with_suffix(".ablate")

    def unaugmented(self) -> Self:
        return replace(self, recipe=self.recipe.model_copy(update=NO_AUGMENTATION))


@dataclass(frozen=True)
class Embedded:
    """One network's embeddings."""

    fit: Embeddings
    """The rows of the training index: one view of each fitted chip, then augmented samples."""
    held_out: NDArray[np.float32]
    test: NDArray[np.float32]
    """Both (chips, views, dimensions)."""
    seconds_per_pass: float
    """Over the test chips, reading included."""
    blocks: Blocks


def timed_tune(
    run: TrainingRun, start: Backbone, number: int, part: Indices, decays: Sequence[float]
) -> tuple[dict[float, "Tuned"], float]:
    """`run.tune`, and the seconds that it took, those of interrupted runs included."""
    file = run.checkpoints / f"{_name(number, start.weights.sha256, decays)}.json"
    with _stopwatch(file):
        tuned = run.tune(start, number, part, decays)
    return tuned, json.loads(file.read_text())["seconds"]


def embed(run: TrainingRun, backbone: Backbone, part: Indices, test: ChipDataset, views: int) -> Embedded:
    precision = os.environ.get("SEAGLINT_PRECISION")
    file = run.checkpoints / f"{_name(backbone.cache_key, test.digests, views, run.device, precision)}.npz"
    if not file.exists():
        extract = run.extraction(backbone)
        fit = run.rows(extract, np.flatnonzero(part == FIT).tolist(), 1)
        held_out = extract([*map(Sample, np.flatnonzero(part != FIT).tolist())], views, "Calibrating")
        # Not through training's cache, which would make the passes seem free.
        extract = Extraction(
            test, backbone, run.recipe.turn, open_encoder(backbone, run.recipe.turn, run.device)
        )
        began = time.perf_counter()
        embeddings = extract([*map(Sample, range(len(test.examples)))], views, "Testing")
        seconds = (time.perf_counter() - began) / (len(embeddings) * views)
        widths = {name: block.stop - block.start for name, block in extract.blocks.items()}
        with atomic_file(file) as scratch:
            np.savez(
                scratch,
                fit=fit,
                held_out=held_out,
                test=embeddings,
                seconds=seconds,
                widths=json.dumps(widths),
            )
    with np.load(file) as kept:
        blocks = lay_out(json.loads(str(kept["widths"])))
        return Embedded(kept["fit"], kept["held_out"], kept["test"], float(kept["seconds"]), blocks)


@contextmanager
def _stopwatch(file: Path) -> Iterator[None]:
    """Keep the block's seconds in `file`. A finished block keeps its first time when it is run again."""
    earlier = json.loads(file.read_text()) if file.exists() else {"seconds": 0.0, "finished": False}
    if earlier["finished"]:
        yield
        return
    seconds = earlier["seconds"]
    if file.exists():
        # A killed run cannot note its time, but the work that survives it ended at its last checkpoint.
        saved = [checkpoint.stat().st_mtime for checkpoint in file.parent.glob("*.safetensors")]
        seconds += max(0.0, max(saved, default=0.0) - file.stat().st_mtime)
    _note(file, seconds, finished=False)
    began = time.perf_counter()
    yield
    _note(file, seconds + time.perf_counter() - began, finished=True)


def _note(file: Path, seconds: float, *, finished: bool) -> None:
    with atomic_file(file) as scratch:
        scratch.write_text(json.dumps({"seconds": seconds, "finished": finished}))


def _name(*identity: object) -> str:
    return hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]
