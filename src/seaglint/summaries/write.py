"""Write an archive's summary: occurrence.nc, its tables and its page."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import IO, Any

import shapely

from seaglint.archive.folder import REPORT, SLICK_TABLE, SLICKS
from seaglint.errors import SeaglintError
from seaglint.exports.fields import Fields, slick_fields
from seaglint.exports.geojson import feature_line, read_features, write_lines
from seaglint.progress import log, track
from seaglint.summaries.joining import PassSlick
from seaglint.summaries.netcdf import write_occurrence
from seaglint.summaries.occurrence import Occurrence
from seaglint.summaries.page import summary_page
from seaglint.summaries.passes import Passes
from seaglint.tables.write import save_table
from seaglint.tabular import Record, Rows, Tabular

OCCURRENCE, PERIODS, RECURRING = "occurrence.nc", "periods.csv", "recurring.csv"
FILES = (SLICKS, SLICK_TABLE, PERIODS, RECURRING, REPORT, OCCURRENCE)
_SLICK_COLUMNS = (
    *("slick_id", "scene", "time", "period", "site", "lon", "lat", "area_km2", "length_km", "bearing_deg"),
    *("damping_db", "label", "confidence", "typicality", "grade", "wind_ms", "wind_source"),
    *("nearest_target_km", "nearest_platform_km", "nearest_platform", "origin"),
    *("review", "reviewer", "reviewed_at", "note"),
)
_SITE_COLUMNS = (
    *("site", "lon", "lat", "passes", "observed", "slicks", "confirmed"),
    *("first", "last", "nearest_platform", "dates"),
)


@dataclass(frozen=True)
class Summary(Tabular):
    """As a table, it is the slicks: all but those dismissed as look-alikes."""

    folder: Path
    periods: Rows = field(repr=False)
    """The counts and mean frequencies of each period."""
    recurring: Rows = field(repr=False)
    """The places where slicks recur."""
    undated: Sequence[Path]
    """The scans that were left out because their time is not known."""
    problems: Sequence[str]
    """Why a scan could not be read, for each that could not."""
    area_seen: float | None = None
    """The share of the area's sea that was seen at least once, if an area was given."""

    def records(self) -> Iterable[Record]:
        return read_features(self.folder / SLICKS).records()

    def to_xarray(self) -> Any:
        """occurrence.nc: `observed`, `present` and `frequency`, over (time, label, lat, lon)."""
        import xarray

        return xarray.load_dataset(self.folder / OCCURRENCE)


def write_summary(folder: Path, archive: Passes, occurrence: Occurrence, limits: str) -> Summary:
    """`limits` says in words which area and dates were asked for."""
    # Outlines wait on disk until their sites are known.
    with tempfile.TemporaryFile("w+", encoding="utf-8", dir=folder) as spool:
        for number, scenes in enumerate(track(archive.passes, "Passes", len(archive.passes))):
            occurrence.add(number, scenes, partial(_spool, spool))
        problems = list(dict.fromkeys([*archive.problems, *occurrence.problems]))
        for problem in problems:
            log.warning("%s", problem)
        if (window := occurrence.window) is None:
            raise SeaglintError(
                f"No scan has both a time and sea{limits}, so nothing can be counted."
                + "".join(
                    f" {one} has no time: scan it with --time and --overwrite." for one in archive.undated[:1]
                )
            )
        write_lines(folder / SLICKS, starmap(feature_line, _slicks(spool, occurrence)))
        save_table(folder / SLICK_TABLE, _SLICK_COLUMNS, (row for _, row in _slicks(spool, occurrence)))
    if occurrence.not_outlined:
        log.warning(
            "Scans with no outlined slicks, which do not count for slicks: %d.", len(occurrence.not_outlined)
        )
    if not any(
        period.frequency(key) is not None
        for period in occurrence.periods.values()
        for key in occurrence.labels
    ):
        log.warning(
            "No pass saw most of a cell's sea, so the maps are empty. If the scenes are small, lower --grid."
        )
    periods, sites = Rows(occurrence.period_rows()), Rows(occurrence.site_rows())
    save_table(folder / PERIODS, list(periods[0]), periods)
    save_table(folder / RECURRING, _SITE_COLUMNS, sites)
    write_occurrence(folder / OCCURRENCE, occurrence, window)
    page = summary_page(occurrence, window, archive, problems)
    (folder / REPORT).write_text(page, "utf-8", "backslashreplace")
    seen = occurrence.shares_seen(occurrence.periods.values()).get("area_seen")
    return Summary(folder, periods, sites, archive.undated, problems, seen)


def _spool(spool: IO[str], slick: PassSlick, period: str) -> None:
    fields = slick_fields(slick, slick.scene, slick.time) | {"period": period}
    print(shapely.to_geojson(slick.finding.outline), json.dumps(fields), sep="\t", file=spool)


def _slicks(spool: IO[str], occurrence: Occurrence) -> Iterator[tuple[str, Fields]]:
    """Each outline as GeoJSON, with its fields."""
    site_of = {slick: number for number, site in enumerate(occurrence.sites, 1) for slick in site.slicks}
    spool.seek(0)
    for index, (outline, fields) in enumerate(line.split("\t") for line in spool):
        yield outline, json.loads(fields) | {"site": site_of.get(index)}
