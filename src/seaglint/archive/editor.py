"""Turn an analyst's actions into entries. The page, `--set` and the importer share this."""

import secrets
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from seaglint.archive.entries import CONFIRMED, Channel, Entry, Subject, timestamp
from seaglint.archive.labels import MAX_NOTE, as_text
from seaglint.archive.reviewed import ReviewedScan
from seaglint.errors import UsageError
from seaglint.findings.geometry import Geometry, overlaps
from seaglint.findings.slick import Assessment, Measures, Slick

REDRAWN_IOU, REDRAWN_SHARE = 0.3, 0.5
"""A drawing is of a slick if they overlap this well, or if either has this share within the other."""


@dataclass
class Editor:
    """Its `entries` are not yet stored."""

    scan: ReviewedScan
    author: str
    channel: Channel
    based_on: str | None = None
    signed_at: datetime | None = None
    """When the action was taken, if that is not now."""
    entries: list[Entry] = field(default_factory=list)

    @property
    def edited(self) -> ReviewedScan:
        return self.scan.adding(self.entries)

    def give_verdict(self, subject: Subject, review: str, label: str = "") -> None:
        review, label = self.scan.labels.resolve(subject, review, as_text(label))
        self._add("verdict", subject, review=review, label=label)

    def add_note(self, subject: Subject, note: str) -> None:
        if len(note) > MAX_NOTE:
            raise UsageError(f"A note may have {MAX_NOTE:,} characters. Shorten it.")
        standing = [(entry.note, entry.author) for entry in self.scan.review_of(subject.id).notes]
        if (note := as_text(note)) and (note, as_text(self.author)) not in standing:
            self._add("note", subject, note=note)

    def decide_on_lead(self, slick: Subject, named: str, review: str) -> None:
        """`named` is its key, its MMSI, its name or its rank. An empty `review` withdraws the decision."""
        leads = self.scan.leads_of(slick.id)
        for names in (lambda one: (one.lead.key, one.lead.id), lambda one: (one.lead.name, str(one.rank))):
            if found := [
                one.lead for one in leads if named.strip().casefold() in map(str.casefold, names(one))
            ]:
                return self._add("lead", slick, review=review, lead=found[0])
        raise UsageError(
            f'{slick.id} has no lead "{named}". Give an MMSI, a name or a rank from sources.csv.'
        )

    def undo(self, entry: Entry) -> None:
        self._add("undo", entry.subject, undoes=entry.id)
        self.entries[-1] = replace(self.entries[-1], scene=entry.scene)

    def measure(self, polygon: Geometry) -> Measures:
        from seaglint.detection.slicks.drawn import measure_drawn

        return measure_drawn(polygon, self.scan.result, self.scan.pixels)

    def correct_outline(self, slick: Subject, measures: Measures) -> None:
        if not isinstance(slick, Slick):
            raise UsageError(f"{slick.id} is a tile, whose outline cannot be changed. Draw a slick instead.")
        self._add("outline", slick, measures=measures)

    def slick_under(self, measures: Measures) -> Subject:
        """The dark feature that a drawing is of or, if there is none, a new slick."""
        known = [feature.finding for feature in (*self.scan.slicks, *self.scan.lookalikes)]
        pairs = overlaps([measures.outline], [feature.outline for feature in known])
        fits = [(iou, n) for _, n, iou, share in pairs if iou >= REDRAWN_IOU or share >= REDRAWN_SHARE]
        enclosed = overlaps([slick.finding.outline for slick in self.scan.slicks], [measures.outline])
        fits += [(iou, n) for n, _, iou, share in enclosed if share >= REDRAWN_SHARE]
        if fits:
            return self.scan.subjects[known[max(fits)[1]].id]
        name = f"{self.scan.record.scene}_drawn_{measures.lat:.4f}_{measures.lon:.4f}"
        while name in self.scan.subjects and self.scan.subjects[name].outline != measures.outline:
            name += "b"
        return Slick(name, measures, Assessment("slick", self.scan.labels.slick_classes[0]), "drawn")

    def draw(self, slick: Subject, measures: Measures) -> None:
        """A drawing also says that it is a slick, unless someone has confirmed that already."""
        self.correct_outline(slick, measures)
        if self.scan.review_of(slick.id).state != CONFIRMED:
            self.give_verdict(slick, CONFIRMED)

    def _add(self, kind: Any, subject: Subject, **content: Any) -> None:
        moment = self.signed_at or datetime.now(UTC)
        seen = self.entries if self.signed_at else (*self.scan.entries, *self.entries)
        order = max([round(moment.timestamp() * 1e6), *(entry.order + 1 for entry in seen)])
        signature = as_text(self.author), timestamp(moment), order, self.channel
        scene = self.scan.record.scene_id
        self.entries.append(
            Entry(secrets.token_hex(8), kind, scene, subject, *signature, based_on=self.based_on, **content)
        )
