"""The rows of the review page's list."""

from collections.abc import Iterable, Mapping
from typing import Any

from seaglint.scanning.record import ScanRecord
from seaglint.scanning.verdicts.store import CONFIRMED

Row = dict[str, Any]
Properties = Iterable[Mapping[str, Any]]


def queue_rows(
    name: str, record: ScanRecord, slicks: Properties, lookalikes: Properties, unmatched: Properties
) -> list[Row]:
    """What was not assessed is listed among the slicks too, since it may be one."""

    def row(kind: str, own: Mapping[str, Any], grade: str = "") -> Row:
        return {
            "kind": kind,
            "scene": name,
            "time": record.time or "",
            "grade": grade,
            "id": own.get("tile_id") or own.get("slick_id") or "",
            "area_km2": own.get("area_km2") or 0,
            **{field: own.get(field) or "" for field in ("label", "review", "reviewed_label")},
        }

    rows = [row("slick", own, own.get("grade") or "") for own in slicks if own.get("slick_id")]
    rows.append(row("scene", {}) | {"slicks": len(rows) or (record.counts and record.counts.slicks)})
    for own in lookalikes:
        rows.append(row("lookalike", own))
        if own.get("assessed") is False and own.get("review") != CONFIRMED:
            rows.append(row("slick", own, "not assessed"))
    return rows + [row("unmatched", own) for own in unmatched]
