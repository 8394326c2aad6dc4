"""Count an archive's passes by period, class and cell, one pass in memory at a time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, reduce
from operator import or_
from pathlib import Path
from typing import Any

import numpy as np
from shapely.geometry import shape

from seaglint.archive.entries import CONFIRMED, LOOKALIKE
from seaglint.chips.class_names import label_key
from seaglint.errors import SeaglintError
from seaglint.results import Cell
from seaglint.scenes.area import Area
from seaglint.summaries.coverage import Coverage, Seen
from seaglint.summaries.grid import CellCounts, LatLonGrid, Window
from seaglint.summaries.joining import PassSlick
from seaglint.summaries.observations import Pass
from seaglint.summaries.passes import ArchivedScene
from seaglint.summaries.periods import OVER_YEARS, By, names_over_years, span_of
from seaglint.summaries.recurrence import Outline, Site, outline_points, recurring_sites

Row = dict[str, Cell]
NEAR_PLATFORM_M = 2000
COUNTS = ("passes", "scenes", "slicks", "grade_a", "confirmed", "dismissed")


@dataclass
class Period:
    """Its cells' counts go by `label_key`."""

    name: str
    start: date
    end: date
    """The day after its last."""
    observed: dict[str, CellCounts] = field(default_factory=lambda: defaultdict(CellCounts))
    present: dict[str, CellCounts] = field(default_factory=lambda: defaultdict(CellCounts))
    counts: Counter[str] = field(default_factory=Counter)
    slick_km2: float = 0
    seen: Seen | None = None
    """What any of its passes saw of the area, if one was given."""

    def frequency(self, key: str) -> float | None:
        """Over all its cells."""
        observed, present = (int(counts[key].totals()[1].sum()) for counts in (self.observed, self.present))
        return present / observed if observed else None


@dataclass(frozen=True, slots=True)
class _Slick:
    pass_number: int
    time: str
    period: str
    id: str
    label_key: str
    confirmed: bool
    platform: str | None
    outline: Outline


