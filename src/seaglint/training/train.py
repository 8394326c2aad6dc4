"""From a corpus and a recipe to a Model. Every recipe comes through here."""

from collections.abc import Sequence

import numpy as np

from seaglint.model.model import Model
from seaglint.model.parts import Calibration, Ledger, Member, Opinion
from seaglint.model.spec import Spec
from seaglint.openset.arrays import Allowed
from seaglint.progress import log
from seaglint.runtime.backbone import Backbone
from seaglint.training.course import Course
from seaglint.training.features import Take
from seaglint.training.fitting import FIT, FITTED_VIEWS, Fitted, cross_fit, folds, split_fit, three_ways


def train(course: Course) -> Model:
    recipe, allowed, backbones = course.recipe, course.allowed, course.backbones()
    part = (folds if recipe.frozen else three_ways)(course.ledger(), allowed, course.seed)
    chips = list(range(len(part))) if recipe.frozen else np.flatnonzero(part == FIT).tolist()
    views = recipe.views
    if not recipe.frozen:
        # A kernel head compares each view with its own rows, so it must have met such views.
        views = min(views, FITTED_VIEWS) if recipe.head == "kernel" else 1
    ledger, fitted = course.ledger(chips, views), []
    for number, backbone in enumerate(backbones):
        if len(backbones) > 1:
            log.info("Member %d of %d.", number + 1, len(backbones))
        if recipe.frozen:
            features = course.rows(course.extraction(backbone), chips, views)
            fitted.append(cross_fit(recipe.method, features, ledger, allowed, part))
            continue
        tuned = course.tune(backbone, number, part, [recipe.ema])[recipe.ema]
        backbones[number], extract = tuned.backbone, course.extraction(tuned.backbone)
        held_out = extract(
            [Take(int(chip)) for chip in np.flatnonzero(part != FIT)], recipe.views, "Calibrating"
        )
        features = course.rows(extract, chips, views)
        fitted.append(split_fit(recipe.method, tuned.layer, features, held_out, ledger, allowed, part))
    return assemble(course.spec(), backbones, fitted, ledger, allowed)


def assemble(
    spec: Spec, backbones: Sequence[Backbone], fitted: Sequence[Fitted], ledger: Ledger, allowed: Allowed
) -> Model:
    members = tuple(Member(b, one.judge, one.fusion) for b, one in zip(backbones, fitted, strict=True))
    chips = fitted[0].chips
    calibration = Calibration(
        chips, allowed[chips].argmax(1), Opinion.together([one.opinion for one in fitted])
    )
    return Model(spec, members, ledger, calibration)
