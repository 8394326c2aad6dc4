"""Answer the test chips under many settings, with as few training runs and network passes as they need."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from seaglint.model.parts import ViewOutputs
from seaglint.openset.arrays import Indices, Scores
from seaglint.openset.conformal import ConformalThreshold
from seaglint.openset.linear import LinearHead
from seaglint.openset.training_data import HeadConfig
from seaglint.progress import log
from seaglint.runtime.backbone import Backbone, Pooling
from seaglint.studies.ablate.plan import Setting
from seaglint.studies.ablate.runs import AblationRun, Described, describe, timed_tune
from seaglint.training.dataset import ChipDataset
from seaglint.training.fit import FIT, split_fit
from seaglint.training.recipe import load_recipe


@dataclass(frozen=True)
class Cost:
    """What one row would cost alone. Rows share their runs, so the study costs less than their sum."""

    training_runs: int
    training_seconds: float
    passes_per_chip: int
    seconds_per_chip: float


@dataclass(frozen=True)
class Answers:
    best: Indices
    scores: Scores | None
    """None where the setting never answers unknown."""
    rejected: NDArray[np.bool_]
    cost: Cost


@dataclass(frozen=True)
class _Vote:
    """One network's part in one setting."""

    test: ViewOutputs
    calibration: ViewOutputs
    """Of the chips that set the threshold."""
    training_seconds: float
    seconds_per_pass: float


def answer(
    run: AblationRun, part: Indices, test: ChipDataset, settings: Sequence[Setting]
) -> dict[Setting, Answers]:
    votes: dict[Setting, list[_Vote]] = {setting: [] for setting in settings}
    for number, start in enumerate(run.backbones()):
        wanted = [setting for setting in votes if number < setting.members]
        learn = _frozen if run.recipe.frozen else _tuned
        for setting, vote in learn(run, start, number, part, test, wanted):
            votes[setting].append(vote)
    return {setting: _count(run, setting, cast) for setting, cast in votes.items()}


def _tuned(
    run: AblationRun,
    start: Backbone,
    number: int,
    part: Indices,
    test: ChipDataset,
    wanted: list[Setting],
) -> Iterator[tuple[Setting, _Vote]]:
    for augmented in sorted({setting.augmented for setting in wanted}):
        variant = run if augmented else run.unaugmented()
        decays = sorted({setting.decay for setting in wanted if setting.augmented == augmented})
        log.info("Training member %d %s augmentation.", number + 1, "with" if augmented else "without")
        networks, seconds = timed_tune(variant, start, number, part, decays)
        for decay, tuned in networks.items():
            own = [s for s in wanted if (s.augmented, s.decay) == (augmented, decay)]
            log.info("Testing %s.", f"EMA {decay:g}" if decay else "the live weights")
            described = _describe(variant, tuned.backbone, part, test, own)
            for setting in own:
                yield setting, _vote(variant, part, described, tuned.layer, setting, seconds)


def _frozen(
    run: AblationRun,
    start: Backbone,
    number: int,
    part: Indices,
    test: ChipDataset,
    wanted: list[Setting],
) -> Iterator[tuple[Setting, _Vote]]:
    log.info("Testing member %d.", number + 1)
    described = _describe(run, start, part, test, wanted)
    width = described.blocks["penultimate"].stop
    for augmented in sorted({setting.augmented for setting in wanted}):
        variant = run if augmented else run.unaugmented()
        shown = run.label_space.targets(
            variant.training_index(np.flatnonzero(part == FIT).tolist()).row_labels
        ).present
        # Hardened copies come last, so the rows without them are the first ones.
        own = replace(described, fit=described.fit[: len(shown)])
        single = shown.sum(1) == 1
        layer = LinearHead.fit(own.fit[single, :width], shown[single].argmax(1))
        for setting in wanted:
            if setting.augmented == augmented:
                yield setting, _vote(variant, part, own, layer, setting, 0.0)


def _describe(
    run: AblationRun, backbone: Backbone, part: Indices, test: ChipDataset, settings: list[Setting]
) -> Described:
    pooling: Pooling = "layers" if any(setting.score == "default" for setting in settings) else "last"
    views = max(setting.views for setting in settings)
    return describe(run, replace(backbone, pooling=pooling), part, test, views)


def _vote(
    run: AblationRun,
    part: Indices,
    found: Described,
    layer: LinearHead,
    setting: Setting,
    seconds: float,
) -> _Vote:
    if setting.score == "default":
        method, width = load_recipe("quick").head_config(found.blocks), None
    else:
        method, width = (
            HeadConfig(found.blocks, "linear", {setting.score: 1}, setting.percentile),
            layer.weight.shape[1],
        )
    chips = np.flatnonzero(part == FIT).tolist()
    fit, held_out = found.fit[:, :width], found.held_out[:, : setting.views, :width]
    fitted = split_fit(method, layer, fit, held_out, run.training_index(chips), run.label_space, part)

    def opinion(features: NDArray[np.float32]) -> ViewOutputs:
        return ViewOutputs.of(fitted.fusion, fitted.head(np.concatenate(features)), features.shape[1])

    calibration = (
        opinion(fit[: len(chips), None]) if setting.threshold == "training" else fitted.calibration.outputs
    )
    return _Vote(
        opinion(found.test[:, : setting.views, :width]), calibration, seconds, found.seconds_per_pass
    )


def _count(run: AblationRun, setting: Setting, votes: list[_Vote]) -> Answers:
    probabilities, scores = ViewOutputs.together([vote.test for vote in votes]).verdict(setting.views)
    _, known = ViewOutputs.together([vote.calibration for vote in votes]).verdict(setting.views)
    rate = run.false_unknown_rate if setting.threshold else 0.0
    if setting.threshold == "training":
        lowest = float(np.quantile(known, rate, method="lower")) if rate else -np.inf
    else:
        lowest = ConformalThreshold.fit(known, rate).score
    cost = Cost(
        training_runs=0 if run.recipe.frozen else len(votes),
        training_seconds=sum(vote.training_seconds for vote in votes),
        passes_per_chip=setting.views * len(votes),
        seconds_per_chip=setting.views * sum(vote.seconds_per_pass for vote in votes),
    )
    return Answers(probabilities.argmax(1), scores if setting.threshold else None, scores < lowest, cost)
