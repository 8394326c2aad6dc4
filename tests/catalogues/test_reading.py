"""Scanning from a catalogue gives what scanning the zip gives, whatever the network does."""

import json
import logging
import shutil
from itertools import count

import pytest
import rasterio
from local_catalogue import FAULTS, LAYOUTS, SECRET, Product

import seaglint
from seaglint.catalogues import http

SEA = "-31.5,44,-29.5,45.5"


def scan(model, catalogue, out=None, **options):
    options = {"area": SEA, "start": "2024-01-01", "land": "none"} | options
    return seaglint.scan(model, None, out, catalogue=catalogue.url, **options)


def outlines(result):
    return [(slick["geometry"], slick["properties"]["grade"]) for slick in result.slicks]


@pytest.fixture(scope="module")
def from_zip(rule, product):
    slicks = outlines(seaglint.scan(rule, product[0], land="none")[0])
    assert len(slicks) >= 2
    return slicks


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_slicks_of_the_zip_and_keeps_no_product(
    rule, catalogues, cog, from_zip, layout, tmp_path
):
    served = catalogues(layout)
    item = served.add(cog)
    (result,) = scan(rule, served.publish(), tmp_path / "maps", requester_pays=True)
    assert (result.name, result.problem, outlines(result)) == (item["id"], "", from_zip)
    assert not any("/rfi/" in path for _, path, _ in served.requests)
    kept = [file for file in (tmp_path / "maps").rglob("*") if file.is_file()]
    assert max(file.stat().st_size for file in kept) < cog.files["band"].stat().st_size / 3
    assert not any(SECRET.encode() in file.read_bytes() for file in kept)


def test_a_real_products_metadata_gives_the_same_slicks_as_its_zip(catalogues, make_scene, tmp_path):
    path = make_scene("*_0000.SAFE.zip", "--lines", "2600", "--chips", "8", "--seed", "1")
    served, product = catalogues("cdse"), Product.of(path, tmp_path / "cog")
    served.add(product)
    (local,) = seaglint.scan(None, path, tmp_path / "maps", land="none")
    asked = {"area": product.footprint.buffer(0.1), "start": "2022-06-21", "end": "2022-06-21"}
    (remote,) = scan(None, served.publish(), **asked)
    assert outlines(remote) == outlines(local) != []
    served.requests.clear()
    (again,) = scan(None, served, tmp_path / "maps", **asked)
    assert (again.name, again.skipped) == (local.name, True)
    assert {kind for kind, *_ in served.requests} == {"search"}


