"""AIS as people get it gives the same reports as a clean file."""

import bz2
import gzip
import lzma
import zipfile
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pyais
import pytest
from xopen import xopen

from seaglint import SeaglintError
from seaglint.attribution.ais import tables
from seaglint.attribution.ais.files import read_ais
from seaglint.attribution.ais.nearby import Nearby, Window
from seaglint.attribution.tracks import tracks_of
from seaglint.findings.geometry import TangentPlane

NOON = datetime(2024, 6, 3, 12, tzinfo=UTC)
REPORTS = [(219000001, NOON + timedelta(minutes=2 * n), 10.5 + n / 100, 56.25) for n in range(3)]


def near(lon=10.5, lat=56.25, time=NOON, hours=13):
    times = time.timestamp() - 3600 * hours, time.timestamp() + 3600
    return Nearby([[Window(np.array([lon]), np.array([lat]), 40_000, *times)]])


def read(path, nearby=None):
    found = read_ais(path, nearby or near()).reports.get(0)
    return (
        []
        if found is None
        else [
            (int(r.id), datetime.fromtimestamp(round(r.time_s), UTC), round(r.lon, 4), round(r.lat, 4))
            for r in found.itertuples()
        ]
    )


def table(header, row, more=()):
    rows = (
        row.format(id=i, t=t, x=x, y=y, s=int(t.timestamp()), local=t + timedelta(hours=2))
        for i, t, x, y in REPORTS
    )
    return "\n".join([header, *more, *rows, ""])


