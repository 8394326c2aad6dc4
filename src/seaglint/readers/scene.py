"""A scene's reference to its Band, with the decoder of its pixels."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from seaglint.chips.chip import ReadOptions
from seaglint.errors import SeaglintError
from seaglint.readers.band import Band, has_border_noise
from seaglint.readers.decoding import bands
from seaglint.readers.decoding.bands import Kind
from seaglint.readers.decoding.conventions import INCIDENCE_LAYERS, convention_of, polarisation_in, time_in
from seaglint.readers.decoding.decoder import Decoder, make_decoder
from seaglint.readers.decoding.nodata import sample_rows
from seaglint.readers.formats.registry import open_raster
from seaglint.readers.limits import refuse_oversize_scene
from seaglint.readers.lut import LookupTable
from seaglint.readers.raster import Channel, Raster


class Remote(Protocol):
    """A scene in a catalogue."""

    @property
    def origin(self) -> dict[str, Any]:
        """What a scan records of where it came from."""

    def open(self, read_options: ReadOptions) -> AbstractContextManager[Raster]: ...


@dataclass(frozen=True)
class SceneRef:
    """One scene, not yet read."""

    path: Path
    """The file or the product's folder, as it was given."""
    name: str = ""
    """Fit for a folder. Two inputs may give the same name."""
    part: str = ""
    """Which scene of a file that holds several: its time (midnight for a day), or else its band."""
    time: str | None = None
    """An instant as 2024-06-01T08:15:00Z, or 2024-06-01 if only the day is known."""
    files: tuple[Path, ...] = ()
    """Every file that its pixels, mask or position come from. Empty if it is missing or in memory."""
    array: Any = field(default=None, compare=False, repr=False)
    """The DataArray of a scene in memory, whose `path` is only a name."""
    checksum: str = ""
    """Of `array` with its coordinates, or of what identifies a `remote` scene."""
    mission: str = ""
    """The satellite of a Sentinel-1 product."""
    remote: Remote | None = field(default=None, compare=False, repr=False)
    """With this too, `path` is only a name."""


@contextmanager
def open_scene(scene: SceneRef, read_options: ReadOptions) -> Iterator[tuple[Band, Decoder]]:
    source = scene.path if scene.array is None else scene.array
    with scene.remote.open(read_options) if scene.remote else open_raster(source, read_options) as raster:
        numbered = scene.part.startswith("band-")
        options = replace(read_options, band=scene.part.removeprefix("band-")) if numbered else read_options
        parts = scene_parts(raster, scene.path, options)
        parts = {scene.part: parts[""]} if numbered else parts
        if scene.part not in parts:
            holds = f"no scene {scene.part}" if scene.part else f"{len(parts)} dates"
            raise SeaglintError(f"it holds {holds}. Choose with --band, or scan the file anew.")
        index = parts[scene.part]
        channel = raster.channels[index]
        if channel.dtype.kind == "c" or bands.other_component(raster.channels, index) is not None:
            raise SeaglintError("its pixels are complex (SLC). Scan the GRD, or export the intensity.")
        if channel.locate is None:
            raise SeaglintError(
                "it has no CRS with a transform, no control points and no longitudes and latitudes, so it "
                "cannot be mapped. Export it with its position, or give it to `seaglint predict` as a chip."
            )
        position = channel.locate()
        decoder = make_decoder(raster, index, scene.path, read_options)
        polarisation = bands.polarisation_of(raster, index, scene.path)
        ipf = re.fullmatch(r"Sentinel-1 IPF (\S+)", raster.tags.get("tifftag_software", ""))
        if ipf and channel.dtype == np.uint16:
            decoder = replace(decoder, nodata=(*decoder.nodata, 0))
        hint = f"{channel.name} {channel.tags.get('long_name', '')}".lower()
        band = Band(
            channel.shape,
            *position,
            decoder.units,
            {"kind": "raster", "band": index + 1, "band_name": channel.name},
            polarisation,
            scene.time or time_of(raster, index, scene.path),
            decoder.calibrated,
            incidence=_incidence(raster, channel, scene.path),
            border_noise=bool(ipf and has_border_noise(ipf[1]) and channel.dtype == np.uint16),
            gamma0=convention_of(scene.path).gamma0 or "gamma" in hint,
            unusable=(
                f"its band is {polarisation}, cross-polarised and over the sea mostly noise. Scan VV or HH."
                if polarisation in ("VH", "HV")
                else ""
            ),
            warnings=_unread_bands(raster, index) if not scene.part and read_options.band is None else (),
        )
        yield raster.refine(band), decoder


