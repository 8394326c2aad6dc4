"""What a netCDF file and an xarray object have in common: variables along named dimensions."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Steps = range | NDArray[np.intp]
Selection = Mapping[Hashable, int | slice | NDArray[np.intp]]
SPARSE = 8
"""Steps that lie this far apart are read one by one."""


@dataclass(frozen=True, eq=False)
class Variable:
    """Nothing is read before `values`."""

    name: str
    steps: Mapping[Hashable, int | Steps]
    """What is selected along each of the source's dimensions. A single step leaves no dimension."""
    dtype: np.dtype[Any]
    attrs: Mapping[Hashable, Any]
    read: Callable[[tuple[int | slice, ...]], Any]
    is_coordinate: bool = False
    chunks: Mapping[Hashable, int] = field(default_factory=dict)

    @property
    def sizes(self) -> dict[Hashable, int]:
        return {dim: len(steps) for dim, steps in self.steps.items() if not isinstance(steps, int)}

    @property
    def dims(self) -> tuple[Hashable, ...]:
        return tuple(self.sizes)

    @property
    def size(self) -> int:
        return prod(self.sizes.values())

    def select(self, at: Selection) -> Self:
        """Dimensions that it lacks are passed over."""
        chosen = {dim: _select(self.steps[dim], at[dim]) for dim in self.dims if dim in at}
        return replace(self, steps={**self.steps, **chosen})

    def values(self, *dims: Hashable) -> NDArray[Any]:
        """With `dims` last, in that order. One that it lacks has a length of 1."""
        own = [*self.dims, *(dim for dim in dims if dim not in self.dims)]
        values = self._read()[(..., *[np.newaxis] * (len(own) - len(self.dims)))]
        return np.moveaxis(values, [own.index(dim) for dim in dims], range(-len(dims), 0))

    def _read(self) -> NDArray[Any]:
        if not self.size:
            return np.empty(tuple(self.sizes.values()), self.dtype)
        box = {dim: steps if isinstance(steps, int) else _span(steps) for dim, steps in self.steps.items()}
        if len(dims := self.dims) > 1 and np.ptp(self.steps[dims[0]]) > SPARSE * self.sizes[dims[0]]:
            return np.stack([self.select({dims[0]: step})._read() for step in range(self.sizes[dims[0]])])
        values = np.asarray(self.read(tuple(box.values())))
        for axis, steps in enumerate(self.steps[dim] for dim in dims):
            if not (isinstance(steps, range) and steps.step == 1):
                values = values.take(np.subtract(steps, np.min(steps)), axis)
        return values


@dataclass(frozen=True)
class Dataset:
    variables: Mapping[str, Variable]
    attrs: Mapping[Hashable, Any]

    @property
    def data(self) -> list[Variable]:
        return [one for one in self.variables.values() if not one.is_coordinate]

    def select(self, at: Selection) -> Self:
        return replace(self, variables={name: one.select(at) for name, one in self.variables.items()})


def _select(steps: Any, at: int | slice | NDArray[np.intp]) -> int | Steps:
    chosen = np.asarray(steps)[at] if isinstance(at, np.ndarray) else steps[at]
    return int(chosen) if isinstance(chosen, np.integer) else chosen


def _span(steps: Steps) -> slice:
    ends = (steps[0], steps[-1]) if isinstance(steps, range) else (steps.min(), steps.max())
    return slice(int(min(ends)), int(max(ends)) + 1)
