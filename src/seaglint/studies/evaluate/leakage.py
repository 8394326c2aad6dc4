"""Which test chips are not independent: of the training chips, or of one another."""

from collections.abc import Sequence

from seaglint.chips.chip import ReadOptions
from seaglint.chips.duplicates import Signature, find_duplicates, signature
from seaglint.chips.patch_hashes import PatchIndex
from seaglint.chips.splits import join_groups
from seaglint.errors import SeaglintError
from seaglint.labels.labelled import Example
from seaglint.model.parts import TrainingIndex
from seaglint.openset.arrays import Indices
from seaglint.progress import track
from seaglint.readers.chip import read_chip
from seaglint.runtime.pipeline import ahead
from seaglint.training.dataset import stored_group

KEYS = {"copy": "seen_in_training", "overlap": "overlaps_training", "group": "shares_training_group"}
"""What a chip has in common with the training chips, and the key of metrics.json that lists such chips."""


def find_leakage(
    examples: Sequence[Example], read_options: ReadOptions, trained: TrainingIndex
) -> tuple[list[str], Indices]:
    """For each chip, one of KEYS or ""; and its group, joined with those of its duplicates and overlaps."""
    digests, groups = set(trained.digests), set(trained.given_groups) - {None}
    patches = PatchIndex.of(trained.patch_hashes) if trained.patch_hashes.any() else None

    def inspect(example: Example) -> tuple[str, Signature | None]:
        try:
            chip = read_chip(example.path, read_options)
        except SeaglintError:
            return "", None
        if (own := signature(chip)).digest in digests:
            return "copy", own
        if patches and patches.overlapped(chip):
            return "overlap", own
        return "group" if stored_group(example) in groups else "", own

    found = list(track(ahead(inspect, examples, 64), "Comparing with the training chips", len(examples)))
    families = iter(find_duplicates([own for _, own in found if own]).tolist())
    family = [own and next(families) for _, own in found]
    return [kind for kind, _ in found], join_groups(family, [example.group for example in examples])