def scene_parts(raster: Raster, path: Path, read_options: ReadOptions) -> dict[str, int]:
    """The channel of each scene that the raster holds, by `SceneRef.part`."""
    for channel in raster.channels:
        refuse_oversize_scene(channel)
    if raster.is_product:
        return {"": 0}
    if read_options.band is None and (content := other_content(raster, path)):
        raise SeaglintError(f"it holds no radar backscatter, but {content}. Give the scene's VV or HH file.")
    return bands.choose_bands(raster.channels, read_options.band, by_level=True)


def other_content(raster: Raster, path: Path) -> str:
    """What a file holds, if by its own account none of it is backscatter."""
    if (convention := convention_of(path)).is_side_file:
        return f"a product's {convention.layer or 'browse image'}"
    names = [channel.name for channel in raster.channels if bands.kind_of(channel) == Kind.OTHER]
    radar = any(polarisation_in(name) for name in names)
    return "" if radar or len(names) < len(raster.channels) else ", ".join(dict.fromkeys(names[:3]))


def time_of(raster: Raster, index: int, path: Path) -> str | None:
    """The time that the channel states, else the file, else the name of the product that it lies in.

    If that is only a day, an instant of the same day from the next of them is preferred.
    """
    channel = raster.channels[index]
    folders = (folder.name for folder in path.absolute().parents[:2])
    product = next((name for name in folders if re.search(r"\d{8}T\d{6}", name)), "")
    stated = (time_in(channel.name, channel.tags), time_in(path.name, raster.tags), time_in(product))
    times = [time for time in stated if time]
    return max((time for time in times if time.startswith(times[0])), key=len, default=None)


def incidence_file(path: Path) -> Path | None:
    """The product's map of incidence angles, if it lies beside this file."""
    product = convention_of(path).product
    names = (f"{product}{'_' * bool(product)}{layer}{path.suffix}" for layer in INCIDENCE_LAYERS)
    with suppress(OSError):
        return next((file for name in names if (file := path.parent / name).is_file()), None)
    return None


def _unread_bands(raster: Raster, index: int) -> tuple[str, ...]:
    channels = raster.channels
    if len(channels) == 1 or any(channel.name for channel in channels):
        return ()
    if np.array_equal(bands.sample(channels[0]), bands.sample(channels[1])):
        return ()
    return (
        f"Of {len(channels)} unnamed bands, {index + 1} was taken as co-polarised; --band reads another.",
    )


def _incidence(raster: Raster, band: Channel, path: Path) -> LookupTable | None:
    angles = [layer for layer in raster.channels if re.search(r"(\b|_)angle$|inciden", layer.name.lower())]
    angles = [layer for layer in angles if not re.search("elev|look|azim", layer.name.lower())]
    when = (time_in(band.name, band.tags), band.epoch)
    if angles:
        same_pass = min(angles, key=lambda layer: (time_in(layer.name, layer.tags), layer.epoch) != when)
        return _plane(same_pass, band)
    if file := incidence_file(path):
        with open_raster(file, ReadOptions()) as beside:
            return _plane(beside.channels[0], band)
    return None


def _plane(channel: Channel, band: Channel) -> LookupTable | None:
    """A plane through a channel of incidence angles. A plane can leave no step."""
    if channel.shape != band.shape:
        return None
    height, width = channel.shape
    angles = np.ma.filled(bands.sample(channel).astype(float), np.nan) * channel.scale + channel.offset
    if ((angles > 0) & (angles < np.pi / 2)).sum() > (angles > 10).sum():
        angles = np.degrees(angles)
    across = np.arange(0, width, max(1, width // bands.SAMPLE_COLUMNS))
    rows, columns = np.meshgrid(sample_rows(height, bands.SAMPLE_ROWS), across, indexing="ij")
    seen = (angles > 10) & (angles < 70)
    terms, angles = np.column_stack([np.ones(seen.sum()), rows[seen], columns[seen]]), angles[seen]
    near = np.ones(len(angles), bool)
    # A local incidence follows the slopes on land, so the fit is repeated without the worst points.
    for _ in range(3):
        fit, _, rank, _ = np.linalg.lstsq(terms[near], angles[near])
        if rank < 3:
            return None
        miss = np.abs(terms @ fit - angles)
        near = miss <= max(2 * np.median(miss), 1)
    lines, pixels = np.linspace(0, height, 17), np.array([0.0, width])
    return LookupTable(
        lines, (pixels,) * len(lines), tuple(fit[0] + fit[1] * n + fit[2] * pixels for n in lines)
    )
