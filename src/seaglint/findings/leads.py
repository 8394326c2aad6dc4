"""What may have left a slick. A lead is a place to ask, and no proof."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import TypeAdapter

from seaglint.findings.geometry import LonLat

LeadKind = Literal["vessel", "platform", "unidentified"]
ACCEPTED, REJECTED = "accepted", "rejected"
LOOK_BACK_H = 12
"""Vessels are followed for this long before the scene."""


@dataclass(frozen=True)
class Lead:
    kind: LeadKind
    id: str
    """A vessel's MMSI or other id, a platform's name, or a target's id."""
    name: str
    score: float
    """The chance that it is the source, among the leads and a source that is none of them."""
    strong: bool
    reason: str
    place: LonLat
    """Where it was when the slick's youngest oil was left."""
    track: tuple[LonLat, ...] = ()
    """A vessel's, around the stretch that fits."""
    ages_h: tuple[float, float] | None = None
    """Of the slick's youngest and its oldest end."""
    drift_ms: float | None = None
    drift_towards_deg: float | None = None

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.id}"

    @property
    def title(self) -> str:
        if self.kind == "vessel":
            return f"{self.name} ({self.id})" if self.name and self.name != self.id else f"Vessel {self.id}"
        return f"Platform {self.name}" if self.kind == "platform" else "A radar target with no name"


@dataclass(frozen=True)
class SlickLeads:
    outline: str
    """A checksum of the outline that they were found for."""
    covered_h: float
    """Of the LOOK_BACK_H hours before the scene, those for which there was AIS of that sea."""
    leads: tuple[Lead, ...] = ()
    """The best first."""
    problem: str = ""
    """Why vessels could not be compared with it at all."""

    @property
    def answer(self) -> str:
        """What the AIS comes to, in a sentence or two."""
        if self.problem or not self.covered_h:
            return self.problem or "These files do not cover that time and place."
        if any(lead.strong for lead in self.leads):
            found = "One lead fits far better than any other."
        elif any(lead.kind == "vessel" for lead in self.leads):
            found = "No lead is strong, and the source may be another ship."
        else:
            found = "No vessel in these files fits."
        if self.leads and self.leads[0].strong and all(lead.kind != "vessel" for lead in self.leads):
            found = f"No vessel in these files fits. {found}"
        if self.covered_h < LOOK_BACK_H:
            return f"{found} The files cover only {self.covered_h:g} of the last {LOOK_BACK_H} hours."
        return found


@dataclass(frozen=True)
class SceneLeads:
    """What `sources` found for one scan."""

    slicks: dict[str, SlickLeads] = field(default_factory=dict)
    """By the slick's id."""
    vessels: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The id and the name of the vessel that a target is, by the target's position as `lon lat`."""


SCENE_LEADS = TypeAdapter(SceneLeads)
