"""A scan as it stands after review: its result, with each entry on the slick or tile that it is about."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Generic, Self, TypeVar

from seaglint.archive.entries import CONFIRMED, LOOKALIKE, Entry, Review, Subject
from seaglint.archive.labels import ReviewLabels
from seaglint.archive.revision import outline_checksum
from seaglint.chips.class_names import split_labels
from seaglint.findings.geometry import overlaps, same_outlines
from seaglint.findings.leads import Lead, SceneLeads
from seaglint.findings.record import ScanRecord
from seaglint.findings.result import ScanResult
from seaglint.findings.slick import Assessment, Slick
from seaglint.findings.tiles import ClassifiedTile

T = TypeVar("T", bound=Subject, covariant=True)
S = TypeVar("S", bound=Subject)


@dataclass(frozen=True)
class Reviewed(Generic[T]):
    finding: T
    """With the analyst's outline, if there is one."""
    review: Review


@dataclass(frozen=True)
class ReviewedTile(Reviewed[ClassifiedTile]):
    final_label: str
    """What it counts as. Under a slick that was dismissed with no class, that is `lookalike`."""
    dismissed: bool = False
    """Whether it held slicks, and review left it none."""

    @property
    def mapped_before(self) -> tuple[str, ...]:
        """The labels that held for its whole square, as opposed to those of the outlines in it."""
        tile = self.finding
        if tile.mapped_labels is None:
            return tile.label, *(name for name in tile.prediction.labels if name != tile.label)
        return tile.mapped_labels or ("",)

    @property
    def is_relabelled(self) -> bool:
        """Whether its verdict holds for its whole square. One that agrees with an outline in it does not."""
        outlined = {*self.finding.prediction.labels} - {*self.mapped_before}
        return bool(self.review.label) and not {*split_labels(self.review.label)} <= outlined

    @property
    def mapped(self) -> tuple[str, ...]:
        """`mapped_before`, after review."""
        if self.is_relabelled:
            return (self.review.label,)
        # Where slicks were mapped by their tiles, those follow the verdicts on them.
        follows_slicks = self.finding.mapped_labels is None
        return (self.final_label, *self.mapped_before[1:]) if follows_slicks else self.mapped_before


@dataclass(frozen=True)
class ReviewedLead:
    lead: Lead
    rank: int | None
    """None if it is listed only because an analyst decided on it."""
    decision: Entry | None


