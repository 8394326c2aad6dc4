"""The page of `discover`: a sheet of pictures for each cluster."""

import html
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from seaglint.reports.page import picture, render

PICTURE_PX = 128
MAX_PICTURES = 1500
FEWEST_ON_A_SHEET = 6
_FIGURE = re.compile(
    r'<figure id="chip-(\d+)"(?: title="([^"]*)")?>.*?<img src="(data:image/[^"]*)".*?([^>]*)</figcaption>',
    re.DOTALL,
)


def clusters_page(
    chips: Sequence[tuple[str, int]], grey: Callable[[int], NDArray[np.uint8]], **context: object
) -> str:
    """`chips` are the table's paths and clusters, and `grey` gives the picture of the one at an index."""
    members: dict[int, list[int]] = {}
    for index, (_, cluster) in enumerate(chips):
        members.setdefault(cluster, []).append(index)
    most = _sheet_size([len(own) for own in members.values()])
    sheets = [
        {
            "number": number,
            "size": len(own),
            # Evenly from the centre to the edge, so that the sheet shows how mixed the cluster is.
            "shown": [
                (own[i], chips[own[i]][0], PurePath(chips[own[i]][0]).name, picture(grey(own[i])))
                for i in np.linspace(0, len(own) - 1, min(most, len(own))).round().astype(int)
            ],
        }
        for number, own in members.items()
    ]
    return render("clusters.html", sheets=sheets, unknown=len(chips), **context)


def pictures_in(page: str, paths: Sequence[str]) -> dict[str, str]:
    """The page's pictures of the table's `paths`. A page of 0.2.0 gives only a chip's row and file name."""
    names = [PurePath(path).name for path in paths]
    counts, by_name, found = Counter(names), dict(zip(names, paths, strict=True)), {}
    for row, path, source, caption in _FIGURE.findall(page):
        name, index = html.unescape(caption).strip(), int(row)
        in_its_row = paths[index] if names[index : index + 1] == [name] else ""
        found[html.unescape(path) or (by_name[name] if counts[name] == 1 else in_its_row)] = source
    return found


def _sheet_size(sizes: Sequence[int]) -> int:
    """The most pictures that a sheet may have. Small clusters are shown whole."""
    fitting = (n for n in range(MAX_PICTURES, 0, -1) if np.minimum(sizes, n).sum() <= MAX_PICTURES)
    return max(next(fitting, 0), FEWEST_ON_A_SHEET)
