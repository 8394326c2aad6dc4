"""`predict`, from files to rows, beside a plain batched timm loop in fp32. Run ocean.py first."""

import csv
import io
import os
import statistics
import subprocess
import sys
import time

import numpy as np
from common import CSIRO, WORK, record

import seaglint
from seaglint.chips.labelled import read_labelled
from seaglint.chips.table import write_table

ROUNDS, TIMED_CHIPS = 5, 64


def plain_loop(backbone):
    import timm
    import torch
    from PIL import Image

    network = timm.create_model(
        backbone.name, pretrained=True, img_size=backbone.size_px, num_classes=7
    ).eval()

    def prepared(path):
        grey = np.asarray(Image.open(path).convert("L").resize((backbone.size_px,) * 2), np.float32)
        low, high = np.percentile(grey, (0.5, 99.5))
        return torch.from_numpy(np.clip((grey - low) / (high - low), 0, 1)).float().expand(3, -1, -1)

    @torch.inference_mode()
    def run(paths):
        rows = csv.writer(io.StringIO())
        for start in range(0, len(paths), 16):
            batch = torch.stack([prepared(path) for path in paths[start : start + 16]])
            rows.writerows(network(batch).softmax(1).tolist())

    return run


def command(*inputs):
    """Seconds and peak megabytes of one `seaglint predict` process, and its labels."""
    start = time.perf_counter()
    arguments = [sys.executable, "-m", "seaglint", "predict", *inputs, "--model", WORK / "ocean"]
    process = subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True)
    labels = [row["label"] for row in csv.DictReader(process.stdout)]
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1024, labels


def main():
    paths = [example.path for example in read_labelled(CSIRO / "ocean-test.csv")]
    # These come first: a child's peak memory would count whatever this process had loaded.
    command(paths[0])
    cold = [command(paths[0])[0] for _ in range(5)]
    whole_seconds, megabytes, labels = command(CSIRO / "ocean-test.csv")

    model = seaglint.load(WORK / "ocean")

    def ours(paths):
        rows = [prediction.row(model.classes) for prediction in model.predict(paths)]
        write_table(io.StringIO(), list(rows[0]), rows)

    runs, seconds = {"timm": plain_loop(model.members[0].backbone), "seaglint": ours}, {}
    for number in range(ROUNDS + 1):
        for name, run in runs.items():
            start = time.perf_counter()
            run(paths[: TIMED_CHIPS if number else 16])
            seconds.setdefault(name, []).append(time.perf_counter() - start)
    ratios = [plain / fast for plain, fast in zip(seconds["timm"][1:], seconds["seaglint"][1:], strict=True)]

    os.environ["SEAGLINT_PRECISION"] = "f32"
    exact = [prediction.label for prediction in model.predict(paths, device="torch-cpu")]
    record(
        "predict_speed",
        {
            "chips_per_second": {name: TIMED_CHIPS / statistics.median(s[1:]) for name, s in seconds.items()},
            "ratio_in_each_round": ratios,
            "same_label_as_torch_fp32": {"chips": len(exact), "same": sum(map(str.__eq__, labels, exact))},
            "one_chip_cold_seconds": cold,
            "whole_command": {"chips": len(paths), "seconds": whole_seconds, "peak_mb": megabytes},
        },
    )


if __name__ == "__main__":
    main()
