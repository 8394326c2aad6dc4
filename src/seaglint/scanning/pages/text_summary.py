"""A scene's result in a few lines of text: its slicks, and where nothing is ruled out."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from seaglint.results import UNKNOWN
from seaglint.scanning.folder import REPORT
from seaglint.scanning.record import Areas
from seaglint.scanning.scene_result import SceneResult
from seaglint.scanning.verdicts.store import LOOKALIKE

LISTED_SLICKS = 10


def text_summary(result: SceneResult) -> str:
    record = result.record
    if record.status != "done" or not (record.counts and record.area_km2):
        return f"{result.name}: {result.status}"
    counts, found = record.counts, [slick["properties"] for slick in result.slicks]
    slicks = [slick for slick in found if slick["review"] != LOOKALIKE]
    grades = ", ".join(f"{n} of grade {grade}" for grade, n in Counter(s["grade"] for s in slicks).items())
    headline = f"{_many(len(slicks), 'slick')} ({grades})" if slicks else "no slick found"
    lines = [f"{result.name}: {'slicks were not outlined' if counts.slicks is None else headline}"]
    lines += map(_slick, slicks[:LISTED_SLICKS])
    if len(slicks) > LISTED_SLICKS:
        lines.append(f"and {len(slicks) - LISTED_SLICKS} more")
    if len(found) > len(slicks):
        lines.append(f"Dismissed in review: {len(found) - len(slicks)}.")
    if counts.not_assessed:
        lines.append(f"Not assessed: {_many(counts.not_assessed, 'dark feature')} in unfamiliar sea.")
    tiles = [tile["properties"] for tile in result.tiles]
    doubted = Counter(t["label"] for t in tiles if t.get("label_note") and t["label"] == t["best_class"])
    lines += (f"Like {label}, but with no outline: {_many(n, 'tile')}." for label, n in doubted.items())
    shown = {*(slick["label"] for slick in slicks), *doubted, UNKNOWN, *record.model.background}
    others = Counter(one["properties"]["label"] for one in result.features)
    if named := ", ".join(f"{n} {label}" for label, n in others.items() if label not in shown):
        lines.append(f"Other findings: {named}.")
    if watched := record.settings.watch:
        lines.append(f"Findings with an alert for {watched.replace(';', ' or ')}: {counts.alert_features}.")
    lines.append("; ".join(_coverage(record.area_km2, counts.unknown_share)) + ".")
    return "\n  ".join(lines) + (f"\n{result.folder / REPORT}" if result.folder else "")


def _slick(slick: Mapping[str, Any]) -> str:
    wind = "" if slick["wind_ms"] is None else f", wind {slick['wind_ms']:.0f} m/s"
    lat, lon = slick["lat"], slick["lon"]
    return (
        f"{slick['grade']}  {slick['label']}, {slick['area_km2']:,.2f} km², "
        f"{slick['length_km']:,.1f} km long, "
        f"at {abs(lat):.3f}°{'NS'[lat < 0]} {abs(lon):.3f}°{'EW'[lon < 0]}{wind}"
        + (f" ({slick['review']})" if slick["review"] else "")
    )


def _coverage(areas: Areas, unknown_share: float | None) -> Iterator[str]:
    yield f"{areas.judged:,.0f} of {areas.sea:,.0f} km² of sea analysed"
    if unknown := (unknown_share or 0) * areas.judged if areas.unknown is None else areas.unknown:
        yield f"{unknown:,.0f} km² of that is unknown, and not cleared"
    if areas.too_dark is None:
        yield "sea too dark to show oil: not known"
    elif areas.too_dark:
        yield f"{areas.too_dark:,.0f} km² too dark"
    if areas.too_calm is None or areas.too_rough is None:
        yield "wind not known"
    else:
        yield f"{areas.too_calm:,.0f} km² too calm and {areas.too_rough:,.0f} km² too rough to show oil"


def _many(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
