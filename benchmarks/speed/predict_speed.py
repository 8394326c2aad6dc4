"""`predict` with one view, from files to rows, and one chip from cold.

In each precision that the machine has, these take turns on the same chips: a plain timm and pytorch-ood loop
in that precision, a model of the same one network, the starter, which has a segmenter too, and the bare
compiled networks. From cold, the starter is set beside a script that only loads its two networks from
OpenVINO's own files and runs each once.
"""

import csv
import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import seaglint
from benchmarks.common import CSIRO, bare_seconds, record
from seaglint.labels.labelled import read_labelled
from seaglint.tables.write import write_table

ROUNDS, TIMED_CHIPS = 3, 64
BARE_SCRIPT = """
import sys
sys.modules["openvino_telemetry"] = None
import numpy, openvino
for file in sys.argv[1:]:
    network = openvino.Core().compile_model(file, "CPU")
    network(numpy.zeros(network.input().shape, numpy.float32))
"""


def to_rows(model, paths, **options):
    predictions = model.predict(paths, **options)
    rows = [prediction.row(model.classes) for prediction in predictions]
    write_table(io.StringIO(), list(rows[0]), rows)
    return predictions


def command(*inputs):
    """Seconds and peak megabytes of one `seaglint predict` process, and its labels."""
    start = time.perf_counter()
    arguments = [sys.executable, "-m", "seaglint", "predict", *inputs]
    process = subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True)
    labels = [row["label"] for row in csv.DictReader(process.stdout)]
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1024, labels


def timed(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def from_cold(path):
    import openvino

    from seaglint.runtime.openvino.graphs import graph_of

    with tempfile.TemporaryDirectory() as folder:
        for number, backbone in enumerate(seaglint.load().members[0].backbone.networks):
            openvino.save_model(graph_of(backbone), f"{folder}/{number}.xml", compress_to_fp16=False)
        script = [sys.executable, "-c", BARE_SCRIPT, *Path(folder).glob("*.xml")]
        pairs = [(timed(subprocess.run, script, check=True), command(path)[0]) for _ in range(8)][1:]
    bare_s, own_s = np.median(pairs, 0)
    return {"bare_script_s": bare_s, "seaglint_s": own_s, "ratio": own_s / bare_s}


def one_round(models, plain, paths):
    seconds = {name: timed(to_rows, model, paths) for name, model in models.items()}
    dinov2_s, segmenter_s = bare_seconds(models["starter"], len(paths))
    seconds |= {"plain": timed(plain, paths), "bare_dinov2": dinov2_s, "bare_both": dinov2_s + segmenter_s}
    return {name: len(paths) / value for name, value in seconds.items()}


def in_precision(setting, own_model, paths):
    from benchmarks.baselines.plain import plain_loop

    os.environ["SEAGLINT_PRECISION"] = setting
    models = {"one_network": seaglint.load(own_model), "starter": seaglint.load()}
    plain = plain_loop(models["one_network"].members[0].backbone, 1)
    one_round(models, plain, paths[:8])
    rounds = pd.DataFrame(one_round(models, plain, paths[n::ROUNDS][:TIMED_CHIPS]) for n in range(ROUNDS))
    pairs = (*((name, "plain") for name in models), ("one_network", "bare_dinov2"), ("starter", "bare_both"))
    return models["starter"].networks()[0].precision, {
        "chips_per_second": rounds.median().to_dict(),
        "ratios": {f"{own}_to_{other}": (rounds[own] / rounds[other]).median() for own, other in pairs},
    }


def main():
    os.environ["SEAGLINT_FEATURE_CACHE"] = ""
    paths = [example.path for example in read_labelled(CSIRO / "ocean-test.csv")]
    # This comes first: a child's peak memory would count whatever this process had loaded.
    whole_seconds, megabytes, _ = command(CSIRO / "ocean-test.csv")
    result = {"whole_command": {"chips": len(paths), "seconds": whole_seconds, "peak_mb": megabytes}}
    result["one_chip_from_cold"] = from_cold(paths[0])
    with tempfile.TemporaryDirectory() as folder:
        chips = pd.read_csv(CSIRO / "ocean-train.csv")[::4]
        seaglint.train(chips.assign(path=[CSIRO / path for path in chips.path]), folder, copies=0)
        result |= dict(in_precision(setting, folder, paths) for setting in ("auto", "f32"))
    record("predict_speed", result)


if __name__ == "__main__":
    main()
