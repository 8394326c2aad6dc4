"""What can change between one use of a model and the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from seaglint.errors import UsageError

MISS_RATE = 0.05


@dataclass(frozen=True)
class PredictOptions:
    """What can change between one use of a model and the next.

    Attributes:
        false_unknown_rate: The share of known chips that may be called unknown: 0.01 is 1%. The default is
            the model's own.
        views: How many turned or cropped copies of a chip are averaged. The default is the model's own.
        device: Where to compute: "auto", "cpu", "cuda", "cuda:N" or "torch-cpu".
        watch: The class or classes to raise alerts for.
        miss_rate: The share of a watched class that its alert may miss.
        all_views: Whether to run every view and member on every chip, instead of stopping early.
        training_chips: The folders or tables that the model was trained on, so that pages can show its
            nearest chips.
    """

    false_unknown_rate: float | None = None
    views: int | None = None
    device: str = "auto"
    watch: str | Sequence[str] | None = None
    miss_rate: float = MISS_RATE
    all_views: bool = False
    training_chips: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "watch", (self.watch,) if isinstance(self.watch, str) else tuple(self.watch or ())
        )
        given = (
            [self.training_chips] if isinstance(self.training_chips, str | PathLike) else self.training_chips
        )
        if isinstance(given, list | tuple):
            if missing := [path for path in given if not Path(path).exists()]:
                raise UsageError(f"--training-chips {missing[0]}: no such folder or table. Check the path.")
            # A cluster's workers have another working folder.
            object.__setattr__(self, "training_chips", tuple(Path(path).absolute() for path in given))
        if self.false_unknown_rate is not None and not 0 <= self.false_unknown_rate < 1:
            raise UsageError(
                f"--false-unknown-rate is {self.false_unknown_rate}. Give a fraction from 0 to below 1: "
                "0.01 is 1%."
            )
        if not 0 < self.miss_rate < 1:
            raise UsageError(f"--miss-rate is {self.miss_rate}. Give a fraction between 0 and 1: 0.05 is 5%.")
        if self.views is not None and self.views < 1:
            raise UsageError(f"--views is {self.views}. Give 1 or more.")
