"""From a catalogue or an inbox to messages."""

import base64
import io
import logging
import re
import shutil
import threading
import time
import xml.etree.ElementTree as ET
from datetime import UTC, datetime, timedelta

import pytest
from local_catalogue import SECRET, free_port
from PIL import Image

import seaglint
from seaglint.archive.journal import Journal
from seaglint.monitoring import daily, rounds
from seaglint.monitoring.destinations import Destination

SEA = "-31.5,44,-29.5,45.5"


@pytest.fixture
def once(rule, catalogue, tmp_path):
    def run(**options):
        given = {"area": SEA, "start": "2024-01-01", "catalogue": catalogue.url, "notify": catalogue.webhook}
        given |= {"model": rule, "land": "none", "daily": False, "once": True}
        return seaglint.monitor(tmp_path / "maps", **given | options)

    return run


def told(catalogue):
    return [found for hook in catalogue.hooks for found in re.findall(r"slick_id: (\S+)", hook["message"])]


def ids(results):
    return sorted(slick["properties"]["slick_id"] for slick in results.slicks)


def test_each_slick_is_told_once_by_mail_and_webhook_with_its_picture_and_kml(
    once, catalogue, rule, tmp_path
):
    first = once(notify=[catalogue.webhook, catalogue.mailto])
    assert sorted(told(catalogue)) == ids(first.results) and first.sent == len(catalogue.mails) >= 2
    slick, hook, mail = first.results.slicks[0]["properties"], catalogue.hooks[0], catalogue.mails[0]
    facts = (
        "2024-06-01 08:15 UTC",
        f"{slick['lat']:.4f}",
        f"{slick['area_km2']:.2f} km²",
        f"{slick['wind_ms']:.1f} m/s",
    )
    assert all(fact in hook["message"] and fact in mail.get_body().get_content() for fact in facts)
    picture, kml = (base64.b64decode(file["base64"]) for file in hook["attachments"])
    assert max(Image.open(io.BytesIO(picture)).size) == 800
    assert [node.text for node in ET.fromstring(kml).iterfind(".//{*}Placemark/{*}name")] == [
        slick["slick_id"]
    ]
    assert [part.get_filename() for part in mail.iter_attachments()] == ["slick.jpg", "slick.kml"]

    asked = {"area": SEA, "start": "2024-01-01", "catalogue": catalogue.url, "land": "none"}
    seaglint.scan(rule, None, tmp_path / "maps", overwrite=True, overlap=0.3, **asked)
    again = once(notify=[catalogue.webhook, catalogue.mailto, catalogue.webhook + "/new"])
    assert (list(again.results), again.sent, len(catalogue.hooks)) == ([], 0, first.sent)


def test_only_slicks_of_the_grade_and_the_area_are_told(once, catalogue, product):
    oil = product[1][0]
    done = once(area=[oil.lon - 0.1, oil.lat - 0.07, oil.lon + 0.1, oil.lat + 0.07], min_grade="a")
    wanted = [one["slick_id"] for one in done.results.slicks.records() if one["grade"] == "A"]
    assert told(catalogue) == wanted and all(int(name.split("_")[-1]) < 900 for name in wanted) and wanted


def test_a_message_that_could_not_be_sent_goes_later_and_only_to_those_who_lack_it(once, catalogue):
    catalogue.fault = lambda kind, _: "500" if kind == "webhook" else None
    first = once(notify=[catalogue.webhook, catalogue.mailto])
    assert first.failed and first.waiting == len(catalogue.mails) > 0 == len(catalogue.hooks)
    catalogue.fault = lambda kind, _: "503" if kind == "search" else None
    second = once(notify=[catalogue.webhook, catalogue.mailto])
    assert (second.sent, second.waiting, len(catalogue.mails)) == (first.waiting, 0, first.waiting)
    assert sorted(told(catalogue)) == ids(first.results) and "503" in second.problem


def test_a_mended_address_gets_what_waited_but_not_what_was_dismissed_meanwhile(once, catalogue, tmp_path):
    dismissed, *rest = ids(once(notify=f"json://127.0.0.1:{free_port()}").results)
    seaglint.review(tmp_path / "maps", {dismissed: "lookalike"})
    assert once().waiting == 0 and sorted(told(catalogue)) == rest


@pytest.mark.parametrize("step", range(6))
def test_a_crash_at_any_write_loses_no_message_and_repeats_at_most_one(
    once, catalogue, monkeypatch, step, tmp_path
):
    real, writes = Journal.add_events, []

    def crash(self, *events):
        writes.append(events)
        if len(writes) == step + 1:
            raise KeyboardInterrupt
        real(self, *events)

    monkeypatch.setattr(Journal, "add_events", crash)
    with pytest.raises(KeyboardInterrupt):
        once()
    assert list(once().results) == []
    slicks = re.findall(r"^S1A\S+?(?=,)", (tmp_path / "maps/slicks.csv").read_text(), re.MULTILINE)
    assert set(told(catalogue)) == set(slicks) and 2 <= len(slicks) >= len(told(catalogue)) - 1


def test_it_looks_a_week_back_and_further_after_a_long_stop(once, catalogue, cog, tmp_path):
    now = datetime.now(UTC).replace(microsecond=0)
    assert list(once(start=None).results) == []
    late, old = (catalogue.add(cog, now - timedelta(days=days))["id"] for days in (6, 20))
    catalogue.publish()
    assert [one.name for one in once(start=None).results] == [late]
    Journal(tmp_path / "maps").add_events(rounds.Event(rounds.SEARCHED, "", time.time() - 15 * 86400))
    assert [one.name for one in once(start=None).results] == [old]


