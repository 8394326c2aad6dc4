"""The drift that `--wind` and `--currents` lead one to expect. The fit may still depart from it."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Self

import numpy as np

from seaglint.attribution.slick_line import Places
from seaglint.detection.wind.currents import CurrentFile
from seaglint.detection.wind.netcdf import WindFile
from seaglint.errors import SeaglintError
from seaglint.filesystem import PathLike
from seaglint.findings.leads import LOOK_BACK_H

WINDAGE = 0.03
"""Oil drifts at this share of the wind at 10 m."""
SPREADS = {"wind": 0.85, "currents": 0.7}
"""The share of the drift's deviation that is left when each is known."""
AGES_S = np.arange(LOOK_BACK_H + 1) * 3600.0


@dataclass(frozen=True)
class ExpectedDrift:
    velocities_ms: Places = field(default_factory=lambda: np.zeros(len(AGES_S), complex))
    """At each whole hour before the scene."""
    spread: float = 1

    def after(self, ages_s: Any) -> Any:
        """How far oil of those ages has moved."""
        hourly = (self.velocities_ms[1:] + self.velocities_ms[:-1]) / 2 * 3600
        return np.interp(ages_s, AGES_S, np.append(0, hourly.cumsum()))


@dataclass
class DriftFiles:
    wind: WindFile | None = None
    currents: CurrentFile | None = None
    problems: dict[str, str] = field(default_factory=dict)
    """For each file, the first reason for which a slick went without it."""

    @classmethod
    def open(cls, wind: PathLike | None, currents: PathLike | None) -> Self:
        return cls(
            None if wind is None else WindFile.open(wind),
            None if currents is None else CurrentFile.open(currents),
        )

    def at(self, lon: float, lat: float, scene_s: float) -> ExpectedDrift:
        moments = np.datetime64(datetime.fromtimestamp(scene_s, UTC).replace(tzinfo=None)) - AGES_S.astype(
            "m8[s]"
        )
        velocities, spread = ExpectedDrift().velocities_ms, 1.0
        for name, file, share in ("wind", self.wind, WINDAGE), ("currents", self.currents, 1):
            try:
                if file:
                    velocities, spread = (
                        velocities + share * file.vectors_ms(lon, lat, moments),
                        spread * SPREADS[name],
                    )
            except SeaglintError as error:
                self.problems.setdefault(name, str(error))
        return ExpectedDrift(velocities, spread)
