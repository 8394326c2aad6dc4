"""The summary's page: a map for each period and class, counts over time, and where slicks recur."""

import base64
import math
import zlib
from collections.abc import Sequence

import numpy as np

from seaglint.reports.page import picture, render
from seaglint.scenes import coastline
from seaglint.summaries.grid import Window
from seaglint.summaries.occurrence import COUNTS, Occurrence, Period, Row
from seaglint.summaries.passes import Passes
from seaglint.summaries.periods import OVER_YEARS, names_over_years
from seaglint.summaries.recurrence import FEWEST_PASSES

_LAND_PX, _LAND_COLOUR = 1400, (214, 208, 194, 255)
_LISTED = 50
FIRM_PASSES = 5
"""A cell that fewer passes observed is drawn pale."""


def summary_page(occurrence: Occurrence, window: Window, archive: Passes, problems: Sequence[str]) -> str:
    periods, sites = occurrence.period_rows(), occurrence.site_rows()
    west, south, east, north = window.bounds
    aspect = max(math.cos(math.radians((south + north) / 2)), 0.01)
    margin = max((east - west) * aspect, north - south) * 0.7
    around = min(margin / aspect, (360 - (east - west)) / 2)
    land_bounds = west - around, max(south - margin, -90), east + around, min(north + margin, 90)
    left_out: dict[str, Sequence[object]] = {
        "undated": archive.undated,
        "not_outlined": occurrence.not_outlined,
        "problems": problems,
    }
    return render(
        "summary/page.html",
        by=occurrence.by,
        over_years=occurrence.by in OVER_YEARS,
        area=occurrence.area,
        seen=occurrence.shares_seen(occurrence.periods.values()),
        only_confirmed=occurrence.only_confirmed,
        degrees=window.grid.degrees,
        labels=list(occurrence.labels.values()),
        periods=periods,
        timeline=_timeline(occurrence, periods),
        totals={name: sum(period.counts[name] for period in occurrence.periods.values()) for name in COUNTS},
        sites=sites,
        fewest_passes=FEWEST_PASSES,
        listed=_LISTED,
        firm_passes=FIRM_PASSES,
        left_out={
            name: [str(one).replace(archive.root, "") for one in listed] for name, listed in left_out.items()
        },
        data={
            "bounds": window.bounds,
            "degrees": window.grid.degrees,
            "columns": len(window.columns),
            "aspect": aspect,
            "land": {"picture": _land(*land_bounds, aspect), "bounds": land_bounds},
            "periods": list(occurrence.periods),
            "layers": [
                [_layer(one, key, window) for one in occurrence.periods.values()] for key in occurrence.labels
            ],
            "counts": [
                {name: period.counts[name] for name in COUNTS} for period in occurrence.periods.values()
            ],
            "sites": [
                row | {"periods": list(occurrence.site_periods(site).values())}
                for row, site in zip(sites[:_LISTED], occurrence.sites, strict=False)
            ],
            "site_count": len(sites),
            "firm_passes": FIRM_PASSES,
        },
    )


def _layer(period: Period, key: str, window: Window) -> str:
    """Deflated 32-bit integers: the steps from cell to cell, then `observed`, then `present`."""
    cells, observed = period.observed[key].totals()
    rows, columns = window.index(cells)
    steps = np.diff(rows * len(window.columns) + columns, prepend=0)
    numbers = np.concatenate([steps, observed, period.present[key].at(cells)]).astype("<i4")
    return base64.b64encode(zlib.compress(numbers.tobytes())).decode()


def _timeline(occurrence: Occurrence, rows: Sequence[Row]) -> list[Row]:
    """With the periods between, in which nothing was scanned."""
    named = {row["period"]: row for row in rows}
    if occurrence.by == "all":
        return list(rows)
    names: Sequence[str] = names_over_years(occurrence.by)
    if occurrence.by not in OVER_YEARS:
        first, last = (np.datetime64(str(rows[index]["period"])) for index in (0, -1))
        names = np.arange(first, last + 1).astype(str).tolist()
    return [named.get(name, {"period": name, "passes": 0}) for name in names]


def _land(west: float, south: float, east: float, north: float, aspect: float) -> str:
    sides = np.array([(east - west) * aspect, north - south])
    width, height = np.ceil(sides * _LAND_PX / sides.max()).astype(int)
    lon = (west + (np.arange(width) + 0.5) * (east - west) / width + 180) % 360 - 180
    lat = north - (np.arange(height) + 0.5) * (north - south) / height
    land = np.concatenate(
        [coastline.is_land(*np.meshgrid(lon, strip)) for strip in np.array_split(lat, 8) if strip.size]
    )
    return picture(land[..., None] * np.array(_LAND_COLOUR, np.uint8))
