"""Scans and predictions on a real Ray cluster of two one-core nodes, against local runs."""

import csv
import io
import json
import os
import re
import runpy
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

import seaglint
from seaglint.cluster.shared_files import SharedFile
from seaglint.simulate.product import Swath
from seaglint.simulate.scene import write_scene

ray = pytest.importorskip("ray")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc and Linux signals")

# As sitecustomize, this runs in every Python process of the cluster. It notes what they open, acts on an
# input's name, and refuses any connection that would leave this machine.
WITNESS = """
import os, sys, time
from pathlib import Path

here, node = Path(__file__).parent, os.environ["LOOPBACK_NODE"]

def note(kind, *words):
    with open(here / "notes", "a") as notes:
        print(kind, os.getpid(), node, *words, file=notes)

def noting(last_stage):
    def run(*arguments):
        try:
            (here / "kill-one").unlink()
            os.kill(os.getpid(), 9)
        except FileNotFoundError:
            note("scanned")
        return last_stage(*arguments)
    return run

def witness(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        address = arguments[1] if event in ("socket.connect", "socket.sendto") else arguments
        if isinstance(address, tuple) and address[0] not in ("127.0.0.1", "localhost"):
            note("outside", address[0])
            raise OSError("only loopback is allowed")
    if event != "open" or not isinstance(arguments[0], str | Path):
        return
    name, mode = os.path.basename(arguments[0]), arguments[1] or ""
    if name == "model.json" and "r" in mode and not hasattr(note, "loaded"):
        note.loaded = True
        note("load", os.environ["OMP_NUM_THREADS"])
        if scanner := sys.modules.get("seaglint.scanning.scanner"):
            scanner.Scanner.analyse = noting(scanner.Scanner.analyse)
    elif name.startswith("deadly"):
        note("died")
        os.kill(os.getpid(), 9)
    elif name.startswith("held") and (here / f"hold-{node}").exists():
        note("held")
        while (here / f"hold-{node}").exists():
            time.sleep(0.05)

sys.addaudithook(witness)
"""
SMALL = Swath(lines=500, pixels=900)


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def running(tiny_model, tmp_path_factory):
    tiny_model.networks("cpu")  # Compiled into the cache, which saves each worker the import of torch.
    witness = tmp_path_factory.mktemp("witness")
    (witness / "sitecustomize.py").write_text(WITNESS)
    environment = {
        "PYTHONPATH": os.pathsep.join([str(witness), str(Path(seaglint.__file__).parents[1])]),
        "SEAGLINT_CACHE": os.environ["SEAGLINT_CACHE"],
        "OMP_NUM_THREADS": "2",  # More than a worker's share.
        "RAY_health_check_initial_delay_ms": "0",
        "RAY_health_check_period_ms": "300",
    }
    loopback = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/loopback.py"))["Loopback"]
    with closing(loopback(environment)) as cluster, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", cluster.key["RAY_AUTH_TOKEN"])
        cluster.witness = witness
        cluster.noted = lambda kind: [
            line.split()[1:] for line in (witness / "notes").read_text().splitlines() if line.startswith(kind)
        ]
        (witness / "notes").touch()
        cluster.add_node()
        cluster.add_node()
        yield cluster


@pytest.fixture
def cluster(running):
    yield running
    for marker in running.witness.glob("hold-*"):
        marker.unlink()
    outside = running.noted("outside")
    (running.witness / "notes").write_text("")
    assert not outside


@pytest.fixture(autouse=True)
def no_route_to_a_name_server(monkeypatch):
    def refuse(*_):
        raise AssertionError("Ray was left to find this machine's address by routing to a public server")

    # What Seaglint's own import sets, where these tests have imported Ray before it.
    monkeypatch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)
    monkeypatch.setattr("ray._private.ray_constants.NUM_REDIS_GET_RETRIES", 1)
    monkeypatch.setattr("ray._private.services.node_ip_address_from_perspective", refuse)


@pytest.fixture(scope="module")
def products(tmp_path_factory):
    folder = tmp_path_factory.mktemp("products")
    for seed in range(4):
        write_scene(folder / f"{seed}.zip", [], swath=SMALL, seed=seed)
    return sorted(folder.iterdir())


