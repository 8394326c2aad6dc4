"""From embeddings to a member and its held-out answers: no network, no images."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seaglint.chips.splits import ALWAYS_FIT, stratified_group_split
from seaglint.errors import SeaglintError
from seaglint.model.parts import AUGMENTED, Calibration, TrainingIndex, ViewOutputs
from seaglint.openset.anchors import QuantisedEmbeddings
from seaglint.openset.arrays import Allowed, Embeddings, Indices, labelled
from seaglint.openset.fusion import Fusion
from seaglint.openset.head import OpenSetHead, RawScores
from seaglint.openset.linear import LinearHead
from seaglint.openset.training_data import HeadConfig, TrainingRows
from seaglint.progress import track
from seaglint.runtime.cores import blas_within_cores

FOLDS = 10
FITTED_VIEWS = 4
"""Views beyond these add little to a head, and its cost grows with its rows."""
FIT, VALIDATION, CALIBRATION = range(3)


@dataclass(frozen=True)
class Fitted:
    head: OpenSetHead
    fusion: Fusion
    calibration: Calibration
    validation: Calibration | None = None
    """The same for the chips that set the fusion's scales, where those are other chips."""


def folds(training_index: TrainingIndex, allowed: Allowed, seed: int) -> Indices:
    """Each chip's fold. Corrections have one too, so that they never help to answer their own group."""
    labels = np.unique(training_index.labels, return_inverse=True)[1]
    fold = stratified_group_split(labels, training_index.groups, [1] * FOLDS, seed)
    for index in range(allowed.shape[1]):
        own = fold[labelled(allowed) & allowed[:, index]]
        # Groups that mix classes can leave all of a small class in one fold, whose refit would lack it.
        if len(set(own)) == 1:
            fold[
                np.isin(training_index.groups, training_index.groups[labelled(allowed) & allowed[:, index]])
            ] = ALWAYS_FIT
    _need((fold != ALWAYS_FIT) & labelled(allowed) & ~training_index.corrections)
    return fold


def train_val_cal_split(training_index: TrainingIndex, allowed: Allowed, seed: int) -> Indices:
    """FIT, VALIDATION or CALIBRATION for each chip. Where it can, calibration gets the 99 that 1% needs."""
    count = len(training_index.labels)
    calibration, validation = max(0.1, min(0.3, 120 / count)), max(0.05, min(0.12, 100 / count))
    labels = np.unique(training_index.labels, return_inverse=True)[1]
    part = stratified_group_split(
        labels, training_index.groups, [1 - calibration - validation, validation, calibration], seed
    )
    part[
        (part == ALWAYS_FIT)
        | np.isin(training_index.groups, training_index.groups[training_index.corrections])
    ] = FIT
    for own in (labelled(allowed) & column for column in allowed.T):
        if FIT not in part[own]:
            part[training_index.groups == training_index.groups[own][0]] = FIT
    for held in (VALIDATION, CALIBRATION):
        _need((part == held) & labelled(allowed))
    return part


@blas_within_cores()
def cross_fit(
    config: HeadConfig,
    embeddings: Embeddings,
    training_index: TrainingIndex,
    allowed: Allowed,
    fold: Indices,
    quantised: QuantisedEmbeddings | None = None,
) -> Fitted:
    """For a frozen backbone: every chip is answered by a head refitted without its fold."""
    quantised, training_rows = (
        quantised or QuantisedEmbeddings.of(embeddings),
        _training_rows(training_index, allowed),
    )
    views = int(training_index.row_views.max()) + 1
    asked = (training_index.row_views != AUGMENTED) & ~training_index.corrections[training_index.row_chips]
    row_folds = fold[training_index.row_chips]
    numbers = sorted(set(row_folds[asked]) - {ALWAYS_FIT})
    rows, answers = [], []
    for number in track(numbers, "Calibrating", len(numbers)):
        rows.append(np.flatnonzero(asked & (row_folds == number)))
        head = OpenSetHead.fit(
            config, quantised, training_rows.where(row_folds[training_rows.rows] != number)
        )
        answers.append(head(embeddings[rows[-1]]))
    raw, row_chips = RawScores.join(answers), training_index.row_chips[np.concatenate(rows)]
    fusion = Fusion.fit(config.scores, raw, allowed[row_chips])
    chips = row_chips[::views]
    calibration = _of_named(chips, allowed, ViewOutputs.of(fusion, raw, views))
    return Fitted(OpenSetHead.fit(config, quantised, training_rows), fusion, calibration)


@blas_within_cores()
def split_fit(
    config: HeadConfig,
    layer: LinearHead,
    embeddings: Embeddings,
    held_out: NDArray[np.float32],
    training_index: TrainingIndex,
    allowed: Allowed,
    part: Indices,
) -> Fitted:
    """For a fine-tuned backbone. `held_out` is (chips not fitted, views, dimensions)."""
    head = OpenSetHead.fit(
        config, QuantisedEmbeddings.of(embeddings), _training_rows(training_index, allowed), layer
    )
    chips, views = np.flatnonzero(part != FIT), held_out.shape[1]
    validating = part[chips] == VALIDATION
    validation = head(np.concatenate(held_out[validating]))
    fusion = Fusion.fit(config.scores, validation, allowed[chips[validating]].repeat(views, 0))

    def answers(side: NDArray[np.bool_], raw: RawScores) -> Calibration:
        return _of_named(chips[side], allowed, ViewOutputs.of(fusion, raw, views))

    calibration = answers(~validating, head(np.concatenate(held_out[~validating])))
    return Fitted(head, fusion, calibration, answers(validating, validation))


def _of_named(chips: Indices, allowed: Allowed, outputs: ViewOutputs) -> Calibration:
    """Chips that only say what they are not cannot calibrate."""
    named = labelled(allowed[chips])
    labels = allowed[chips[named]].argmax(1)
    return Calibration(chips[named], labels, outputs.where(named))


def _training_rows(training_index: TrainingIndex, allowed: Allowed) -> TrainingRows:
    rows = np.flatnonzero(training_index.row_views < FITTED_VIEWS)
    return TrainingRows(rows, allowed[training_index.row_chips[rows]], training_index.row_views[rows] == 0)


def _need(held_out: NDArray[np.bool_]) -> None:
    if held_out.sum() < 2:
        raise SeaglintError(
            "Too few independent chips to hold any out, so no error rate can be promised. Copies and "
            "chips of one group count as one: add chips from other groups, or make the groups smaller."
        )
