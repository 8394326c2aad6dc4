"""Which passes a catalogue's answers come to."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import shapely

import seaglint
from seaglint.catalogues import search
from seaglint.catalogues.catalogue import Catalogue, CatalogueOptions
from seaglint.catalogues.credentials import located
from seaglint.catalogues.items import Item, each_once
from seaglint.catalogues.slices import Slice
from seaglint.scenes.area import Area

SEA, JUNE = "-31.5,44,-29.5,45.5", datetime(2024, 6, 1, 8, 15, tzinfo=UTC)


def listed(catalogue, **options):
    return seaglint.list_passes(catalogue=catalogue.url, **{"area": SEA, "start": "2024-01-01"} | options)


def test_every_page_is_read_and_only_the_dates_asked_for_count(catalogues, cog):
    served = catalogues()
    for day in range(9):
        served.add(cog, JUNE + timedelta(days=day))
    served.page_items = 2
    days = [one["time"][8:10] for one in listed(served.publish(), start="2024-06-02", end="8 June 2024")]
    assert days == ["02", "03", "04", "05", "06", "07", "08"]
    assert len(served.requests) >= 4
    assert listed(served, area="10,10,11,11") == []


def test_an_empty_page_does_not_end_the_search_and_endless_pages_do(catalogue, monkeypatch):
    more = [{"rel": "next", "href": "search?page=2"}]
    pages = [{"features": [], "links": more}, {"features": catalogue.items}]
    monkeypatch.setattr(search, "fetch", lambda *_, **__: json.loads(json.dumps(pages.pop(0))))
    assert len(listed(catalogue)) == 1
    pages = [{"features": catalogue.items, "links": more}] * 100
    with pytest.raises(seaglint.SeaglintError, match="its pages never end"):
        listed(catalogue)


def test_a_catalogue_that_is_down_gives_one_line(catalogue, command, tmp_path):
    catalogue.fault = lambda *_: "503"
    asked = "--area", SEA, "--from", "3d", "--catalogue", f"{catalogue.url}?key=hidden", "--land", "none"
    code, _, said = command("scan", *asked, "--dry-run")
    assert code == 1 and said.count("\n") == 1 and "hidden" not in said
    assert "did not give a list of passes in 7 tries: it answered 503" in said


def test_a_dry_run_lists_passes_and_sizes_and_touches_nothing(catalogue, command, tmp_path, product):
    oil, options = product[1][0], ("--from", "2024-06-01", "--catalogue", catalogue.url, "--dry-run")
    code, whole, _ = command("scan", "--area", SEA, *options, "--out", tmp_path / "maps")
    assert code == 0 and f"{catalogue.items[0]['id']}  2024-06-01T08:15:00Z" in whole
    assert f"{1920 * 2880 * 2 / 1e6:.1f} MB to read" in whole
    (small,) = listed(catalogue, area=shapely.Point(oil.lon, oil.lat).buffer(0.01))
    assert small["area_covered"] == 1 and small["read_mb"] < small["band_mb"] / 2
    assert {kind for kind, *_ in catalogue.requests} == {"search"} and not (tmp_path / "maps").exists()


def test_an_area_across_180_is_searched_on_both_sides():
    assert search._boxes(Area.of("179,-18,-179,-16")) == [(-180, -18, -179, -16), (179, -18, 180, -16)]


def test_a_pass_counts_once_however_it_is_listed_or_cut(catalogue):
    def item(name, start_s, end_s, mission="S1A", processed="1"):
        first = Item.of(catalogue.items[0], catalogue.url)
        return replace(first, id=name, slice=Slice(mission, start_s, end_s, "AB"), processed=processed)

    def kept(*items, scanned=()):
        return [one.id for one in each_once(items, scanned)]

    first, second = item("first", 590, 615), item("second", 615, 640)
    assert kept(first, first, second) == ["first", "second"]
    assert kept(first, item("reprocessed", 591, 616, processed="2")) == ["reprocessed"]
    assert kept(first, item("other satellite", 590, 615, "S1C")) == ["first", "other satellite"]
    assert kept(first, second, item("cut elsewhere", 602, 627, processed="0")) == ["first", "second"]
    assert kept(first, item("half new", 602, 627, processed="0")) == ["first", "half new"]
    assert (
        kept(item("cut elsewhere", 602, 627), scanned=[Slice("S1A", 590, 615), Slice("S1A", 615, 640)]) == []
    )


@pytest.mark.parametrize(
    ("file", "name", "annotation", "host", "pays"),
    [
        ("earth_search", "Earth Search", "_E763/annotation/iw-hh.xml", "s3.eu-central-1.amazonaws.com", True),
        (
            "planetary_computer",
            None,
            "_9362/annotation/ew-hh.xml",
            "sentinel1euwest.blob.core.windows.net",
            False,
        ),
        ("cdse", "CDSE", "-001628-002981-001-cog.xml", "eodata.dataspace.copernicus.eu", False),
    ],
)
def test_the_real_items_of_each_catalogue_are_understood(
    shared, monkeypatch, file, name, annotation, host, pays
):
    for variable in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT"):
        monkeypatch.delenv(variable, raising=False)
    catalogue = Catalogue.of(CatalogueOptions(name))
    item = Item.of(json.loads((shared / f"catalogues/{file}.json").read_text()), catalogue.search_url)
    href = item.hrefs[f"annotation/{item.polarisation.lower()}.xml"]
    assert href.endswith(annotation) and len(item.hrefs) == 5 and item.requester_pays == pays
    url, credentials = located(catalogue, href, item.region)
    assert url.startswith(f"https://{host}/") and credentials
    assert item.start.strftime("%Y%m%dT%H%M%S") in item.id and 200e6 < item.band_bytes < 1200e6


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--area", SEA], "--area and --from"),
        (["a.zip", "--catalogue", "cdse"], "not both"),
        (
            ["--area", SEA, "--from", "3d", "--catalogue", "nasa"],
            "give planetary-computer, earth-search, cdse",
        ),
        (["--area", SEA, "--from", "01/02/2024"], "the day or the month could be first"),
        (["--area", SEA, "--from", "1d", "--to", "3d"], "Swap them"),
    ],
)
def test_a_wrong_call_is_refused_before_anything_connects(catalogues, command, arguments, said):
    code, _, error = command("scan", *arguments, "--dry-run")
    assert code == 2 and said in error