@pytest.fixture
def scenes(products, tmp_path, monkeypatch):
    """Copies simulated products to the given relative paths."""
    monkeypatch.chdir(tmp_path)

    def copy(*names):
        for number, name in enumerate(names):
            Path(name).parent.mkdir(exist_ok=True)
            shutil.copy(products[number % len(products)], name)
        return names

    return copy


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def assert_same_scans(folder, expected):
    """The same files, and the same tables and layers up to rounding."""
    ours, theirs = contents(folder), contents(expected)
    assert ours.keys() == theirs.keys()
    for name in (name for name in ours if name.endswith((".geojson", ".csv"))):
        found, wanted = (figures(re.sub(r"[][{}:]", ",", files[name].decode())) for files in (ours, theirs))
        assert found == pytest.approx(wanted, abs=1e-3), name


def figures(text):
    """A table's cells in one list. The last digit of a sum can depend on its batch."""

    def parsed(cell):
        try:
            return float(cell)
        except ValueError:
            return cell

    return [parsed(cell) for row in csv.reader(io.StringIO(text)) for cell in row]


def test_a_scan_that_loses_a_worker_writes_what_a_local_scan_does(cluster, scenes, tiny_folder, command):
    names = scenes("x/vv.zip", "y/vv.zip", "c.zip", "d.zip")
    Path("bad.zip").write_text("not a zip")
    square = [[-30.05, 44.95], [-30, 44.95], [-30, 45], [-30.05, 45], [-30.05, 44.95]]
    Path("land.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [square]}))
    call = ["scan", *names, "bad.zip", "gone.zip", "--model", tiny_folder, "--land", "land.geojson"]
    call += ["--watch", "oil"]
    local_code, local_text, _ = command(*call, "--out", "local")

    (cluster.witness / "kill-one").touch()
    code, text, _ = command(*call, "--out", "maps", "--cluster", cluster.address)
    assert not (cluster.witness / "kill-one").exists()
    assert (code, text) == (local_code, local_text.replace("local/", "maps/"))
    assert_same_scans("maps", "local")
    assert len(list(Path("maps").glob("*/report.html"))) == len(cluster.noted("scanned")) == 4
    loads = cluster.noted("load")
    assert len({pid for pid, _, _ in loads}) == len(loads) <= 3
    assert {(node, cores) for _, node, cores in loads} == {("0", "1"), ("1", "1")}

    again = seaglint.scan(
        tiny_folder, names, "maps", land="land.geojson", watch="oil", cluster=cluster.address
    )
    assert [result.skipped for result in again] == [True] * 4
    assert cluster.noted("load") == loads
    assert not ray.is_initialized()


def test_a_scene_that_kills_workers_or_is_unseen_fails_alone(cluster, scenes, tiny_model):
    scenes("deadly.zip", "a.zip", "b.zip")
    # Each process has a working folder of its own, so only this one finds the link's target.
    Path("unshared.zip").symlink_to("/proc/self/cwd/b.zip")
    unsaved = replace(tiny_model, name="unsaved model")
    names = ["deadly.zip", "unshared.zip", "a.zip"]
    deadly, unshared, sound = seaglint.scan(unsaved, names, land="none", cluster=cluster.address)
    assert (deadly.status, unshared.status) == ("failed", "failed")
    assert "3 workers died" in deadly.problem
    assert len(cluster.noted("died")) == 3
    assert f"cannot see {Path.cwd() / 'unshared.zip'}" in unshared.problem
    assert sound.tiles
    assert sound.summary == seaglint.scan(unsaved, "a.zip", land="none")[0].summary


def test_rows_and_explanations_are_the_local_ones_in_order(
    cluster, simulated, tiny_folder, command, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(simulated / "test", "chips")
    Path("listed.csv").write_text("path,site\nchips/oil/oil_0000.png,north\ngone.png,south\n")
    call = ["predict", "listed.csv", "chips", "--model", tiny_folder, "--watch", "oil", "--all-views"]
    local_code, local_table, _ = command(*call, "--explain", "local")
    code, table, _ = command(*call, "--explain", "why", "--cluster", cluster.address)
    assert (code, local_code, len(table.splitlines())) == (1, 1, 41)
    assert figures(table) == pytest.approx(figures(local_table), abs=1e-3)
    assert contents("why").keys() == contents("local").keys()
    found, expected = (figures(Path(name, "explanations.csv").read_text()) for name in ("why", "local"))
    assert found == pytest.approx(expected, abs=1e-3)


def test_a_chip_that_kills_workers_costs_only_its_own_row(cluster, simulated, tiny_folder, command, tmp_path):
    chips = sorted(simulated.glob("test/*/*.png"))[:20]
    chips.insert(3, shutil.copy(chips[0], tmp_path / "deadly.png"))
    expected = [one.label for one in seaglint.predict(tiny_folder, chips)]
    expected[3] = ""
    code, table, messages = command("predict", *chips, "--model", tiny_folder, "--cluster", cluster.address)
    # Ray tells of each death on standard output, unless it is led away.
    assert "raylet" in messages
    rows = list(csv.DictReader(io.StringIO(table)))
    assert [(row["path"], row["label"]) for row in rows] == list(zip(map(str, chips), expected, strict=True))
    assert code == 1
    assert "died" in rows[3]["problem"]


def test_a_programs_own_connection_stays_open_and_gets_its_cores_back(cluster, tiny_model, monkeypatch):
    arrays = list(np.random.default_rng(0).gamma(4, 20, (3, 96, 96)).astype(np.float32))
    with ray.init(cluster.address, log_to_driver=False):
        kept = ray.put("the program's own")
        found = seaglint.predict(tiny_model, arrays, cluster=cluster.address)
        assert [one.score for one in found] == pytest.approx(
            [p.score for p in tiny_model.predict(arrays)], abs=1e-3
        )
        assert len(cluster.noted("load")) == 1
        with pytest.raises(seaglint.UsageError, match="already connected"):
            seaglint.predict(tiny_model, arrays, cluster="127.0.0.1:1")
        monkeypatch.setattr("seaglint.cluster.pool.metadata.version", lambda _: "99.0")
        with pytest.raises(seaglint.SeaglintError, match=r"has Seaglint .* from 99\.0\. Install the same"):
            seaglint.predict(tiny_model, arrays, cluster=cluster.address)
        assert ray.get(kept) == "the program's own"
        eventually(lambda: ray.available_resources().get("CPU") == 2)


def test_ctrl_c_keeps_finished_scenes_and_releases_the_workers(cluster, scenes, tiny_folder):
    call = ["scan", *scenes("a.zip", "held.zip"), "--model", tiny_folder, "--land", "none", "--out", "maps"]
    for node in "01":
        (cluster.witness / f"hold-{node}").touch()
    command = [sys.executable, "-m", "seaglint", *call, "--cluster", cluster.address]
    environment = {**os.environ, "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    # A background job ignores SIGINT, and its children would too. A handler is not inherited.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        signal.signal(signal.SIGINT, before)
        try:
            eventually(lambda: cluster.noted("held") and Path("maps/a/scan.json").exists())
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            text, messages = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, text) == (130, b""), messages
    assert b"Traceback" not in messages
    assert [path.name for path in Path("maps").iterdir() if path.is_dir()] == ["a"]
    assert Path("maps/scenes.csv").exists()
    eventually(lambda: not any(psutil.pid_exists(int(pid)) for pid, *_ in cluster.noted("load")))


def test_a_node_that_joins_takes_over_from_one_that_is_lost(cluster, scenes, tiny_model):
    names = scenes("held-a.zip", "held-b.zip")
    for node in "01":
        (cluster.witness / f"hold-{node}").touch()

    def replace_a_node():
        try:
            eventually(lambda: len(cluster.noted("held")) == 2)
            cluster.kill_node(1)
            cluster.add_node()
            eventually(lambda: cluster.noted("scanned"))
        finally:
            (cluster.witness / "hold-0").unlink()

    with ThreadPoolExecutor() as threads:
        replacing = threads.submit(replace_a_node)
        seaglint.scan(tiny_model, names, "maps", land="none", cluster=cluster.address)
    replacing.result()
    assert [node for _, node in cluster.noted("scanned")] == ["2", "0"]
    seaglint.scan(tiny_model, names, "local", land="none")
    assert_same_scans("maps", "local")


def test_an_address_without_a_cluster_gets_one_line_and_starts_none(simulated, tiny_folder, command):
    call = ["predict", simulated / "test", "--model", tiny_folder, "--cluster"]
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed = f"127.0.0.1:{unused.getsockname()[1]}"
        for address, expected, cause in [
            (closed, 1, "no Ray cluster answers"),
            *((wrong, 2, "HOST:PORT") for wrong in ("local", "", f"http://{closed}", "127.0.0.1:99999")),
        ]:
            code, table, messages = command(*call, address)
            assert (code, table) == (expected, "")
            assert cause in messages.splitlines()[-1]
            assert not ray.is_initialized()


def test_ray_is_imported_without_its_look_ups_and_the_environment_is_left_as_it_was():
    program = """
import os
from seaglint.cluster.connection import _import_ray

settings = _import_ray()._private.ray_constants
assert not settings.ENABLE_RAY_CLUSTER and not settings.RAY_ENABLE_UV_RUN_RUNTIME_ENV
assert not any(name.startswith("RAY_ENABLE") for name in os.environ)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_without_the_flag_ray_is_not_imported_and_no_port_is_open(scenes, simulated, tiny_folder, tiny_model):
    program = """
import sys, psutil, seaglint
from seaglint.cli.app import app

model, chips = sys.argv[1:]
app(["scan", "a.zip", "--model", model, "--out", "maps", "--land", "none"], standalone_mode=False)
app(["predict", chips, "--model", model, "--out", "rows.csv"], standalone_mode=False)
assert "ray" not in sys.modules
assert not psutil.Process().net_connections() and not psutil.Process().children()

sys.modules["ray"] = None
seaglint.predict(model, chips, cluster="127.0.0.1:1")
"""
    scenes("a.zip")
    command = [sys.executable, "-c", program, tiny_folder, simulated / "test/oil"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stderr.splitlines()[-1].endswith(
        'needs Ray. Install it with: pip install "seaglint[cluster]"'
    )
    assert Path("rows.csv").exists()
    assert Path("maps/a/scan.json").exists()


@pytest.mark.parametrize(
    ("tasks", "on_gpus", "memory_gb", "cores"),
    [
        (99, False, 1, 1),
        (99, False, 16, 2),
        (4, False, 1, 4),
        (1, False, 1, 12),
        (99, True, 1, 6),
        (1, True, 1, 8),
    ],
)
def test_workers_share_out_the_cores_that_tasks_gpus_or_memory_leave(tasks, on_gpus, memory_gb, cores):
    from seaglint.cluster.pool import cores_a_worker

    nodes = [{"CPU": 12.0, "GPU": 2.0, "memory": 64e9}, {"CPU": 8.0, "memory": 64e9}, {"memory": 64e9}]
    assert cores_a_worker(nodes, tasks, on_gpus, memory_gb * 10**9) == cores


def test_another_file_at_the_same_path_is_not_taken_for_the_input(tmp_path):
    (path := tmp_path / "chip.png").write_text("one")
    sent = SharedFile.of(path)
    assert not sent.problem()
    path.write_text("two")
    os.utime(path, (0, 0))
    assert "sees another file" in sent.problem()


def test_workers_read_a_catalogues_scenes_with_the_callers_keys(
    cluster, tiny_model, catalogues, cog, tmp_path
):
    served = catalogues("cdse")
    served.add(cog)
    asked = {"area": cog.footprint, "start": "2024-06-01", "catalogue": served.publish().url, "land": "none"}
    seaglint.scan(tiny_model, out=tmp_path / "local", **asked)
    (result,) = seaglint.scan(tiny_model, out=tmp_path / "maps", cluster=cluster.address, **asked)
    assert result.status == "done" and cluster.noted("scanned")
    assert_same_scans(tmp_path / "maps", tmp_path / "local")
