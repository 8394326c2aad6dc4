"""From a corpus and a recipe to a Model. Every recipe comes through here."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seaglint.model.model import Model
from seaglint.model.parts import Calibration, Member, TrainingIndex, ViewOutputs
from seaglint.model.spec import Spec
from seaglint.openset.early_exit import Stage, fit_exits
from seaglint.progress import log
from seaglint.runtime.backbone import Backbone
from seaglint.training.embeddings import Sample
from seaglint.training.finetune.launch import finish_on_main
from seaglint.training.fit import FIT, FITTED_VIEWS, Fitted, cross_fit, folds, split_fit, train_val_cal_split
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
        finish_on_main()
    held_out = chips if recipe.frozen else np.flatnonzero(part != FIT).tolist()
    training_index, fitted = run.training_index(chips, views), []
    for number, backbone in enumerate(backbones):
        if len(backbones) > 1:
            log.info("Member %d of %d.", number + 1, len(backbones))
        extract = run.extraction(backbone)
        embeddings, config = run.rows(extract, chips, views), recipe.head_config(extract.blocks)
        if recipe.frozen:
            fitted.append(cross_fit(config, embeddings, training_index, allowed, part))
        else:
            asked, layer = extract([*map(Sample, held_out)], recipe.views, "Calibrating"), tuned[number].layer
            fitted.append(split_fit(config, layer, embeddings, asked, training_index, allowed, part))
    return assemble(run.spec(), backbones, fitted, training_index)


def assemble(
    spec: Spec,
    backbones: Sequence[Backbone],
    fitted: Sequence[Fitted],
    training_index: TrainingIndex,
) -> Model:
    members = tuple(Member(b, one.head, one.fusion) for b, one in zip(backbones, fitted, strict=True))
    model = Model(spec, members, training_index, _together([one.calibration for one in fitted]))
    if not spec.recipe["early_exit"]:
        return model
    validations = [one.validation for one in fitted if one.validation]
    # The exits are fitted where the scores' scales were: on the validation split, or out of fold.
    held_out = _together(validations) if validations else model.calibration
    whole, rate = Stage(spec.views, len(members)), spec.false_unknown_rate
    return replace(model, exits=fit_exits(held_out.verdicts, whole, rate, calibrating=not validations))


def _together(members: Sequence[Calibration]) -> Calibration:
    return replace(members[0], outputs=ViewOutputs.together([member.outputs for member in members]))