@dataclass
class Occurrence:
    grid: LatLonGrid
    by: By
    area: Area | None = None
    only_confirmed: bool = False
    periods: dict[str, Period] = field(default_factory=dict)
    not_outlined: list[Path] = field(default_factory=list)
    """The scans that say nothing about slicks."""
    problems: list[str] = field(default_factory=list)
    _spellings: dict[str, str] = field(default_factory=dict)
    _background: set[str] = field(default_factory=set)
    _slick_classes: set[str] = field(default_factory=set)
    _reached: CellCounts = field(default_factory=CellCounts)
    _slicks: list[_Slick] = field(default_factory=list)

    def add(
        self, number: int, scenes: Sequence[ArchivedScene], on_slick: Callable[[PassSlick, str], None]
    ) -> None:
        """A pass, no earlier than the last. It belongs to the period in which it began."""
        one_pass, read, seen = Pass(self.grid, self.area, self.only_confirmed), 0, list[Seen]()
        for scene in scenes:
            try:
                scan = scene.read()
            except SeaglintError as error:
                self.problems.append(str(error))
                continue
            if self.area and not self.area.touches(shape(scan.record.footprint)):
                continue
            if self._coverage:
                seen.append(self._coverage.seen_in(scan))
            if scan.result.maps:
                one_pass.add(scan, scan.result.maps)
            read, model = read + 1, scan.record.model
            self._spellings = {label_key(name): name for name in model.classes} | self._spellings
            self._background |= set(map(label_key, model.background))
            self._slick_classes |= set(map(label_key, model.slick_classes))
            if not scan.record.has_outlines:
                self.not_outlined.append(scene.scans[0].folder)
        if not read:
            return

        period = self._period(scenes[0].time.date())
        slicks, states = one_pass.counted_slicks, [slick.review.state for slick in one_pass.slicks]
        period.counts.update(passes=1, scenes=read, slicks=len(slicks), dismissed=states.count(LOOKALIKE))
        for one in seen:
            period.seen = one | (period.seen or one)
        self._reached.add(one_pass.reached)
        for key, observed, present in one_pass.observations():
            self._spellings.setdefault(key, key)
            period.observed[key].add(observed)
            period.present[key].add(present)
        for slick in slicks:
            self._add_slick(slick, number, f"{scenes[0].time:%Y-%m-%d}", period)
            on_slick(slick, period.name)

    def _add_slick(self, reviewed: PassSlick, pass_number: int, day: str, period: Period) -> None:
        slick, confirmed = reviewed.finding, reviewed.review.state == CONFIRMED
        period.counts.update(grade_a=int(slick.assessment.grade == "A"), confirmed=int(confirmed))
        period.slick_km2 += slick.measures.area_m2 / 1e6
        nearest = slick.measures.platform
        platform = nearest.name if nearest and nearest.distance_m <= NEAR_PLATFORM_M else None
        named = pass_number, day, period.name, slick.id, label_key(slick.label)
        self._slicks.append(_Slick(*named, confirmed, platform, outline_points(slick.outline)))

    @cached_property
    def labels(self) -> dict[str, str]:
        """Each class by its key: slicks first, and background last."""
        return dict(
            sorted(
                self._spellings.items(),
                key=lambda c: (c[0] not in self._slick_classes, c[0] in self._background, c[0]),
            )
        )

    @cached_property
    def window(self) -> Window | None:
        """Around the cells that were observed or, with none, around all sea. None if there is no sea."""
        cells = CellCounts()
        for counts in (one for period in self.periods.values() for one in period.observed.values()):
            cells.add(counts.totals()[0])
        shown = cells.totals()[0] if cells.totals()[0].size else self._reached.totals()[0]
        return Window.around(self.grid, shown) if shown.size else None

    @cached_property
    def sites(self) -> list[Site]:
        """Those of most passes first."""
        passes = [one.pass_number for one in self._slicks]
        sites = recurring_sites([one.outline for one in self._slicks], passes)
        return sorted(sites, key=lambda site: -len({passes[index] for index in site.slicks}))

    def shares_seen(self, periods: Iterable[Period]) -> dict[str, float]:
        """Of the area's sea, in at least one pass of those periods. Empty without an area."""
        if not (coverage := self._coverage):
            return {}
        seen = reduce(or_, (period.seen for period in periods if period.seen), coverage.nothing)
        shares = {"area_seen": seen.analysed, "area_could_show_oil": seen.could_show_oil}
        return {name: round(coverage.share(points), 3) for name, points in shares.items()}

    def period_rows(self) -> list[Row]:
        return [
            {
                "period": period.name,
                **{name: period.counts[name] for name in COUNTS},
                "slick_km2": round(period.slick_km2, 2),
                **self.shares_seen([period]),
                **{f"frequency_{label}": period.frequency(key) for key, label in self.labels.items()},
            }
            for period in self.periods.values()
        ]

    def site_rows(self) -> list[Row]:
        rows: list[Row] = []
        for number, site in enumerate(self.sites, 1):
            slicks, by_period = (
                [self._slicks[index] for index in site.slicks],
                self.site_periods(site).values(),
            )
            rows.append(
                {
                    "site": number,
                    "lon": site.lon,
                    "lat": site.lat,
                    **{name: sum(counts[name] for counts in by_period) for name in ("passes", "observed")},
                    "slicks": len(slicks),
                    "confirmed": sum(slick.confirmed for slick in slicks),
                    "first": slicks[0].time,
                    "last": slicks[-1].time,
                    "nearest_platform": Counter(slick.platform for slick in slicks).most_common(1)[0][0],
                    "dates": " ".join({slick.pass_number: slick.time for slick in slicks}.values()),
                }
            )
        return rows

    def site_periods(self, site: Site) -> dict[str, dict[str, Any]]:
        """For each period: the passes that had a slick there, those that could have, and the slicks."""
        cell = self.grid.cells_at(np.array([site.lon]), np.array([site.lat]))
        slicks, by_period = [self._slicks[index] for index in site.slicks], {}
        for name, period in self.periods.items():
            own = [slick for slick in slicks if slick.period == name]
            passes = len({slick.pass_number for slick in own})
            by_period[name] = {
                "passes": passes,
                "observed": max(int(period.observed[slicks[0].label_key].at(cell)[0]), passes),
                "slicks": [
                    {"day": slick.time, "id": slick.id, "confirmed": slick.confirmed} for slick in own
                ],
            }
        return by_period

    @cached_property
    def _coverage(self) -> Coverage | None:
        return Coverage.of(self.area) if self.area else None

    def _period(self, day: date) -> Period:
        span = span_of(day, self.by)
        self.periods.setdefault(span.name, Period(span.name, span.start, span.end)).end = span.end
        if self.by in OVER_YEARS:
            self.periods = {n: self.periods[n] for n in names_over_years(self.by) if n in self.periods}
        return self.periods[span.name]
