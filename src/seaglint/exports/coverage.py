"""What a scan could not see, in words that the command and the report share."""

from collections.abc import Iterator

from seaglint.findings.record import Areas, ScanRecord

NOT_MEASURED = "an area that was not measured"
_NOTABLE_SHARE = 0.1


def left_out(record: ScanRecord, areas: Areas) -> Iterator[str]:
    """Each reason for which some of the scene was not analysed, with its area."""
    settings = record.settings
    if settings.bbox:
        box = ", ".join(f"{edge:g}" for edge in settings.bbox)
        yield f"{_km2(areas.outside_box)} outside the box {box}"
    if settings.area and areas.outside_box:
        yield f"{_km2(areas.outside_box)} outside the area"
    if areas.land_buffer or (areas.land_buffer is None and areas.land and settings.land_buffer_km):
        yield f"{_km2(areas.land_buffer)} within {settings.land_buffer_km:g} km of land"
    if areas.too_masked >= 0.5:
        yield f"{_km2(areas.too_masked)} too narrow, between land or no-data"
    if areas.too_dark:
        yield f"{_km2(areas.too_dark)} too dark"


def area_seen(record: ScanRecord, areas: Areas) -> str:
    """A sentence if the scan was of an `--area`, and else nothing."""
    if not (area := record.settings.area):
        return ""
    covered, analysed = (min(km2 / max(area.km2, 0.01), 1) for km2 in (areas.sea + areas.land, areas.judged))
    return (
        f"This scene covers {covered:.0%} of the area ({area.name}; {_km2(area.km2)} with its land). "
        f"{analysed:.0%} of the area is sea that was analysed."
    )


def where_oil_could_not_show(areas: Areas) -> str:
    """A sentence if that is much of the sea, and else nothing."""
    causes = {"too calm": areas.too_calm, "too rough": areas.too_rough, "too dark": areas.too_dark}
    # Sea that is too dark is mostly too calm as well, so the two do not add up.
    hidden = max(areas.too_calm or 0, areas.too_dark or 0) + (areas.too_rough or 0)
    if hidden <= _NOTABLE_SHARE * areas.sea:
        return ""
    named = " or ".join(cause for cause, km2 in causes.items() if km2 and km2 >= _NOTABLE_SHARE * hidden)
    return f"{min(hidden / areas.sea, 1):.0%} of the sea was {named} to show oil"


def _km2(area: float | None) -> str:
    return NOT_MEASURED if area is None else f"{area:,.{int(area < 10)}f} km²"
