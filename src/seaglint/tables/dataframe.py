"""A pandas DataFrame or GeoDataFrame, as the rows of text that a table on disk would give."""

import sys
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any, Protocol, TypeGuard

import numpy as np

from seaglint.tabular import TypedCell


class DataFrame(Protocol):
    """pandas' own, which is never imported for its name alone."""

    @property
    def columns(self) -> Any: ...


def is_frame(value: object) -> TypeGuard[DataFrame]:
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def flattened(frame: Any) -> Any:
    """With a named index as columns, and a GeoDataFrame's shapes as `geometry`, in WGS 84."""
    if getattr(frame, "active_geometry_name", None):
        shapes = frame.geometry.to_crs(4326) if frame.crs else frame.geometry
        frame = frame.drop(columns=shapes.name).assign(geometry=shapes)
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(named) if named else frame


def frame_rows(frame: Any, columns: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that holds anything, with the number that pandas shows beside it, or else its position."""
    for position, ((index, *values), missing) in enumerate(
        zip(frame.itertuples(name=None), frame.isna().to_numpy(), strict=True)
    ):
        cells = [_cell(None if absent else value) for value, absent in zip(values, missing, strict=True)]
        if any(cells):
            row: dict[str, str] = {name: cell for name, cell in zip(columns, cells, strict=True) if name}
            yield index if isinstance(index, int) else position, row


def _cell(value: object) -> TypedCell:
    cell = TypedCell(_text(value).strip())
    cell.value = value
    return cell


def _text(value: object) -> str:
    if isinstance(value, list | tuple | set | np.ndarray):
        return ";".join(map(_text, sorted(value) if isinstance(value, set) else value))
    if isinstance(value, date):
        return value.isoformat()
    # One missing value turns a column of whole numbers into floats.
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
