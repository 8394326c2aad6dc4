"""Tell when a chip was read otherwise than a model's training chips were."""

from collections.abc import Iterator

from seaglint.chips.chip import Chip, ReadOptions
from seaglint.model.spec import ChipProfile, Preparation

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
    for flag, one, known in (("units", chip.units, found.units), ("band", chip.band, found.bands)):
        if compared[flag] and one not in known:
            hint = (
                f", with --{flag} {given}" if (given := getattr(trained, flag)) not in ("auto", None) else ""
            )
            yield (
                f"{flag} {one}",
                f"{name} is read as {one}, but the model's training chips were read as {' or '.join(known)}"
                f"{hint}. If that is wrong, set --{flag}. Other chips like it are not named.",
            )
    if not found.side_px[0] / SIZE_FACTOR < own.side_px[0] < found.side_px[1] * SIZE_FACTOR:
        yield (
            "size",
            f"{name} is {own.side_px[0]} px across, but the model's training chips were {sides(found)}. "
            "Check that it shows as much sea as they did. Other chips like it are not named.",
        )


def sides(profile: ChipProfile) -> str:
    return f"{' to '.join(map(str, dict.fromkeys(profile.side_px)))} px"
