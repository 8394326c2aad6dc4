"""A slick, a look-alike or a dark feature that was not assessed, with its measures."""

from dataclasses import dataclass
from typing import Literal

from seaglint.findings.geometry import Geometry, LonLat

SlickKind = Literal["slick", "lookalike", "not assessed"]
Origin = Literal["model", "promoted", "drawn"]
"""Who first called it a slick: the model, an analyst who confirmed a look-alike, or one who drew it."""


@dataclass(frozen=True)
class RadarView:
    """How the satellite saw a place. It looks to the right of its flight."""

    flight_deg: float
    incidence_deg: float
    delay_s: float
    """After the scene's time."""


@dataclass(frozen=True)
class Target:
    """A bright object, such as a ship or a platform."""

    lon: float
    lat: float
    contrast_db: float
    """Its brightest pixel over the sea around it."""
    length_m: float | None = None
    heading_deg: float | None = None
    """Of its long axis, clockwise from north, from 0 to under 180. One image cannot tell bow from stern."""
    view: RadarView | None = None
    """None unless the image is in the radar's own geometry."""


@dataclass(frozen=True)
class Platform:
    name: str
    shape: Geometry
    """A point, a line or an outline."""


@dataclass(frozen=True)
class Nearest:
    """The target or the platform that is nearest to a slick's outline."""

    distance_m: float
    position: LonLat | None = None
    name: str | None = None


@dataclass(frozen=True)
class Measures:
    """All that follows from an outline and its scene. A measure that is not known is None."""

    outline: Geometry
    lon: float
    lat: float
    """With `lon`, a point on the slick near its middle."""
    area_m2: float
    length_m: float
    """Along the centre line, gaps included."""
    bearing_deg: float
    """Of the long axis, clockwise from north, from 0 to under 180."""
    centre_line: tuple[LonLat, ...] = ()
    """From one end to the other."""
    damping_db: float | None = None
    wind_ms: float | None = None
    wind_source: str | None = None
    target: Nearest | None = None
    platform: Nearest | None = None
    runs_off_scene: bool = False
    """Whether it reaches the edge of the data, so that it may be larger than was measured."""


@dataclass(frozen=True)
class Assessment:
    """What the model made of a dark feature."""

    kind: SlickKind
    label: str
    """A slick's class; the class that won for a look-alike; `unknown` if it was not assessed."""
    confidence: float | None = None
    """The probability of `label`."""
    typicality: float | None = None
    grade: Literal["A", "B", ""] = ""
    unfamiliar: bool = False
    """Whether the model called its chips unknown."""


@dataclass(frozen=True)
class Slick:
    id: str
    """The scene's name, with the line and pixel of its middle or, if it was drawn, with its position."""
    measures: Measures
    assessment: Assessment
    origin: Origin = "model"

    @property
    def outline(self) -> Geometry:
        return self.measures.outline

    @property
    def label(self) -> str:
        return self.assessment.label
