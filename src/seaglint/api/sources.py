"""`sources`: the ships and platforms that may have left each slick."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seaglint.archive.archive import FoundScans
from seaglint.archive.reviewed import ReviewedScan
from seaglint.attribution.ais.files import ais_files
from seaglint.attribution.drift import DriftFiles
from seaglint.attribution.run import Attribution, searches_in
from seaglint.detection.platforms import read_platforms
from seaglint.errors import SeaglintError, UsageError
from seaglint.exports.leads import lead_lines, source_rows
from seaglint.exports.refresh import open_scans, refresh
from seaglint.filesystem import PathLike
from seaglint.progress import log
from seaglint.reports.page import printable
from seaglint.tabular import Record, Tabular


@dataclass(frozen=True)
class Sources(Tabular):
    """As a table, it is the rows of sources.csv. They are read when asked for."""

    scans: Sequence[FoundScans] = field(repr=False)
    far_files: Sequence[Path]
    """The AIS files with no rows near any scene."""
    problems: Sequence[str]
    """Why a file or a scan could not be read, for each that could not."""

    def records(self) -> Iterator[Record]:
        for scan in self._reviewed():
            yield from source_rows(scan)

    def lines(self) -> Iterator[str]:
        """What the command prints."""
        for scan in self._reviewed():
            for slick in scan.standing_slicks:
                yield printable(slick.finding.id)
                yield from (f"  {printable(line)}" for line in lead_lines(scan, slick.finding.id))

    def _reviewed(self) -> Iterator[ReviewedScan]:
        return (archive.reviewed(name) for archive, names in self.scans for name in names)


def sources(
    maps: PathLike,
    ais: PathLike | Iterable[PathLike],
    *,
    platforms: Any = None,
    wind: PathLike | None = None,
    currents: PathLike | None = None,
) -> Sources:
    """Rank the vessels, platforms and unidentified radar targets that may have left each slick.

    The leads are stored with the scans, and are written to sources.csv and tracks.geojson.

    Args:
        maps: The output of `scan` or `monitor`. The scenes themselves are not needed.
        ais: AIS as CSV or NMEA files, compressed or not, or folders of them.
        platforms: A vector file, a table or a GeoDataFrame of platforms.
        wind: A netCDF file of the wind at 10 m, such as ERA5's.
        currents: A netCDF file of the surface current, as `uo` and `vo`.

    Returns:
        A table with one row for each lead. Its `far_files` are the files with no rows near any scene, and
        `problems` says what could not be read.

    Example:
        seaglint.sources("maps/", "ais/", wind="era5.nc").to_pandas()
    """
    if not (files := ais_files([ais] if isinstance(ais, str | os.PathLike) else ais)):
        raise UsageError(
            "--ais: no AIS file was given or found. Give CSV or NMEA files, or a folder of them."
        )
    listed = None if platforms is None else read_platforms(platforms)
    drift = DriftFiles.open(wind, currents)
    found, problems = open_scans([Path(maps)])
    scans, far = [], set(files)
    for archive, names in found:
        if not archive.writable:
            raise SeaglintError(
                f"{archive.maps} is no folder of maps that can be written to. Check its permissions."
            )
        scans.append(FoundScans(archive, sorted({one.name for one in archive.listed} & set(names))))
        run, searches = Attribution(archive, listed, drift), searches_in(*scans[-1])
        far &= set(run.read(searches, files)[1])
        if len(run.problems) == len(files):
            raise SeaglintError(run.problems[files[0]])
        list(run.store(searches, files))
        problems += [*run.problems.values(), *refresh(archive)]
    far_files = [file for file in files if file in far]
    for file in far_files:
        log.warning(
            "%s has no rows near any scene. Check its dates and its area, and that its times are UTC.", file
        )
    for problem in (problems := list(dict.fromkeys(problems))):
        log.warning("%s", problem)
    return Sources(scans, far_files, problems)
