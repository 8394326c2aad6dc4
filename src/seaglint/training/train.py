"""From a corpus and a recipe to a Model. Every recipe comes through here."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seaglint.model.model import Model
from seaglint.model.parts import Calibration, Int8, Member, TrainingIndex, ViewOutputs
from seaglint.model.spec import Spec
from seaglint.openset.bank import Bank
from seaglint.progress import log
from seaglint.runtime.backbone import Backbone
from seaglint.training.embeddings import Sample
from seaglint.training.finetune.launch import dismiss
from seaglint.training.fit import FIT, FITTED_VIEWS, Fitted, cross_fit, folds, split_fit, train_val_cal_split
from seaglint.training.quantise import int8_features, make_int8, with_exits
from seaglint.training.run import TrainingRun


def train(run: TrainingRun) -> Model:
    recipe, allowed, backbones = run.recipe, run.allowed, run.backbones()
    part = (folds if recipe.frozen else train_val_cal_split)(run.training_index(), allowed, run.seed)
    chips = list(range(len(part))) if recipe.frozen else np.flatnonzero(part == FIT).tolist()
    views = recipe.views
    if not recipe.frozen:
        # A kernel head compares each view with its own rows, so it must have met such views.
        views = min(views, FITTED_VIEWS) if recipe.head == "kernel" else 1
        tuned = [run.tune(b, number, part, [recipe.ema])[recipe.ema] for number, b in enumerate(backbones)]
        backbones = [one.backbone for one in tuned]
        dismiss()
    held_out = chips if recipe.frozen else np.flatnonzero(part != FIT).tolist()
    graph = make_int8(run, backbones[0], chips)
    rough = int8_features(run, backbones[0], graph, held_out)
    training_index, fitted = run.training_index(chips, views), []
    for number, backbone in enumerate(backbones):
        if len(backbones) > 1:
            log.info("Member %d of %d.", number + 1, len(backbones))
        extract, own = run.extraction(backbone), None if number else rough
        features = run.rows(extract, chips, views)
        if recipe.frozen:
            fitted.append(cross_fit(recipe.method, features, training_index, allowed, part, int8=own))
        else:
            asked, layer = extract([*map(Sample, held_out)], recipe.views, "Calibrating"), tuned[number].layer
            fitted.append(
                split_fit(recipe.method, layer, features, asked, training_index, allowed, part, own)
            )
    int8 = None
    if graph and rough is not None:
        int8 = Int8(graph, Bank.of(rough) if recipe.frozen else None)
    return assemble(run.spec(), backbones, fitted, training_index, int8)


def assemble(
    spec: Spec,
    backbones: Sequence[Backbone],
    fitted: Sequence[Fitted],
    training_index: TrainingIndex,
    int8: Int8 | None = None,
) -> Model:
    members = tuple(Member(b, one.judge, one.fusion) for b, one in zip(backbones, fitted, strict=True))
    model = Model(spec, members, training_index, _together([one.calibration for one in fitted]))
    if not spec.recipe["early_exit"]:
        return model
    validations = [one.validation for one in fitted if one.validation]
    return with_exits(model, _together(validations) if validations else None, int8)


def _together(members: Sequence[Calibration]) -> Calibration:
    return replace(members[0], opinion=ViewOutputs.together([member.opinion for member in members]))
