"""Find slicks: outline the dark features, join them into objects, and grade and measure each."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np

from seaglint.chips.chip import Chip
from seaglint.detection.corrections import Corrections
from seaglint.detection.phenomena import mapped_classes
from seaglint.detection.slicks.assess import Assessor
from seaglint.detection.slicks.classes import slick_classes
from seaglint.detection.slicks.classify import Stream
from seaglint.detection.slicks.grader.evidence import Candidate, examined
from seaglint.detection.slicks.grader.network import packaged_grader
from seaglint.detection.slicks.image import SeaImage, painted, resampled
from seaglint.detection.slicks.objects import find_objects
from seaglint.detection.slicks.outliner.inputs import Mask, Plane
from seaglint.detection.slicks.outliner.scales import EDGE_LOGIT, outline
from seaglint.detection.slicks.outlines import shape_of_object
from seaglint.detection.unknown_sea import strict_threshold
from seaglint.detection.wind.field import Cells, Wind
from seaglint.findings.slick import Assessment, Measures
from seaglint.model.options import PredictOptions
from seaglint.scenes.scene import Scene

if TYPE_CHECKING:
    from seaglint.model.model import Model


def candidates(image: SeaImage) -> list[Candidate]:
    """An image's dark objects, before any model has seen them."""
    return candidates_in(outlined(image), image)


def outlined(image: SeaImage) -> Plane:
    """The outliner's answer."""
    return outline(image.amplitude, image.searched)


def candidates_in(logits: Plane, image: SeaImage) -> list[Candidate]:
    """The dark objects in the outliner's answer."""
    any_dark = logits > EDGE_LOGIT
    examinations = (examined(dark, image, any_dark) for dark in find_objects(logits, image.pixel_m))
    return list(filter(None, examinations))


@dataclass(frozen=True, eq=False)
class DarkFeature:
    """A slick, a look-alike, or a feature that was not assessed, in a scene."""

    slick_id: str
    """The scene's name, with the source's line and pixel at its point."""
    assessment: Assessment
    shape: Measures
    """Its outline and size alone."""
    damping_db: float | None
    wind_ms: float | None
    cells: Cells
    """The scene's cells that it touches, as an index into `scene.sea`."""


@dataclass(frozen=True)
class SlickDetector:
    assess: Assessor

    @classmethod
    def of(
        cls,
        model: "Model",
        options: PredictOptions = PredictOptions(),
        watched: Iterable[str] = (),
        stream: Stream | None = None,
    ) -> Self | None:
        """None for a model with no class of slick, unless a class that may be dark is `watched`."""
        if not (classes := slick_classes(model.roles, watched)):
            return None
        stream = stream or partial(model.stream, predict_options=options)
        mapped = mapped_classes(model)
        lookalikes = mapped and mapped | {"": model.background[0]}
        corrections, sure = Corrections.of(model, options), strict_threshold(model, options).rate + 1e-6
        return cls(Assessor(classes, stream, packaged_grader(), corrections, lookalikes, sure))

    def in_scene(
        self, scene: Scene, name: str, wind: Wind, image: SeaImage, found: Iterable[Candidate]
    ) -> list[DarkFeature]:
        """Those that reach into the box that was asked for: slicks by grade, then the rest; largest first."""
        cells = {one: _cells_of(one, scene) for one in found}
        winds = {one: wind.around(own) for one, own in cells.items() if scene.inside[own].any()}
        evidence = {
            one.dark: one.evidence.with_wind(speed, wind.is_from_file) for one, speed in winds.items()
        }
        assessments, features = self.assess(image, evidence), []
        grid = scene.grid.rescaled(0, 0, 1 / scene.cell[0], 1 / scene.cell[1])
        for one in (one for one in winds if one.dark in assessments):
            line, pixel = scene.source_pixel(*one.dark.middle / scene.cell)
            measured = shape_of_object(one.dark, grid), one.damping_db, winds[one], cells[one]
            features.append(
                DarkFeature(f"{name}_s{int(line)}_{int(pixel)}", assessments[one.dark], *measured)
            )
        return sorted(features, key=lambda one: (one.assessment.grade or "C", -one.shape.area_m2))

    def mask(self, chip: Chip) -> Mask:
        """True on the slicks of a lone chip."""
        return np.logical_or(*self.masks(chip))

    def masks(self, chip: Chip) -> tuple[Mask, Mask]:
        """Those of grade A, and those of grade B."""
        image = SeaImage.of_chip(chip)
        assessments = self.assess(image, {one.dark: one.evidence for one in candidates(image)})
        height, width = image.valid.shape

        def of_grade(grade: str) -> Mask:
            slicks = (dark for dark, one in assessments.items() if one.grade == grade)
            return (
                resampled(painted(slicks, np.s_[0:height, 0:width]), chip.valid.shape) >= 0.5
            ) & chip.valid

        return of_grade("A"), of_grade("B")


def _cells_of(candidate: Candidate, scene: Scene) -> Cells:
    flat = np.ravel_multi_index(tuple((candidate.dark.pixels // scene.cell).T), scene.sea.shape)
    rows, columns = np.unravel_index(np.unique(flat), scene.sea.shape)
    return rows, columns
