"""`monitor`: scan each new pass over an area, and send a message for each slick."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seaglint.archive.archive import Archive
from seaglint.catalogues.catalogue import Catalogue, CatalogueOptions
from seaglint.errors import UsageError
from seaglint.filesystem import PathLike
from seaglint.model.options import PredictOptions
from seaglint.model.store.folder import as_model
from seaglint.monitoring.destinations import read_destinations
from seaglint.monitoring.inbox import Inbox
from seaglint.monitoring.rounds import Monitor, Round, rounds
from seaglint.options import flatten_groups
from seaglint.readers.time_range import TimeRange, When, read_duration
from seaglint.scanning.options import ScanOptions
from seaglint.scanning.scanner import Scanner
from seaglint.scanning.scene_folders import check_out
from seaglint.scenes.options import SceneOptions

if TYPE_CHECKING:
    from seaglint.model.model import Model
    from seaglint.monitoring.leads import LeadFinder


@flatten_groups("bbox")
def monitor(
    out: PathLike,
    *,
    model: "Model | PathLike | None" = None,
    start: When | None = None,
    source: CatalogueOptions,
    inbox: PathLike | None = None,
    every: str | timedelta = "15m",
    once: bool = False,
    notify: PathLike | Iterable[PathLike] | None = None,
    min_grade: str = "B",
    daily: bool = True,
    tile_km: float | None = None,
    wind: PathLike | None = None,
    platforms: Any = None,
    ais: PathLike | None = None,
    currents: PathLike | None = None,
    options: SceneOptions,
    predict_options: PredictOptions,
    on_round: Callable[[Round], object] | None = None,
) -> Round:
    """Scan each new pass over an area, and send a message for each slick. It runs until it is interrupted.

    Args:
        out: The folder for the maps. It also remembers which messages were sent.
        model: A model, the path of its folder, or None for the starter.
        start: The first pass to look for. A date, a time in UTC, or an age such as "3d". The default is a
            week back.
        inbox: A folder of scenes to watch, in place of a catalogue.
        every: The time from one round to the next, such as "15m" or "2h".
        once: Whether to return after one round.
        notify: Apprise addresses, or files of them. The default is the variable SEAGLINT_NOTIFY.
        min_grade: The lowest grade of slick that gets a message: "A" or "B".
        daily: Whether to send a report each day.
        tile_km: The side of a tile on the ground. The default is the model's.
        wind: A netCDF file of the wind at 10 m, such as ERA5's.
        platforms: A vector file, a table or a GeoDataFrame of platforms.
        ais: A folder of AIS files, in which leads are looked for after each round.
        currents: A netCDF file of the surface current, as `uo` and `vo`.
        on_round: A function that is called with each Round when it ends.

    Returns:
        With `once`, the Round. It has the scenes' `results`, the numbers of messages `sent` and `waiting`,
        and any `problem`.

    Example:
        seaglint.monitor("maps/", area="zone.geojson", notify="addresses.txt", once=True).sent
    """
    folder, pause = Path(out), read_duration(every) if isinstance(every, str) else every
    if not pause or pause < timedelta(seconds=1):
        raise UsageError(f"--every {every}: give a time of a second or more, such as 15m or 2h.")
    if (grade := min_grade.strip().upper()) not in ("A", "B"):
        raise UsageError(f"--min-grade {min_grade}: give A or B.")
    TimeRange.of(start, None)
    watched, destinations = _watched(folder, inbox, source, options), read_destinations(notify)
    check_out(folder, False, (options.land, wind, platforms))
    loaded = as_model(model)

    def scanner() -> Scanner:
        return Scanner(loaded, ScanOptions.checked(options, predict_options, tile_km, False, wind, platforms))

    scanner().options.warn_of_scale(loaded)
    job = Monitor(Archive(folder), scanner, options, watched, start, destinations, grade, daily)
    if ais is not None:
        job.leads = _lead_finder(job.archive, Path(ais), wind, currents)
    elif currents is not None:
        raise UsageError("--currents guides the search for leads. Add --ais.")
    for one in rounds(job, pause):
        if on_round:
            on_round(one)
        if once:
            break
    return one


def _lead_finder(
    archive: Archive, ais: Path, wind: PathLike | None, currents: PathLike | None
) -> "LeadFinder":
    from seaglint.attribution.drift import DriftFiles
    from seaglint.attribution.run import Attribution
    from seaglint.monitoring.leads import LeadFinder

    if not ais.exists():
        raise UsageError(f"--ais {ais}: no such folder. Make it, or check the path.")
    DriftFiles.open(wind, currents)
    return LeadFinder(archive, ais, lambda: Attribution(archive, None, DriftFiles.open(wind, currents)))


def _watched(
    out: Path, inbox: PathLike | None, source: CatalogueOptions, options: SceneOptions
) -> CatalogueOptions | Inbox:
    if inbox is None:
        if options.area is None:
            raise UsageError("Give --area, the sea to watch in a catalogue, or --inbox, a folder to watch.")
        Catalogue.of(source)
        return source
    if source.catalogue:
        raise UsageError("Give --inbox or --catalogue, not both.")
    if not Path(inbox).is_dir():
        raise UsageError(f"--inbox {inbox}: no such folder. Make it, or check the path.")
    if out.resolve().is_relative_to(Path(inbox).resolve()):
        raise UsageError(f"--out {out} lies in --inbox. Give it a folder elsewhere.")
    return Inbox(Path(inbox), options.read_options)
