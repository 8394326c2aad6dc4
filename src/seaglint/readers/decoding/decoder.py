"""The one decoding: which channels make the image, in what units, and which of its pixels hold data."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seaglint.chips.chip import ReadOptions
from seaglint.readers.decoding import bands
from seaglint.readers.decoding.combine import combined
from seaglint.readers.decoding.conventions import convention_of, unit_in
from seaglint.readers.decoding.nodata import SENTINELS, Mask, has_value
from seaglint.readers.decoding.units import (
    HIGHEST_DB,
    HIGHEST_MEDIAN_POWER,
    guess_units,
    is_picture,
    refuse_scaled_db,
    to_power,
)
from seaglint.readers.raster import Channel, Raster

BLACK_DB = -90.0
"""What lies below stands for zero power."""
SAMPLE_SIZE = 20_000
SMALL_PIXELS = 4_000_000
"""Up to this size an image is read once and whole, and sampled from all of its rows."""
# Beyond these, a sum of powers would overflow.
_HIGHEST = {"amplitude": 1e15, "db": 300}


@dataclass(frozen=True)
class Pixels:
    values: NDArray[Any]
    """In the decoder's units. They mean nothing where not `valid`."""
    valid: Mask
    black: Mask | None
    """Valid pixels that hold no signal: dark sea, unless they form a border. None if 0 is no-data."""


@dataclass(frozen=True)
class Decoder:
    channel: Channel
    """With colours or complex parts combined, masks applied, and the scale that holds."""
    units: str = "amplitude"
    nodata: tuple[float, ...] = ()
    sentinels: tuple[int, ...] = SENTINELS
    zero_is_black: bool = False
    """Whether a stored 0 stands for no signal, although it would read as 0 dB."""
    zero_is_white: bool = False
    """Whether a stored 0 is the top of a picture's range in dB, and so never a border."""
    calibrated: bool = False
    eight_bit: bool = False

    @property
    def is_plain(self) -> bool:
        """Whether the only no-data value is 0, which adds nothing to a sum of powers."""
        unsigned = self.channel.dtype.kind == "u" and self.channel.offset == 0
        return unsigned and self.units != "db" and not any(self.nodata)

    def decode(self, stored: NDArray[Any]) -> Pixels:
        """What any part of `channel.read(...)` holds."""
        values = raw = np.asarray(stored)
        valid, black = has_value(raw, self.nodata, self.sentinels), None if 0 in self.nodata else raw == 0
        with np.errstate(over="ignore", invalid="ignore"):
            if (self.channel.scale, self.channel.offset) != (1, 0):
                values = (raw * np.float64(self.channel.scale) + self.channel.offset).astype(np.float32)
            if self.units == "db":
                if -np.inf not in self.nodata:
                    valid |= np.isneginf(raw)
                if black is not None and self.zero_is_black:
                    values = np.where(black, np.float32(-np.inf), values)
                black = (values <= BLACK_DB) | (False if black is None or self.zero_is_white else black)
            if self.units == "db" or (self.units == "amplitude" and values.dtype.kind == "f"):
                valid &= values < _HIGHEST[self.units]
        if np.ma.is_masked(stored):
            valid &= ~np.ma.getmaskarray(stored)
        return Pixels(values, valid, None if black is None else black & valid)


