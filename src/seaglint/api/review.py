"""`review`: give verdicts on a folder of maps, or name the clusters of `discover`."""

from collections.abc import Mapping
from pathlib import Path

from seaglint.filesystem import PathLike
from seaglint.reviewing.session import ReviewResult, review_folder


def review(
    folder: PathLike,
    set: Mapping[str, str] | None = None,
    *,
    note: str | None = None,
    reviewer: str | None = None,
    port: int = 0,
    browser: bool = True,
) -> ReviewResult:
    """Serve the review page on this machine until interrupted, or store verdicts without it.

    Args:
        folder: The output of `scan`, `monitor` or `discover`.
        set: Verdicts to store, with no server. A slick's id takes "confirmed", "lookalike",
            "lookalike:CLASS", "unsure" or "unreviewed", or "accept:MMSI", "reject:MMSI" or "undecided:MMSI"
            for a lead. A tile's id takes a class, and a cluster's number a name. An empty mapping only
            imports edits from a spreadsheet or a GIS.
        note: A note to add to each of those verdicts.
        reviewer: Who signs. The default is your login.
        port: The server's port on 127.0.0.1. With 0, a free one is taken.
        browser: Whether to open the page in a browser.

    Returns:
        A table of the folder's slicks, or of the rows of clusters.csv, as they then stand.

    Example:
        seaglint.review("maps/", {"SLICK_ID": "confirmed"}, note="By overflight").to_geopandas()
    """
    return review_folder(Path(folder), set, note, reviewer, port, browser)
