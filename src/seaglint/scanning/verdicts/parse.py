"""What a verdict may say, however it was spelled on a page, in a script or in a GIS."""

from dataclasses import dataclass
from typing import Any, Self

from seaglint.chips.class_names import label_key, match_label, split_labels
from seaglint.errors import UsageError
from seaglint.maps.geojson import Feature
from seaglint.results import UNKNOWN
from seaglint.scanning.record import ScanRecord
from seaglint.scanning.verdicts.store import CONFIRMED, LOOKALIKE, UNSURE

MAX_NOTE, MAX_LABEL = 2000, 100
_REVIEWS = {
    **dict.fromkeys((CONFIRMED, "confirm"), CONFIRMED),
    **dict.fromkeys((LOOKALIKE, "look_alike", "dismissed", "dismiss"), LOOKALIKE),
    **dict.fromkeys(("", "unreviewed"), ""),
    UNSURE: UNSURE,
}


def id_of(feature: Feature) -> str:
    return str(feature["properties"].get("tile_id") or feature["properties"].get("slick_id") or "")


def is_tile(feature: Feature) -> bool:
    return "tile_id" in feature["properties"]


def parse_review(text: str) -> str | None:
    """The verdict that `text` spells, if it spells one."""
    return _REVIEWS.get(label_key(text))


def as_text(value: Any) -> str:
    return "" if value is None else str(value).strip().encode(errors="backslashreplace").decode()


@dataclass(frozen=True)
class ReviewLabels:
    classes: tuple[str, ...]
    """The model's, and then those that analysts have typed."""
    slick_classes: tuple[str, ...]
    """What a slick may be confirmed as. The first is what a drawn or promoted one is."""

    @classmethod
    def of(cls, record: ScanRecord, typed: list[str]) -> Self:
        classes, watched = record.model.classes, split_labels(record.settings.watch or "")
        dark = tuple(filter(None, [match_label("oil", classes), *watched])) or ("oil",)
        return cls(tuple(dict.fromkeys([*classes, UNKNOWN, *dark, *filter(None, typed)])), dark)

    def resolve(self, feature: Feature, review: str, label: str) -> tuple[str, str]:
        """The `review` and `reviewed_label` to store. A class alone confirms a slick or dismisses it."""
        label = match_label(label, self.classes) or " ".join(label.split())
        if is_tile(feature):
            return "", label or (feature["properties"]["label"] if review == CONFIRMED else "")
        if (spelled := parse_review(label)) is not None and label not in self.classes:
            review, label = review or spelled, ""
        own = feature["properties"].get("label")
        own = own if own in self.slick_classes else self.slick_classes[0]
        review = review or (CONFIRMED if label == own else LOOKALIKE if label else "")
        if label and review != UNSURE and (review == CONFIRMED) != (label == own):
            raise UsageError(
                f"{id_of(feature)} cannot be both {review} and {label}. Confirm it with no class, or "
                f"dismiss it as a class other than {own}."
            )
        return review, {CONFIRMED: own, LOOKALIKE: label}.get(review, "")