def make_decoder(raster: Raster, index: int, path: Path, read_options: ReadOptions) -> Decoder:
    """Decide how channel `index` is decoded, from the options, the tags, the file's name and a sample."""
    if raster.is_product:
        return Decoder(raster.channels[index], nodata=(0,), calibrated=True)
    convention, stored = convention_of(path), raster.channels[index]
    given = (stored.nodata, read_options.nodata, convention.nodata)
    nodata = tuple(float(value) for value in given if value is not None and not np.isnan(value))
    channel, nodata = combined(raster.channels, index, read_options.band is None, convention.alpha, nodata)
    hint = f"{stored.name} {unit_in({**raster.tags, **stored.tags})}"
    asked = None if read_options.units == "auto" else read_options.units
    unscaled, unsigned = (channel.scale, channel.offset) == (1, 0), channel.dtype.kind in "ub"
    if unscaled and channel.dtype.itemsize == 1 and unsigned and not (asked or convention.stretch):
        return Decoder(channel, nodata=nodata, eight_bit=True)

    sample, zeros = _sample(channel, nodata)
    # A provider's name outlives what a user does to the file, so it holds only where the values agree.
    in_db = not unsigned and sample.size > 0 and guess_units(sample) == "db"
    stated = convention.units if unscaled and not in_db and (convention.stretch or not unsigned) else None
    widened = channel.dtype == np.uint16 and unscaled and sample.size > 0 and not (sample % 257).any()
    if stated and convention.stretch and asked in (None, stated):
        low, high = convention.stretch
        full = np.iinfo(channel.dtype).max if channel.dtype.kind == "u" else 1
        channel = replace(channel, scale=(high - low) / full, offset=low)
    elif widened:
        # An 8-bit picture widened to 16 bits is the same image.
        channel = replace(channel, scale=1 / 257)
    if (channel.scale, channel.offset) != (1, 0):
        sample = (sample * np.float64(channel.scale) + channel.offset).astype(np.float32)

    is_complex = stored.dtype.kind == "c" or bands.other_component(raster.channels, index) is not None
    guessed = "amplitude" if widened else guess_units(sample, hint, path.stem)
    units = "amplitude" if is_complex else asked or stated or guessed
    eight_bit = unscaled and units == "amplitude" and (widened or channel.dtype == np.uint8)
    decoder = Decoder(channel, units, nodata, eight_bit=eight_bit)
    if units == "db":
        return _in_db(decoder, sample, zeros)
    measured = sample.size > 0 and sample.dtype.kind == "f" and (stated or not is_picture(sample))
    sigma0 = measured and np.median(to_power(sample, units)) < HIGHEST_MEDIAN_POWER
    return replace(decoder, calibrated=bool(sigma0) and convention.calibrated)


def _in_db(decoder: Decoder, sample: NDArray[Any], zeros: bool) -> Decoder:
    channel = decoder.channel
    refuse_scaled_db(sample := sample[sample > BLACK_DB] if _has_floor(sample) else sample)
    # 0 dB is a level like any other in a picture or in rounded values. Elsewhere it replaces log(0).
    few_levels = zeros and 0 < np.unique(sample).size <= 256
    is_level = few_levels and ((np.abs(sample) <= 1).any() or is_picture(10 ** (sample.clip(max=99) / 20)))
    return replace(
        decoder,
        sentinels=tuple(fill for fill in SENTINELS if fill * channel.scale + channel.offset < -HIGHEST_DB),
        zero_is_black=channel.offset == 0 and not is_level,
        zero_is_white=bool(is_level and channel.offset == 0 and sample.max() < 0),
        calibrated=sample.size > 0 and float(np.median(sample)) < 10 * np.log10(HIGHEST_MEDIAN_POWER),
    )


def _has_floor(sample: NDArray[Any]) -> bool:
    """Whether all values that are too low for dB are one value, which stands for zero."""
    return np.unique(sample[sample <= BLACK_DB]).size == 1 and bool((sample > BLACK_DB).any())


def _sample(channel: Channel, nodata: tuple[float, ...]) -> tuple[NDArray[Any], bool]:
    """Some stored values other than no-data and 0, and whether there were zeros among them."""
    height, width = channel.shape
    for rows in (bands.SAMPLE_ROWS, 500):
        small = height * width <= SMALL_PIXELS
        values = np.ma.compressed(
            channel.read(slice(0, height), slice(0, width)) if small else bands.sample(channel, rows)
        )
        values = values[:: values.size // (SAMPLE_SIZE * rows // bands.SAMPLE_ROWS) | 1]
        values = values[has_value(values, nodata)]
        if np.count_nonzero(values) >= 1000:
            break
    return values[values != 0], not values.all()
