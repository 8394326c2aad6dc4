"""What a model says about one chip."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

UNKNOWN = "unknown"
Cell = str | float | int | bool | None


@dataclass(frozen=True)
class Prediction:
    """One input's answer. With a `problem`, `label` is empty and the figures are None."""

    path: str
    label: str = ""
    best_class: str = ""
    confidence: float | None = None
    score: float | None = None
    typicality: float | None = None
    units: str = ""
    problem: str = ""
    probabilities: Mapping[str, float] = field(default_factory=dict)
    lon: float | None = None
    lat: float | None = None
    extra: Mapping[str, str] = field(default_factory=dict)
    """The other columns of the input's row, where it came from a table."""
    alert: bool | None = None
    """Whether the chip may show the watched class, whatever its label."""
    passes: int = 0
    """How many views, times members, the answer is the mean of."""

    def row(self, classes: Sequence[str], watching: bool = False) -> dict[str, Cell]:
        """The prediction columns, in order. An input column whose name is taken gets `input_` before it."""
        row: dict[str, Cell] = {
            "path": self.path,
            "label": self.label,
            **({"alert": self.alert} if watching else {}),
            "best_class": self.best_class,
            "confidence": self.confidence,
            "score": self.score,
            "typicality": self.typicality,
            "units": self.units,
            "problem": self.problem,
            **{f"p_{name}": self.probabilities.get(name) for name in classes},
            "lon": self.lon,
            "lat": self.lat,
        }
        for name, value in self.extra.items():
            while name in row:
                name = f"input_{name}"
            row[name] = value
        return row
