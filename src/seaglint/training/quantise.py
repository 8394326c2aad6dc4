"""What makes a trained model answer faster: its early exits, and its int8 network where that is of use."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seaglint.chips.prepare import prepare
from seaglint.model.model import Model
from seaglint.model.parts import Calibration, Int8
from seaglint.openset.arrays import Features
from seaglint.openset.early_exit import Stage, fit_exits, on_the_way, settle
from seaglint.progress import log
from seaglint.runtime.backbone import Backbone
from seaglint.runtime.devices import may_run_int8, open_int8
from seaglint.runtime.encoder import HostEncoder
from seaglint.runtime.weights import Weights
from seaglint.training.embeddings import Extraction, Sample, sample_chip
from seaglint.training.run import TrainingRun

LEAST_WEIGHT_BYTES = 10**7
"""With a smaller network, reading the chip is most of the time."""
RANGE_CHIPS = 16
MOST_EXTRA_PASSES = 0.2
"""For each chip: the floating-point passes that int8's roughness may cause."""
MOST_CHANGED = 0.005
"""The share of held-out chips whose class int8 may change."""


def make_int8(run: TrainingRun, backbone: Backbone, chips: Sequence[int]) -> Weights | None:
    """`chips` are fitted ones. Some of them, and of their hardened copies, set the ranges."""
    wanted = run.recipe.int8 and run.recipe.early_exit and may_run_int8(run.device)
    if not wanted or backbone.weights.file().stat().st_size < LEAST_WEIGHT_BYTES:
        return None
    from seaglint.runtime.openvino.int8 import quantise

    samples = [*map(Sample, chips), *run.copies(chips)]
    drawn = np.random.default_rng(run.seed).permutation(len(samples))[:RANGE_CHIPS]
    size_px, turn = backbone.size_px, run.recipe.turn
    images = [prepare(sample_chip(run.dataset, samples[i], size_px, turn), size_px) for i in drawn]
    return quantise(backbone, np.stack(images)[:, None])


def int8_features(
    run: TrainingRun, backbone: Backbone, graph: Weights | None, chips: Sequence[int]
) -> Features | None:
    """One row for each of `chips`, unless there is no graph or this machine would not run it."""
    if graph is None or (network := open_int8(backbone, graph, run.device)) is None:
        return None
    turn = run.recipe.turn
    extract = Extraction(run.dataset, backbone, turn, HostEncoder(network, backbone.size_px, turn))
    return extract([*map(Sample, chips)], 1, "Calibrating int8")[:, 0]


def with_exits(model: Model, validation: Calibration | None, int8: Int8 | None) -> Model:
    """The exits are fitted where the scores' scales were: on `validation`, or on out-of-fold answers."""
    held_out, whole = validation or model.calibration, Stage(model.spec.views, len(model.members))
    rate = model.spec.false_unknown_rate
    exits = fit_exits(held_out.verdicts, whole, rate, int8=bool(int8), calibrating=not validation)
    if not int8:
        return replace(model, exits=exits)
    (rough, _, rough_stages), (exact, _, stages) = (
        settle(held_out.verdicts, len(held_out.labels), on_the_way(exits, whole, used), whole)
        for used in (True, False)
    )
    # Against one pass a chip, in whichever precision.
    extra = np.mean([0 if one.int8 else one.views * one.members for one in rough_stages]) - np.mean(
        [one.views * one.members - 1 for one in stages]
    )
    if extra <= MOST_EXTRA_PASSES and np.mean(rough.argmax(1) != exact.argmax(1)) <= MOST_CHANGED:
        return replace(model, exits=exits, int8=int8)
    log.info("int8 is too rough for these chips, and is left out.")
    return with_exits(replace(model, calibration=replace(model.calibration, int8=None)), validation, None)
