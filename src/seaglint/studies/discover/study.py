"""Cluster unknown chips, so that a user can name a cluster and train on it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from seaglint.chips.chip import ReadOptions
from seaglint.chips.duplicates import Signature, find_duplicates, signature
from seaglint.chips.splits import join_groups
from seaglint.model.model import Model
from seaglint.openset.arrays import Embeddings, unit
from seaglint.progress import track
from seaglint.readers.chip import read_chip
from seaglint.results import Cell
from seaglint.runtime.pipeline import batches
from seaglint.studies.discover.clustering import LOOSE, arrange, class_likeness, cluster
from seaglint.tabular import Tabular

FACTS = ("best_class", "typicality", "tile_km", "scene", "time", "lon", "lat")


@dataclass(frozen=True)
class UnknownChip:
    """A chip that the model called unknown."""

    path: Path
    read_options: ReadOptions
    group: str | None
    facts: Mapping[str, Cell]
    """Those of FACTS that are known."""


@dataclass(frozen=True)
class Clustered:
    chip: UnknownChip
    cluster: int
    """From 1, the largest first. 0 holds the chips that are like too few others."""
    group: str
    """The chip's own, or one that it shares with its copies and overlapping crops."""


@dataclass(frozen=True)
class Discovery(Tabular):
    unknown: tuple[Clustered, ...]
    """By cluster, each from its most typical chip outwards."""
    answered: int
    """How many chips and tiles the model answered, known or not."""
    problems: tuple[str, ...]

    def records(self) -> Iterator[dict[str, Any]]:
        for one in self.unknown:
            # These chips were picked for being unlike the rest, so they must never set a threshold.
            own = {"cluster": one.cluster, "label": None, "group": one.group, "correction": "yes"}
            yield {"path": str(one.chip.path), **own, **one.chip.facts}

    @property
    def clusters(self) -> dict[int, list[Path]]:
        """The files of each cluster. Chips in none are left out."""
        clusters: dict[int, list[Path]] = {}
        for one in self.unknown:
            if one.cluster != LOOSE:
                clusters.setdefault(one.cluster, []).append(one.chip.path)
        return clusters


def cluster_chips(
    model: Model, chips: Sequence[UnknownChip], device: str, seed: int
) -> tuple[Clustered, ...]:
    if not chips:
        return ()
    points, signatures = _embed(model, chips, device)
    numbers = cluster(points, class_likeness(model), seed)
    together = join_groups(find_duplicates(signatures).tolist(), [chip.group for chip in chips])
    names = {key: chip.group for key, chip in zip(together, chips, strict=True) if chip.group}
    groups = [
        chip.group or names.setdefault(key, f"chip-{mark.digest[:12]}")
        for key, chip, mark in zip(together, chips, signatures, strict=True)
    ]
    return tuple(Clustered(chips[i], int(numbers[i]), groups[i]) for i in arrange(points, numbers))


def _embed(model: Model, chips: Sequence[UnknownChip], device: str) -> tuple[Embeddings, list[Signature]]:
    encoders = model.encoders(device)

    def preprocess(unknown_chip: UnknownChip) -> tuple[Signature, list[Any]]:
        chip = read_chip(unknown_chip.path, unknown_chip.read_options)
        return signature(chip), [encoder.preprocess(chip) for encoder in encoders]

    def directions(batch: list[tuple[Signature, list[Any]]]) -> Embeddings:
        embeddings = (
            encoder([images[n] for _, images in batch], range(1))[:, 0] for n, encoder in enumerate(encoders)
        )
        members = zip(model.members, embeddings, strict=True)
        return unit(np.hstack([unit(member.head.anchors.standardise(own)) for member, own in members]))

    embedded = (
        pair
        for batch in batches(preprocess, chips, encoders[0].network.batch_size)
        for pair in zip(directions(batch), (mark for mark, _ in batch), strict=True)
    )
    points, signatures = zip(*track(embedded, "Computing embeddings", len(chips)), strict=True)
    return np.stack(points), list(signatures)