@dataclass(frozen=True, eq=False)
class ReviewedScan:
    name: str
    """Of its folder."""
    result: ScanResult
    entries: tuple[Entry, ...] = ()
    """Those on its scene, and those on any other scene that had its name."""
    pixels: Path | None = None
    leads: SceneLeads = field(default_factory=SceneLeads)

    @property
    def record(self) -> ScanRecord:
        return self.result.record

    @cached_property
    def labels(self) -> ReviewLabels:
        typed = [entry.label for entry in Review.of(self.entries).entries]
        return ReviewLabels.of(self.record, typed)

    @cached_property
    def slicks(self) -> list[Reviewed[Slick]]:
        """The model's, dismissed ones included; then those that analysts promoted, and those they drew."""
        promoted = [_promoted(feature) for feature in self.lookalikes if feature.review.state == CONFIRMED]
        drawn = [slick for slick in map(self._reviewed, self._drawn) if slick.review.state]
        return [*map(self._reviewed, self.result.findings.slicks), *promoted, *drawn]

    @property
    def standing_slicks(self) -> list[Reviewed[Slick]]:
        return [slick for slick in self.slicks if slick.review.state != LOOKALIKE]

    @cached_property
    def lookalikes(self) -> list[Reviewed[Slick]]:
        """The dark features that the model set aside or did not assess, promoted ones included."""
        features = self.result.findings.dark_features
        return [self._reviewed(feature) for feature in features if feature.assessment.kind != "slick"]

    @cached_property
    def tiles(self) -> list[ReviewedTile]:
        """A tile's own verdict decides its label. Without one, it follows the slicks on it."""
        tiles, on_tile = self.result.findings.tiles, defaultdict(list)
        outlines = [tile.outline for tile in tiles]
        changed = [s for s in self.slicks if s.review.state == LOOKALIKE or by_hand(s)]
        for slick, index, *_ in overlaps(
            [s.finding.outline for s in self.slicks] if changed else [], outlines
        ):
            on_tile[index].append(self.slicks[slick])
        redrawn = [self.subjects[s.finding.id] for s in changed if s.review.measures]
        vacated = {
            (tile, redrawn[slick].label)
            for slick, tile, *_ in overlaps([s.outline for s in redrawn], outlines)
        }
        reviewed = []
        for index, tile in enumerate(tiles):
            review, slicks = self.review_of(tile.id), on_tile[index]
            label, dismissed = self._label_under(tile, slicks, (index, tile.label) in vacated)
            reviewed.append(ReviewedTile(tile, review, review.label or label, dismissed))
        return reviewed

    @cached_property
    def earlier(self) -> list[Reviewed[Subject]]:
        """What was said of outlines that this scan lacks, and notes on a drawn slick that was reset."""
        reset = [
            slick
            for slick in self._drawn
            if self.review_of(slick.id).notes and not self.review_of(slick.id).state
        ]
        lost = (subject for subject in self._matched[1] if self.review_of(subject.id).says_something)
        return [self._reviewed(subject) for subject in (*lost, *reset)]

    @cached_property
    def subjects(self) -> dict[str, Subject]:
        """All that can be reviewed, by id, with the outlines that were first found or drawn."""
        findings = self.result.findings
        subjects: list[Subject] = [*findings.tiles, *self._drawn, *findings.dark_features]
        return {subject.id: subject for subject in subjects}

    @cached_property
    def target_ids(self) -> list[str]:
        """The scene's name with each target's number, from the brightest on."""
        return [f"{self.record.scene}_t{number + 1}" for number in range(len(self.result.findings.targets))]

    def leads_of(self, slick_id: str) -> list[ReviewedLead]:
        """The best first. One that an analyst decided on stays, even if later AIS no longer names it."""
        found, decided = self.leads.slicks.get(slick_id), dict(self.review_of(slick_id).on_leads)
        leads = found.leads if found else ()
        listed = [ReviewedLead(lead, rank, decided.pop(lead.key, None)) for rank, lead in enumerate(leads, 1)]
        return listed + [ReviewedLead(entry.lead, None, entry) for entry in decided.values() if entry.lead]

    def has_other_outline(self, slick_id: str) -> bool:
        """Whether the slick was redrawn or scanned again after its leads were found."""
        outline = self._reviewed(self.subjects[slick_id]).finding.outline
        return self.leads.slicks[slick_id].outline != outline_checksum(outline)

    def leads_after(self, new: SceneLeads) -> SceneLeads:
        """Its leads after a run that found those. AIS of other days or seas takes nothing away."""
        slicks = dict(self.leads.slicks)
        for slick_id, found in new.slicks.items():
            if found.covered_h or not (slick_id in slicks and slicks[slick_id].covered_h):
                slicks[slick_id] = found
        is_covered = new.vessels or any(found.covered_h for found in new.slicks.values())
        return SceneLeads(slicks, new.vessels if is_covered else self.leads.vessels)

    def review_of(self, subject_id: str) -> Review:
        return self._matched[0].get(subject_id, Review())

    def owner_of(self, entry_id: str) -> str:
        """The id of what the entry now belongs to."""
        reviews = self._matched[0].items()
        return next(name for name, review in reviews if any(entry.id == entry_id for entry in review.entries))

    @property
    def reviews(self) -> dict[str, Review]:
        """By the id of the slick, the tile or the earlier outline."""
        return self._matched[0]

    def is_of_this_scene(self, entry: Entry) -> bool:
        return entry.scene.product in self.record.products and entry.scene.same_part(self.record.scene_id)

    def adding(self, entries: Iterable[Entry]) -> Self:
        known = {entry.id: entry for entry in (*self.entries, *entries)}
        return replace(self, entries=tuple(known.values()))

    def _reviewed(self, subject: S) -> Reviewed[S]:
        review = self.review_of(subject.id)
        if isinstance(subject, Slick) and review.measures:
            return Reviewed(replace(subject, measures=review.measures), review)
        return Reviewed(subject, review)

    def _label_under(
        self, tile: ClassifiedTile, slicks: Sequence[Reviewed[Slick]], vacated: bool
    ) -> tuple[str, bool]:
        standing = [slick for slick in slicks if slick.review.state != LOOKALIKE]
        if added := [slick for slick in standing if by_hand(slick)]:
            return added[0].finding.label, False
        if standing or not (slicks or vacated):
            return tile.label, False
        if dismissed := [slick for slick in slicks if slick.finding.label == tile.label]:
            return dismissed[0].review.label or LOOKALIKE, True
        others = (*tile.prediction.labels[1:], *self.record.model.background, LOOKALIKE)
        return (others[0] if vacated else tile.label), True

    @cached_property
    def _groups(self) -> list[tuple[bool, Review]]:
        """The entries on each outline that was ever reviewed, and whether that was in this scene."""
        groups = defaultdict(list)
        for entry in Review.of(self.entries).entries:
            here = self.is_of_this_scene(entry)
            if here or entry.scene.name == self.record.scene:
                groups[here, entry.subject.id, entry.subject.outline.wkb].append(entry)
        return [(here, Review(tuple(entries))) for (here, *_), entries in groups.items()]

    @cached_property
    def _drawn(self) -> list[Slick]:
        """A drawn slick stands by itself, until a scan outlines it too."""
        reviews = [review for here, review in self._groups if here and review.in_force]
        drawn = [
            (s, r) for r in reviews if isinstance(s := r.entries[0].subject, Slick) and s.origin == "drawn"
        ]
        found = _matches([review for _, review in drawn], self.result.findings.dark_features)
        return [slick for (slick, _), match in zip(drawn, found, strict=True) if match is None]

    @cached_property
    def _matched(self) -> tuple[dict[str, Review], list[Subject]]:
        """An entry stays with its outline or, after a rescan, goes to the one that overlaps it well."""
        owned, moved, lost = defaultdict[str, list[Entry]](list), list[Review](), list[Review]()
        for here, review in self._groups:
            subject = review.entries[0].subject
            if here and subject.id in self.subjects and self.subjects[subject.id].outline == subject.outline:
                owned[subject.id] += review.entries
            else:
                (moved if here else lost).append(review)
        for kind in (Slick, ClassifiedTile):
            old = [review for review in moved if isinstance(review.entries[0].subject, kind)]
            new: list[Subject] = [subject for subject in self.subjects.values() if isinstance(subject, kind)]
            new += [
                replace(subject, measures=measures)
                for subject in new
                if isinstance(subject, Slick) and (measures := Review.of(owned.get(subject.id, ())).measures)
            ]
            for review, match in zip(old, _matches(old, new), strict=True):
                if match is None:
                    lost.append(review)
                else:
                    owned[match.id] += review.entries
        unmatched = []
        for review in lost:
            first = review.entries[0]
            unmatched.append(replace(first.subject, id=f"{first.subject.id}@{first.id[:6]}"))
            owned[unmatched[-1].id] += review.entries
        return {name: Review.of(entries) for name, entries in owned.items()}, unmatched


def by_hand(slick: Reviewed[Slick]) -> bool:
    """Whether an analyst added the slick or corrected its outline."""
    return slick.finding.origin != "model" or slick.review.measures is not None


def _matches(reviews: Sequence[Review], subjects: Sequence[Subject]) -> list[Subject | None]:
    """For each review, the subject that has the outline which it was given on, or else the analyst's."""
    outlines = [subject.outline for subject in subjects]
    first = same_outlines([review.entries[0].subject.outline for review in reviews], outlines)
    corrected = same_outlines(
        [(review.measures or review.entries[0].subject).outline for review in reviews], outlines
    )
    found = (corrected[number] if index is None else index for number, index in enumerate(first))
    return [None if index is None else subjects[index] for index in found]


def _promoted(feature: Reviewed[Slick]) -> Reviewed[Slick]:
    assessment = Assessment("slick", feature.review.label, unfamiliar=feature.finding.assessment.unfamiliar)
    return replace(feature, finding=replace(feature.finding, assessment=assessment, origin="promoted"))