def test_a_small_area_transfers_only_the_blocks_under_it_and_its_margin(rule, catalogue, cog, product):
    calm = product[1][3]
    (result,) = scan(
        rule, catalogue, area=[calm.lon - 0.01, calm.lat - 0.01, calm.lon + 0.01, calm.lat + 0.01]
    )
    reach = (12_000 + 1500) // 25
    rows, columns = (
        range(max(at - reach, 0) // 256, (at + reach) // 256 + 1) for at in (calm.line, calm.pixel)
    )
    with rasterio.open(cog.files["band"]) as tiff:
        needed = sum(tiff.block_size(1, row, column) for row in rows for column in columns)
    assert result.status == "done"
    assert 0.5 * needed < catalogue.sent_bytes["band"] <= 1.2 * needed < cog.files["band"].stat().st_size / 2


@pytest.mark.parametrize("fault", [*FAULTS, "hang"])
def test_every_kind_of_request_is_tried_again_after_a_fault(rule, catalogue, from_zip, fault, monkeypatch):
    monkeypatch.setattr(http, "SILENCE_S", 0.5 if fault == "hang" else 20)
    counts = {kind: count() for kind in ("search", "token", "xml", "band")}
    catalogue.fault = lambda kind, _: fault if next(counts[kind]) in (0, 2) else None
    assert outlines(*scan(rule, catalogue)) == from_zip


def test_a_token_that_expires_in_mid_scene_is_renewed(rule, catalogue, from_zip):
    def expire(kind, _, bands=count()):  # noqa: B008
        if kind == "band" and next(bands) == 1:
            catalogue.tokens.clear()

    catalogue.fault = expire
    assert outlines(*scan(rule, catalogue)) == from_zip
    assert sum(kind == "token" for kind, *_ in catalogue.requests) > 1


@pytest.mark.parametrize("fault", ["short", "cut", "503", "403", "404"])
@pytest.mark.parametrize("spared", [0, 1])
def test_pixels_that_never_come_fail_the_scene_in_one_line_and_the_next_run_gets_them(
    rule, catalogue, from_zip, fault, spared, tmp_path, caplog, capfd
):
    bands = count()
    catalogue.fault = lambda kind, _: fault if kind == "band" and next(bands) >= spared else None
    with caplog.at_level(logging.DEBUG):
        (failed,) = scan(rule, catalogue, tmp_path / "maps")
    assert (failed.status, failed.folder) == ("failed", None)
    assert f"{catalogue.host} did not give its pixels" in failed.problem and "\n" not in failed.problem
    assert SECRET not in caplog.text + failed.problem + "".join(capfd.readouterr())
    assert next(bands) <= 1 + 4 * http.ATTEMPTS
    catalogue.fault = lambda *_: None
    assert outlines(*scan(rule, catalogue, tmp_path / "maps")) == from_zip
    assert "failed" not in (tmp_path / "maps/scenes.csv").read_text()


def test_a_file_that_is_cut_short_on_the_server_is_not_dark_sea(rule, catalogue, cog, tmp_path):
    (cut := tmp_path / "cut.tiff").write_bytes(cog.files["band"].read_bytes()[:-200_000])
    catalogue.files = {
        path: cut if path.endswith(".tiff") else file for path, file in catalogue.files.items()
    }
    (result,) = scan(rule, catalogue)
    assert result.status == "failed" and "cut short" in result.problem


def test_requester_pays_and_keys_are_asked_for_before_any_file_is_read(rule, catalogues, cog, monkeypatch):
    served = catalogues("earth-search")
    served.add(cog)
    with pytest.raises(seaglint.UsageError, match="Add --requester-pays"):
        scan(rule, served.publish())
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(seaglint.UsageError, match="AWS_SECRET_ACCESS_KEY"):
        scan(rule, served, requester_pays=True)
    assert {kind for kind, *_ in served.requests} == {"search"}
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "403. Check AWS_ACCESS_KEY_ID" in scan(rule, served, requester_pays=True)[0].problem


def test_a_token_goes_only_to_the_host_that_it_is_for(rule, catalogues, cog):
    served, other = catalogues(), catalogues()
    item = served.add(cog)
    item["assets"]["vv"]["href"] = item["assets"]["vv"]["href"].replace(served.host, other.host)
    assert scan(rule, served.publish())[0].status == "failed"
    assert other.requests and SECRET not in str(other.requests)


@pytest.mark.parametrize("href", ["file:///etc/hostname", "s3://a@b/measurement/x.tiff"])
def test_an_item_cannot_point_at_a_local_file_or_choose_the_host_for_keys(rule, catalogues, cog, href):
    served = catalogues()
    served.add(cog)["assets"]["vv"]["href"] = href
    assert "Try another" in scan(rule, served.publish())[0].problem


def test_chips_reads_the_scene_again_but_only_from_a_catalogue_that_was_named(
    rule, catalogue, tmp_path, monkeypatch
):
    (result,) = scan(rule, catalogue, maps := tmp_path / "maps")
    seaglint.review(maps, {result.slicks[0]["properties"]["slick_id"]: "confirmed"})
    assert seaglint.cut_chips(None, maps, tmp_path / "chips", tile_km=12).counts["oil"] >= 1
    monkeypatch.setenv("SEAGLINT_CACHE", str(tmp_path / "another machine"))
    catalogue.requests.clear()
    with pytest.raises(seaglint.SeaglintError):
        seaglint.cut_chips(None, maps, tmp_path / "refused", tile_km=12)
    assert not catalogue.requests
    assert seaglint.cut_chips(None, maps, tmp_path / "named", tile_km=12, catalogue=catalogue.url).counts


def test_a_zip_of_a_pass_from_the_catalogue_is_that_scene_and_keeps_its_verdicts(
    rule, catalogue, product, tmp_path
):
    import zipfile

    with zipfile.ZipFile(product[0]) as packed:
        packed.extractall(tmp_path / "unpacked")
    (safe,) = (tmp_path / "unpacked").iterdir()
    (annotation,) = (safe / "annotation").glob("*.xml")
    annotation.write_text(annotation.read_text().replace(">simulated<", ">S1A<"))
    (remote,) = scan(rule, catalogue, maps := tmp_path / "maps")
    seaglint.review(maps, {remote.slicks[0]["properties"]["slick_id"]: "confirmed"})
    assert seaglint.scan(rule, safe, maps, area=SEA, land="none")[0].skipped
    for again in (
        seaglint.scan(rule, safe, maps, land="none", overwrite=True),
        scan(rule, catalogue, maps, overwrite=True),
    ):
        assert [(one.name, one.slicks[0]["properties"]["review"]) for one in again] == [
            (remote.name, "confirmed")
        ]
    shutil.rmtree(safe)
    assert json.loads((remote.folder / "scan.json").read_text())["input"]["catalogue"] == catalogue.url
