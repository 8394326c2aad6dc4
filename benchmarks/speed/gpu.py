"""Swin-v2-Large on one GPU, training and predicting, beside plain timm loops. Needs no network and no data.

Weights are random and chips are simulated. Training is one epoch of `fine_tune` with the `paper` recipe's
values, timed from its third step, taking turns with the plain loop in fp32 and in mixed precision.
It is then run under a cap on memory, and compiled as a long run would be. Predicting is `model.predict` from
PNG files with one member, beside a batched fp32 loop. A network that has barely learned says little about how
many real chips would exit early, so of the two figures for 32 views only `all_views` carries over.
"""

import argparse
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from accelerate.utils import release_memory
from PIL import Image
from torchvision.transforms.v2 import functional

import seaglint
from benchmarks.baselines.plain_tuning import halves, ours, pictures, plain, plain_network, precision, timed
from benchmarks.common import record
from seaglint.readers.chip import read_chip
from seaglint.runtime.backbone import Backbone
from seaglint.runtime.cores import usable_cores
from seaglint.runtime.torch.modules import find_weights
from seaglint.runtime.torch.network import torch_device
from seaglint.runtime.torch.precision import half_precision
from seaglint.simulate.chips import CLASSES, write_chips
from seaglint.training.finetune import loop as finetune
from seaglint.training.recipe import load_recipe

CAP_BYTES = 24e9
VIEWS, PLAIN_BATCH = 32, 64


def training(recipe, files, device, options):
    name, cuda = recipe.backbone[0], device.type == "cuda"
    start = Backbone(name, recipe.size, "last", find_weights(name, recipe.size, "random", 0))
    count = options.steps * recipe.batch_size
    files = [
        files[row] for row in np.random.default_rng(0).permutation(count + recipe.batch_size) % len(files)
    ]
    prepared = pictures(map(read_chip, files), [file.parent.name for file in files], recipe.size)

    def measure(run):
        release_memory()
        if cuda:
            torch.cuda.reset_peak_memory_stats(device)
        try:
            figures = timed(run, start, *halves(prepared, count), recipe, device)
        except (torch.OutOfMemoryError, seaglint.SeaglintError) as error:
            return {"failed": str(error).splitlines()[0]}
        return figures | ({"peak_gb": torch.cuda.max_memory_reserved(device) / 1e9} if cuda else {})

    loop = partial(plain, workers=min(4, usable_cores() - 1))
    runs = {"timm fp32": loop, "timm mixed": partial(loop, half=half_precision(device)), "seaglint": ours}
    rounds = [{name: measure(run) for name, run in runs.items()} for _ in range(options.rounds)]
    result = {"precision": precision(device), "batch_size": recipe.batch_size, "rounds": rounds}
    for name in ("timm fp32", "timm mixed"):
        result[f"ratio to {name}"] = [
            one["seaglint"]["chips_per_second"] / one[name]["chips_per_second"]
            for one in rounds
            if "failed" not in one["seaglint"] | one[name]
        ]
    if cuda:
        cap = min(CAP_BYTES, total := torch.cuda.get_device_properties(device).total_memory)
        torch.cuda.set_per_process_memory_fraction(cap / total, device)
        result["capped"] = {"cap_gb": cap / 1e9, **measure(ours)}
        torch.cuda.set_per_process_memory_fraction(1.0, device)
        with patch.object(finetune, "STEPS_WORTH_COMPILING", 0):
            result["compiled"] = measure(ours)
    return result


def plain_loop(backbone, device):
    network, size = plain_network(backbone, len(CLASSES)).eval().to(device), [backbone.size_px] * 2

    def prepared(file):
        grey = np.asarray(Image.open(file).convert("L").resize(size), np.float32)
        low, high = np.percentile(grey, (0.5, 99.5))
        return torch.from_numpy(np.clip((grey - low) / (high - low), 0, 1)).float()[None]

    def view(batch, number):
        if crop := number // 8:
            side = int(0.9 * size[0])
            top, left = ((size[0] - side) * share for share in divmod(crop, 2))
            batch = functional.resized_crop(batch, top, left, side, side, size)
        batch = batch.rot90(number % 4, (2, 3))
        return batch.flip(3) if number % 8 > 3 else batch

    @torch.inference_mode()
    def run(files, views):
        for start in range(0, len(files), PLAIN_BATCH):
            batch = torch.stack([prepared(file) for file in files[start : start + PLAIN_BATCH]]).to(device)
            (sum(network(view(batch, number)).softmax(1) for number in range(views)) / views).tolist()

    return run


def predicting(model, files, device, options):
    name = "torch-cpu" if device.type == "cpu" else str(device)
    loop, predict = plain_loop(model.members[0].backbone, device), partial(model.predict, device=name)
    runs = {
        "timm, 1 view": (partial(loop, views=1), 8),
        "1 view": (partial(predict, views=1), 8),
        "timm, 32 views": (partial(loop, views=VIEWS), 1),
        "32 views, all_views": (partial(predict, all_views=True), 1),
        "32 views": (predict, 1),
    }
    rates = {name: [] for name in runs}
    for number in range(options.rounds + 1):
        for name, (run, times) in runs.items():
            chosen = [files[row % len(files)] for row in range(options.chips * times)]
            began = time.perf_counter()
            run(chosen)
            # The first round warms up.
            rates[name] += [len(chosen) / (time.perf_counter() - began)] if number else []
    pairs = {"1 view": "timm, 1 view", "32 views, all_views": "timm, 32 views", "32 views": "timm, 32 views"}
    return {
        "chips_per_second": {name: statistics.median(own) for name, own in rates.items()},
        "ratio_in_each_round": {own: np.divide(rates[own], rates[other]) for own, other in pairs.items()},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backbone")
    parser.add_argument("--size", type=int)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--steps", type=int, default=30, help="of training in each round, 3 or more")
    parser.add_argument("--chips", type=int, default=64, help="to predict with 32 views in each round")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if options.device.startswith("cuda") and not torch.cuda.is_available():
        parser.error("torch finds no GPU. To try the script: --device cpu --backbone test_vit --size 32")
    if options.device == "cpu" and not options.backbone:
        parser.error("Swin-v2-Large would take hours on a CPU. Name a tiny --backbone, such as test_vit.")
    device = torch_device("cuda:0" if options.device == "cuda" else options.device)
    values = {"backbone": options.backbone, "size": options.size, "weights": "random", "epochs": 1}
    recipe = load_recipe("paper", **values)

    with tempfile.TemporaryDirectory() as folder:
        train, test = (
            write_chips(Path(folder, str(seed)), count, size_px=recipe.size, seed=seed)
            for seed, count in enumerate((min(60, 2 * options.steps), 8))
        )
        trained = training(recipe, sorted(train.rglob("*.png")), device, options)
        name = "torch-cpu" if device.type == "cpu" else str(device)
        model = seaglint.train(train, recipe="paper", members=1, early_exit=True, device=name, **values)
        predicted = predicting(model, sorted(test.rglob("*.png")), device, options)
    record(
        "gpu",
        {
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
            "torch": torch.__version__,
            "backbone": recipe.backbone[0],
            "size_px": recipe.size,
            "training": trained,
            "predicting": predicted,
        },
    )


if __name__ == "__main__":
    main()
