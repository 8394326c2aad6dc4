"""Tell when a chip was read otherwise than a model's training chips were."""

from collections.abc import Iterator

from seaglint.chips.chip import Chip, ReadOptions
from seaglint.model.spec import ChipProfile, Preparation

ONCE = "This is said only for the first such chip."
SIZE_FACTOR = 2
"""Chips are resized, so only a side this far outside the training chips' range suggests another scale."""


def differences(
    trained: Preparation, options: ReadOptions, chip: Chip, name: str
) -> Iterator[tuple[str, str]]:
    """A topic and a message for each difference."""
    found, own = trained.found, ChipProfile.of(chip)
    # What reading found says more than the options that it was given.
    compared = {"units": bool(found), "band": bool(found and found.bands and own.bands), "nodata": False}
    for flag, unset in (("units", "auto"), ("band", None), ("nodata", None)):
        if (
            (given := getattr(trained, flag)) != unset
            and getattr(options, flag) == unset
            and not compared[flag]
        ):
            yield (
                flag,
                f"The model was trained with --{flag} {given}. Give it here too, if these files are alike.",
            )
    if not found:
        return
    # Amplitude, power and dB all become amplitude. They differ only if training had to be told the units.
    if trained.units != "auto" and options.units == "auto" and chip.units != trained.units:
        yield (
            f"units {chip.units}",
            f"{name} was taken to be {chip.units}, but the model was trained with --units {trained.units}. "
            f"If these files are {trained.units} too, give that option again. {ONCE}",
        )
    if compared["band"] and chip.band not in found.bands:
        yield (
            f"band {chip.band}",
            f"{name} is {chip.band}, but the model was trained on {' or '.join(found.bands)}, so its answer "
            f"is less sure. If the file has that band, choose it with --band. {ONCE}",
        )
    if not found.side_px[0] / SIZE_FACTOR < own.side_px[0] < found.side_px[1] * SIZE_FACTOR:
        yield (
            "size",
            f"{name} is {own.side_px[0]} px across, but the model's training chips were {sides(found)}. "
            f"That does no harm if it covers as much sea as they did. {ONCE}",
        )


def sides(profile: ChipProfile) -> str:
    return f"{' to '.join(map(str, dict.fromkeys(profile.side_px)))} px"