def test_the_daily_message_gives_passes_coverage_and_failures_once_a_day(once, catalogue, cog, monkeypatch):
    broken = catalogue.add(cog, datetime(2024, 6, 2, tzinfo=UTC))["id"]
    catalogue.publish().fault = lambda kind, path: "404" if broken in path else None
    once(daily=True, area=cog.footprint.buffer(0))
    once(daily=True, area=cog.footprint.buffer(0))
    (report,) = (hook["message"] for hook in catalogue.hooks if "daily" in hook["title"])
    assert "Passes scanned: 1" in report and "Failures: 1" in report and f"{broken}: " in report
    assert 80 <= int(re.search(r"oil could show: (\d+)%", report)[1]) < 100

    class Tomorrow(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(days=1)

    monkeypatch.setattr(daily, "datetime", Tomorrow)
    once(daily=True, area=cog.footprint.buffer(0))
    assert (
        "Passes scanned: 0" in catalogue.hooks[-1]["message"] and "show: 0%" in catalogue.hooks[-1]["message"]
    )


def test_it_goes_on_through_failures_and_pauses_on_a_scene_that_keeps_failing(once, catalogue, monkeypatch):
    monkeypatch.setattr(rounds.time, "sleep", lambda _: None)
    seen = []

    def note(one):
        seen.append("down" if one.problem else "".join(result.status for result in one.results))
        failing = "search" if len(seen) == 1 else "band" if len(seen) < 4 else ""
        catalogue.fault = lambda kind, _: "500" if kind == failing else None
        if len(seen) == 6:
            raise KeyboardInterrupt

    catalogue.fault = lambda kind, _: "500" if kind == "band" else None
    with pytest.raises(KeyboardInterrupt):
        once(once=False, on_round=note)
    assert seen == ["failed", "down", "failed", "", "done", ""]


def test_the_inbox_waits_for_what_is_still_being_copied(once, catalogue, product, raster, sea, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    watch = {"inbox": inbox, "catalogue": None, "area": None}
    assert not once(**watch).failed
    content, copying = product[0].read_bytes(), threading.Event()
    (inbox / "pass.zip").write_bytes(content[: len(content) // 2])
    whole = raster(sea(300, 300), "sea_20240602.tif")

    def copy_slowly():
        with (inbox / whole.name).open("wb", buffering=0) as file:
            file.write(whole.read_bytes()[:9000])
            while not copying.wait(0.01):
                file.write(b"\0")

    (thread := threading.Thread(target=copy_slowly)).start()
    try:
        waited = once(**watch)
    finally:
        copying.set()
        thread.join()
    assert (list(waited.results), waited.failed) == ([], False)
    (inbox / "pass.zip").write_bytes(content)
    shutil.copy(whole, inbox)
    done = once(**watch)
    assert [one.status for one in done.results] == ["done", "done"] and sorted(told(catalogue)) == ids(
        done.results
    )
    (inbox / "pass.zip").rename(inbox / "renamed.zip")
    assert list(once(**watch).results) == [] and "search" not in {kind for kind, *_ in catalogue.requests}


@pytest.mark.parametrize("how", ["file", "environment"])
def test_addresses_come_from_a_file_or_the_environment_and_are_shown_nowhere(
    once, catalogue, how, tmp_path, monkeypatch, caplog, capfd
):
    dead = f"json://user:{SECRET}@127.0.0.1:{free_port()}/{SECRET}"
    (file := tmp_path / "addresses.txt").write_text(
        f"\ufeff# duty\r\n\r\n {catalogue.webhook} \r\n{dead}\r\n"
    )
    monkeypatch.setenv("SEAGLINT_NOTIFY", f"{catalogue.webhook} {dead}" if how == "environment" else "")
    with caplog.at_level(1), caplog.at_level(logging.DEBUG, "apprise"):
        done = once(notify=file if how == "file" else None, daily=True)
    assert told(catalogue) and done.waiting and "did not reach address 2 (json)" in caplog.text
    assert SECRET not in caplog.text + "".join(capfd.readouterr()) + repr(done) + str(catalogue.hooks)
    assert not any(
        SECRET.encode() in one.read_bytes() for one in (tmp_path / "maps").rglob("*") if one.is_file()
    )


@pytest.mark.parametrize("address", [f"nosuch://{SECRET}", f"mailto:{SECRET}", f"json://:{SECRET}@"])
def test_a_mistyped_address_is_refused_and_not_repeated(catalogues, command, address, tmp_path):
    code, out, said = command("monitor", "--area", SEA, "--out", tmp_path, "--once", "--notify", address)
    assert code == 2 and "--notify" in said and SECRET not in out + said


def test_without_addresses_nothing_is_sent(once, monkeypatch):
    monkeypatch.delenv("SEAGLINT_NOTIFY", raising=False)
    monkeypatch.setattr(Destination, "send", lambda *_: pytest.fail("a message was sent"))
    done = once(notify=None, daily=True)
    assert ([one.status for one in done.results], done.sent, done.failed) == (["done"], 0, False)


def test_the_command_says_what_it_did(catalogue, command, tiny_folder, tmp_path):
    asked = (
        "--area",
        SEA,
        "--from",
        "2024-06-01",
        "--catalogue",
        catalogue.url,
        "--model",
        tiny_folder,
        "--land",
        "none",
    )
    code, out, _ = command(
        "monitor", *asked, "--out", tmp_path / "maps", "--once", "--notify", catalogue.webhook
    )
    assert (
        code == 0
        and f"New passes: 1 scanned, 0 failed. Messages: {len(catalogue.hooks)} sent, 0 waiting." in out
    )