CLEAN = table("mmsi,time,lon,lat", "{id},{t:%Y-%m-%dT%H:%M:%SZ},{x},{y}")
DANISH = "# Timestamp,Type of mobile,MMSI,Latitude,Longitude,Navigational status,Name"
LAYOUTS = {
    "old MarineCadastre": table(
        "MMSI,BaseDateTime,LAT,LON,SOG,VesselName,IMO", "{id},{t:%Y-%m-%dT%H:%M:%S},{y},{x},1,A,"
    ),
    "new MarineCadastre": table(
        "mmsi,base_date_time,longitude,latitude,vessel_name", "{id},{t:%Y-%m-%d %H:%M:%S},{x},{y},"
    ),
    "Danish": table(
        DANISH,
        "{t:%d/%m/%Y %H:%M:%S},Class A,{id},{y},{x},Unknown value,Unknown",
        [
            "03/06/2024 12:00:00,Base Station,2190064,56.25,10.5,,",
            "03/06/2024 12:00:00,AtoN,219000009,56.25,10.5,,",
            "03/06/2024 12:01:00,Class A,219000001,91.0,0.0,,",
        ],
    ),
    "Global Fishing Watch": table("ssvid,timestamp,lon,lat", "{id},{t:%Y-%m-%d %H:%M:%S} UTC,{x},{y}"),
    "a zone": table("Vessel ID,Time,Lon,Lat", "{id},{local:%Y-%m-%dT%H:%M:%S}+02:00,{x},{y}"),
    "Unix seconds": table("id\tt\tx\ty", "{id}\t{s}\t{x}\t{y}"),
    "Unix milliseconds": table("id|epoch|lng|lat", "{id}.0|{s}000|{x}|{y}"),
    "digits": table("MMSI,Timestamp,Lon,Lat", "{id},{t:%Y%m%d%H%M%S},{x},{y}"),
    "date and time apart": table(
        "MMSI,Date,Time (UTC),Longitude (°),Latitude (°)", "{id},{t:%Y-%m-%d},{t:%H:%M},{x},{y}"
    ),
    "a spreadsheet's": "\ufeffAIS export\r\n\r\n"
    + table("MMSI;ZEIT;TIME;LONGITUDE;LATITUDE", "{id};;{t:%d#%m#%Y %H:%M};{x};{y}", [";;;;"])
    .replace(".", ",")
    .replace("#", ".")
    .replace("\n", "\r\n"),
    "month first": table("mmsi,time,lon,lat", "{id},{t:%m/%d/%Y %I:%M:%S %p},{x},{y}")
    + "1,06/25/2024 01:00:00 AM,0,5\n",
    "hemispheres": table("mmsi,time,lon,lat", '{id},{t:%d %b %Y %H:%M},"{x} E",56°15\'N'),
    "not available": table(
        "mmsi,time,lon,lat",
        "{id},{t:%Y-%m-%d %H:%M:%S},{x},{y},",
        [
            "219000001,2024-06-03 12:01:00,181,91",
            "0,2024-06-03 12:01:00,10.5,56.2",
            "mmsi,time,lon,lat",
            "992190001,2024-06-03 12:01:00,10.5,56.2",
        ],
    ),
    "grouped digits": table("MMSI,time,lon,lat", '"{id:,}",{t:%Y-%m-%d %H:%M},{x},{y}'),
    "repeats": CLEAN + CLEAN,
    "old Mac lines": CLEAN.replace("\n", "\r"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("block_bytes", [70, 10_000])
def test_every_layout_gives_the_same_reports(tmp_path, layout, block_bytes, monkeypatch):
    monkeypatch.setattr(tables, "BLOCK_BYTES", block_bytes)
    (path := tmp_path / "ais.csv").write_bytes(LAYOUTS[layout].encode())
    assert read(path) == REPORTS


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst", "zip"])
def test_compressed_files_are_read_and_refused_if_cut_short(tmp_path, suffix):
    path = tmp_path / f"ais.csv.{suffix}"
    if suffix == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("README.txt", "About")
            archive.writestr("day/ais.csv", CLEAN)
    else:
        with {"gz": gzip.open, "bz2": bz2.open, "xz": lzma.open, "zst": xopen}[suffix](path, "wt") as file:
            file.write(CLEAN)
    assert read(path) == REPORTS
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(SeaglintError, match="cut short or damaged"):
        read(path)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            table("mmsi,time,lon,lat", "{id},{t:%d/%m/%Y %H:%M},{x},{y}"),
            "the day or the month could be first",
        ),
        (table("mmsi,date,lon,lat", "{id},{t:%Y-%m-%d},{x},{y}"), "lack the hour"),
        (table("mmsi,time,lon,lat", "2.19E+08,{t:%Y-%m-%d %H:%M},{x},{y}"), "rounded its ids"),
        (
            table("mmsi,lon,lat", "{id},{x},{y}"),
            "no column holds a time; its columns seem to be mmsi, lon, lat",
        ),
        ("!AIVDM,1,1,,A,15N1u<PP1FJuvSRHOE6QIwwh0HQ6,0*30\n", "have no times"),
        (table("mmsi,time,lon,lat", "{id},{t:%Y-%m-%d %H:%M},({x}),{y}"), "no row has a position"),
        ("", "it is empty"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(tmp_path, text, said):
    (path := tmp_path / "ais.csv").write_text(text)
    with pytest.raises(SeaglintError, match=f"ais.csv: .*{said}"):
        read(path)


@pytest.mark.parametrize(
    "line",
    ["\\s:x,c:{s}*00\\{nmea}", "{nmea},r003669946,{s}", "{t:%Y-%m-%d %H:%M:%S} {nmea}", "{s}000;{nmea}"],
)
def test_nmea_with_times_and_names(tmp_path, line):
    named = pyais.encode_dict({"type": 5, "mmsi": 219000001, "shipname": "ALFA"})
    station = pyais.encode_dict({"type": 4, "mmsi": 2190064, "lon": 10.5, "lat": 56.25})
    lines = [line.format(nmea=named[0], s=0, t=NOON), line.format(nmea=station[0], s=0, t=NOON)]
    for mmsi, time, lon, lat in REPORTS:
        (sentence,) = pyais.encode_dict({"type": 1, "mmsi": mmsi, "lon": lon, "lat": lat})
        damaged = sentence[:20] + "0" * 4 + sentence[24:]
        lines += [line.format(nmea=one, s=int(time.timestamp()), t=time) for one in (damaged, sentence)]
    (path := tmp_path / "log.nmea").write_text("\n".join([*lines, line.format(nmea=named[1], s=0, t=NOON)]))
    assert read(path) == REPORTS and set(read_ais(path, near()).reports[0].name) == {"ALFA"}


def test_only_what_is_near_in_place_and_time_is_kept_across_180_too(tmp_path):
    rows = [(1, 179.9, 0), (2, -179.9, 0), (3, 180.1, 0), (4, 178.0, 0), (5, 179.9, -20), (6, 179.9, 3)]
    text = "".join(f"{i},{NOON + timedelta(hours=h)},{lon},-17\n" for i, lon, h in rows)
    (path := tmp_path / "ais.csv").write_text("id,time,lon,lat\n" + text)
    assert [(i, lon) for i, _, lon, _ in read(path, near(180, -17))] == [(1, 179.9), (2, -179.9), (3, -179.9)]


def test_real_files(shared):
    harbour = shared / "ais/NYHarbor_2020_06_30_first_hour.csv"
    found = read_ais(harbour, near(-74, 40.65, datetime(2020, 6, 30, 1, tzinfo=UTC))).reports[0]
    assert set(found.id) == set(pd.read_csv(harbour).MMSI.astype(str)) and (found.name != "").mean() > 0.9
    tagged = shared / "ais/libais_tagblock.nmea"
    first = pyais.decode("!AIVDM,1,1,,B,13F?Vv700<DJuLEtvep`iToV0<00,0*78")
    time = datetime.fromtimestamp(1418172113, UTC)
    assert (first.mmsi, time) == read(tagged, near(first.lon, first.lat, time))[0][:2]
    assert read_ais(shared / "ais/libais_typeexamples.nmea", near()).extent.hours


def test_a_jump_is_dropped_and_two_ships_with_one_number_are_two_tracks():
    def tracks(lons):
        reports = pd.DataFrame(
            {"id": "1", "name": "", "time_s": 60.0 * np.arange(len(lons)), "lon": lons, "lat": 0.0}
        )
        return [
            np.round(one.places.real / 111_195, 1).tolist()
            for one in tracks_of(reports, 0, TangentPlane(0, 0))
        ]

    assert tracks([0.3, 0, 0, 0.3, 0, 0, 0]) == [[0] * 5]
    assert sorted(tracks([0, 0.3] * 4)) == [[0] * 4, [0.3] * 4]
