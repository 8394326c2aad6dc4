"""A slick as the scorers see it. Places are complex numbers: metres east and north on a plane."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from seaglint.findings.geometry import LonLat, TangentPlane
from seaglint.findings.slick import Measures

Places = NDArray[np.complex128]
POINTS, MODES = 25, 8
SHARES = np.linspace(0, 1, POINTS)
SINES = np.sin(np.pi * SHARES[:, None] * np.arange(1, MODES + 1)) * 2 / (POINTS - 1)
"""Turns offsets along a line into the amplitudes of bends that are one, two and more half-waves long."""


@dataclass(frozen=True)
class SlickLine:
    points: Places
    """Evenly spaced along its centre line."""
    length_m: float
    width_m: float
    taper: float
    """The logarithm of how much wider its last half is than its first. Oil spreads as it ages."""

    @classmethod
    def of(cls, measures: Measures, plane: TangentPlane) -> Self:
        line = placed(plane, measures.centre_line or [(measures.lon, measures.lat)])
        reached = np.append(0, np.abs(np.diff(line)).cumsum())
        length_m = max(float(reached[-1]), 100)
        points: Any = np.interp(SHARES * reached[-1], reached, line)
        return cls(
            points,
            length_m,
            measures.area_m2 / length_m,
            _taper(points, *plane.flattened([measures.outline])),
        )

    @cached_property
    def directions(self) -> Places:
        """Unit steps along it."""
        return np.asarray(np.exp(1j * np.angle(np.gradient(self.points))))

    @cached_property
    def bends_m(self) -> NDArray[np.float64]:
        """Those by which it departs from a straight line."""
        return self.bends_from(self.points[0] + SHARES * (self.points[-1] - self.points[0]))

    def bends_from(self, curves: Places) -> NDArray[np.float64]:
        """Those by which it departs sideways from curves that share its ends."""
        return np.asarray(((self.points - curves) / self.directions).imag @ SINES)


def _taper(points: Places, outline: Any) -> float:
    """From cuts across the line, leaving out those in its gaps."""
    middles, steps = (points[1:] + points[:-1]) / 2, np.diff(points)
    reach = 3j * outline.area / max(np.abs(steps).sum(), 1) * np.exp(1j * np.angle(steps))
    ends = np.column_stack([middles - reach, middles + reach])
    widths = shapely.length(shapely.intersection(shapely.linestrings(ends.real, ends.imag), outline))
    first, last = (half[half > 0] for half in np.array_split(widths, 2))
    return float(np.log(np.median(last) / np.median(first))) if min(len(first), len(last)) > 2 else 0.0


def placed(plane: TangentPlane, lonlat: ArrayLike) -> Places:
    return np.asarray(plane.project(np.reshape(lonlat, (-1, 2))) @ np.array([1, 1j]))


def on_earth(plane: TangentPlane, places: ArrayLike) -> tuple[LonLat, ...]:
    flat = np.atleast_1d(places)
    lon, lat = np.round(plane.lonlat(np.column_stack([flat.real, flat.imag])), 5).tolist()
    return tuple(zip(lon, lat, strict=True))
