"""Memory at several times the chips. An all-pairs matrix would grow by the square of that."""

import tracemalloc

import numpy as np
import pytest

from seaglint.chips.duplicates import GRID, Signature, find_duplicates
from seaglint.openset.arrays import Targets
from seaglint.readers.inputs import sources
from seaglint.studies.audit.label_errors import held_out_logits
from seaglint.studies.discover.clustering import arrange, cluster


def peak_bytes(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def kinds(count):
    """Unit vectors around three directions, and which each belongs to."""
    kind = np.arange(count) % 3
    points = np.eye(16)[kind] + np.random.default_rng(0).normal(0, 0.05, (count, 16))
    return (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32), kind


def copies(count):
    rng = np.random.default_rng(0)
    textures = rng.integers(0, 2, (count, GRID, GRID), np.int8) * 2 - 1
    textures[-1] = textures[0].T
    marks = rng.integers(0, 2**24, (count, 4, 3), np.int32)
    signatures = [Signature(str(n), textures[n], marks[n]) for n in range(count)]
    return lambda: find_duplicates(signatures).tolist() == [*range(count - 1), 0]


def labels(count):
    points, kind = kinds(count)
    targets, folds = Targets.of(np.eye(3, dtype=bool)[kind]), np.arange(count)[:, None] % 10
    return lambda: (held_out_logits(points[:, None], points, targets, folds).argmax(1) == kind).all()


def clusters(count):
    points, kind = kinds(count)

    def work():
        numbers = cluster(points, 0.5)
        return np.count_nonzero(np.diff(kind[arrange(points, numbers)])) == 2

    return work


@pytest.mark.parametrize("job", [copies, labels, clusters])
def test_five_times_the_chips_take_at_most_five_times_the_memory(job, monkeypatch):
    # The fixed blocks are shrunk, so that a few thousand chips are well past them.
    monkeypatch.setattr("seaglint.chips.duplicates.BLOCK_ROWS", 64)
    monkeypatch.setattr("seaglint.openset.anchors.MAX_ANCHORS", 100)
    monkeypatch.setattr("seaglint.openset.anchors.MAX_EXACT_ROWS", 100)
    monkeypatch.setattr("seaglint.studies.discover.clustering.SAMPLE", 100)
    job(30)()
    (_, few), (right, many) = peak_bytes(job(600)), peak_bytes(job(3000))
    assert right
    assert many < 5.5 * few


def test_listing_an_archive_holds_a_name_for_each_file_of_a_folder_and_nothing_of_a_table(tmp_path):
    count = 10_000
    names = [f"chip-{number:06d}.png" for number in range(count)]
    (tmp_path / "table.csv").write_text("\n".join(["path", *names]))
    for name in names:
        (tmp_path / name).hardlink_to(tmp_path / "table.csv")
    listed, peak = peak_bytes(lambda: sum(1 for _ in sources(tmp_path)))
    assert listed == count and peak < 200 * count
    rows = sources(tmp_path / "table.csv")
    next(rows)
    listed, peak = peak_bytes(lambda: 1 + sum(1 for _ in rows))
    assert listed == count and peak < 100 * count
