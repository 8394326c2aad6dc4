"""Answer the test chips under many settings, with as few training runs and network passes as they need."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from seaglint.model.parts import Opinion
from seaglint.openset.arrays import Indices, Scores
from seaglint.openset.judge import Method
from seaglint.openset.linear import LinearHead
from seaglint.openset.threshold import Threshold
from seaglint.progress import log
from seaglint.runtime.backbone import Backbone, Pooling
from seaglint.studies.ablate_plan import Setting
from seaglint.studies.ablate_runs import Described, StudyCourse, describe, timed_tune
from seaglint.training.corpus import Corpus
from seaglint.training.finetune import Classifier
from seaglint.training.fitting import FIT, split_fit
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

    test: Opinion
    calibration: Opinion
    """Of the chips that set the threshold."""
    training_seconds: float
    seconds_per_pass: float


def answer(
    course: StudyCourse, part: Indices, test: Corpus, settings: Sequence[Setting]
) -> dict[Setting, Answers]:
    votes: dict[Setting, list[_Vote]] = {setting: [] for setting in settings}
    for number, start in enumerate(course.backbones()):
        wanted = [setting for setting in votes if number < setting.members]
        learn = _frozen if course.recipe.frozen else _tuned
        for setting, vote in learn(course, start, number, part, test, wanted):
            votes[setting].append(vote)
    return {setting: _count(course, setting, cast) for setting, cast in votes.items()}


def _tuned(
    course: StudyCourse, start: Backbone, number: int, part: Indices, test: Corpus, wanted: list[Setting]
) -> Iterator[tuple[Setting, _Vote]]:
    for augmented in sorted({setting.augmented for setting in wanted}):
        run = course if augmented else course.unaugmented()
        decays = sorted({setting.decay for setting in wanted if setting.augmented == augmented})
        log.info("Training member %d %s augmentation.", number + 1, "with" if augmented else "without")
        networks, seconds = timed_tune(run, start, number, part, decays)
        for decay, tuned in networks.items():
            own = [s for s in wanted if (s.augmented, s.decay) == (augmented, decay)]
            log.info("Testing %s.", f"EMA {decay:g}" if decay else "the live weights")
            described = _describe(run, tuned.backbone, part, test, own)
            for setting in own:
                yield setting, _vote(run, part, described, tuned.layer, setting, seconds)


def _frozen(
    course: StudyCourse, start: Backbone, number: int, part: Indices, test: Corpus, wanted: list[Setting]
) -> Iterator[tuple[Setting, _Vote]]:
    log.info("Testing member %d.", number + 1)
    described = _describe(course, start, part, test, wanted)
    width = Classifier(start, 2).layer.in_features
    for augmented in sorted({setting.augmented for setting in wanted}):
        run = course if augmented else course.unaugmented()
        chips = run.ledger(np.flatnonzero(part == FIT).tolist()).row_chips
        # Hardened copies come last, so the rows without them are the first ones.
        own = replace(described, fit=described.fit[: len(chips)])
        layer = LinearHead.fit(own.fit[:, :width], run.allowed[chips].argmax(1))
        for setting in wanted:
            if setting.augmented == augmented:
                yield setting, _vote(run, part, own, layer, setting, 0.0)


def _describe(
    course: StudyCourse, backbone: Backbone, part: Indices, test: Corpus, settings: list[Setting]
) -> Described:
    pooling: Pooling = "layers" if any(setting.score == "default" for setting in settings) else "last"
    views = max(setting.views for setting in settings)
    return describe(course, replace(backbone, pooling=pooling), part, test, views)


def _vote(
    course: StudyCourse, part: Indices, found: Described, layer: LinearHead, setting: Setting, seconds: float
) -> _Vote:
    if setting.score == "default":
        method, width = load_recipe("quick").method, None
    else:
        method, width = Method("linear", {setting.score: 1}, setting.percentile), layer.weight.shape[1]
    chips = np.flatnonzero(part == FIT).tolist()
    fit, held_out = found.fit[:, :width], found.held_out[:, : setting.views, :width]
    fitted = split_fit(method, layer, fit, held_out, course.ledger(chips), course.allowed, part)

    def opinion(features: NDArray[np.float32]) -> Opinion:
        return Opinion.of(fitted.fusion, fitted.judge(np.concatenate(features)), features.shape[1])

    calibration = (
        opinion(fit[: len(chips), None]) if setting.threshold == "training" else fitted.calibration.opinion
    )
    return _Vote(
        opinion(found.test[:, : setting.views, :width]), calibration, seconds, found.seconds_per_pass
    )


def _count(course: StudyCourse, setting: Setting, votes: list[_Vote]) -> Answers:
    probabilities, scores = Opinion.together([vote.test for vote in votes]).verdict(setting.views)
    _, known = Opinion.together([vote.calibration for vote in votes]).verdict(setting.views)
    rate = course.false_unknown_rate if setting.threshold else 0.0
    if setting.threshold == "training":
        lowest = float(np.quantile(known, rate, method="lower")) if rate else -np.inf
    else:
        lowest = Threshold.fit(known, rate).score
    cost = Cost(
        training_runs=0 if course.recipe.frozen else len(votes),
        training_seconds=sum(vote.training_seconds for vote in votes),
        passes_per_chip=setting.views * len(votes),
        seconds_per_chip=setting.views * sum(vote.seconds_per_pass for vote in votes),
    )
    return Answers(probabilities.argmax(1), scores if setting.threshold else None, scores < lowest, cost)
