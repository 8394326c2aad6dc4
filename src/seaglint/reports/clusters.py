"""The page of `discover`: a sheet of pictures for each cluster, and a box for its name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seaglint.reports.page import picture, render

PICTURE_PX = 128
MAX_PICTURES = 1500
FEWEST_ON_A_SHEET = 6


@dataclass(frozen=True)
class Entry:
    """One unknown chip. Cluster 0 is no cluster."""

    name: str
    cluster: int
    before: str
    after: str
    """The chip's line of the table, before and after its label."""


def clusters_page(
    entries: Sequence[Entry], grey: Callable[[int], NDArray[np.uint8]], **context: object
) -> str:
    """`grey` gives the picture of the entry at a place. `context` is the rest of what clusters.html names."""
    places: dict[int, list[int]] = {}
    for place, entry in enumerate(entries):
        places.setdefault(entry.cluster, []).append(place)
    most = _sheet_size([len(own) for own in places.values()])
    sheets = [
        {
            "number": number,
            "size": len(own),
            # Evenly from the centre to the edge, so that the sheet shows how mixed the cluster is.
            "shown": [
                (own[i], entries[own[i]].name, picture(grey(own[i])))
                for i in np.linspace(0, len(own) - 1, min(most, len(own))).round().astype(int)
            ],
        }
        for number, own in places.items()
    ]
    lines = [(entry.cluster, entry.before, entry.after) for entry in entries]
    return render("clusters.html", sheets=sheets, lines=lines, **context)


def _sheet_size(sizes: Sequence[int]) -> int:
    """The most pictures that a sheet may have. Small clusters are shown whole."""
    fitting = (n for n in range(MAX_PICTURES, 0, -1) if np.minimum(sizes, n).sum() <= MAX_PICTURES)
    return max(next(fitting, 0), FEWEST_ON_A_SHEET)
