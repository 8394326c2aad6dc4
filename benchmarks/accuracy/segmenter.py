"""The segmenter alone: on real pictures, on whole real seas, and beside the outliner.

It writes its recall into its card, and draws its map of each sea in work/segmenter/, to be looked at.
All of these are validation data.
"""

import json
import time

import numpy as np
import shapely
from PIL import Image
from scipy import ndimage
from scipy.special import expit

import seaglint
from benchmarks.accuracy.phenomena import HEADING, SEAS, pictures, recall_table, recalls
from benchmarks.accuracy.slicks import published_mask, scores
from benchmarks.cards import into_segmenter_card
from benchmarks.common import WORK, record
from seaglint.detection.slicks.outliner.inputs import sea_statistics, to_pixels
from seaglint.detection.slicks.outliner.scales import EDGE_LOGIT, outline
from seaglint.readers.chip import read_chip
from seaglint.runtime.backbone import Backbone
from seaglint.runtime.devices import open_network
from seaglint.runtime.segmenter.architecture import MAPS, SIDE_MULTIPLE_PX, STRIDE_PX
from seaglint.runtime.segmenter.inputs import channels
from seaglint.runtime.segmenter.weights import PACKAGED
from seaglint.runtime.weights import Weights

CLASSES = MAPS[: MAPS.index("eddy_centres")]
COLOURS = {
    "biological_slicks": (0, 200, 0),
    "eddies": (255, 0, 255),
    "front": (255, 255, 0),
    "internal_waves": (255, 140, 0),
    "low_wind": (0, 60, 255),
    "oil": (255, 0, 0),
    "rain": (0, 255, 255),
    "ships": (255, 255, 255),
    "wind_farms": (255, 150, 200),
    "eddy_centres": (90, 0, 90),
    "not_sea": (140, 90, 40),
}
MARKED_PIXEL_KM = 0.2


def on_pictures():
    """The answer is the class most surely present, or plain sea if none is. Films give way to an eddy."""
    (encoder,) = seaglint.load().encoders()
    paths, truths = zip(*pictures(), strict=True)
    embeddings = encoder.segmenter(np.stack([encoder.preprocess(read_chip(path))[1] for path in paths]))
    present = embeddings[:, encoder.segmenter.blocks["presence"]][:, : len(CLASSES)]
    present[present[:, MAPS.index("eddies")] > 0.5, MAPS.index("biological_slicks")] = 0
    return recalls(truths, np.where(present.max(1) > 0.5, np.array(CLASSES)[present.argmax(1)], "plain_sea"))


def segmented(chip):
    """Each map's probabilities on the image's own pixels, and the network's seconds a megapixel."""
    height, width = chip.valid.shape
    level = to_pixels(sea_statistics(chip.amplitude, chip.valid)[0], slice(0, height), slice(0, width))
    side = max(height, width) + -max(height, width) % SIDE_MULTIPLE_PX
    sea = np.pad(channels(chip.amplitude, chip.valid, level), [(0, 0), (0, side - height), (0, side - width)])
    network = open_network(Backbone.of_segmenter(Weights.from_file(PACKAGED), side), "cpu")
    maps = expit(network.with_maps(sea[None])[1]["classes"][0])
    began = time.perf_counter()
    network(np.stack([sea, sea]))
    seconds = (time.perf_counter() - began) / (2 * side**2 / 1e6)
    full = ndimage.zoom(maps, (1, STRIDE_PX, STRIDE_PX), order=1, mode="nearest", grid_mode=True)
    return dict(zip(MAPS, full[:, :height, :width] * chip.valid, strict=True)), seconds


def draw(chip, maps, path):
    grey = (128 * chip.amplitude / np.median(chip.amplitude[chip.valid])).clip(0, 255)
    picture = np.repeat(np.where(chip.valid, grey, 0)[..., None], 3, 2)
    for name, colour in COLOURS.items():
        picture[maps[name] > 0.5] += 0.35 * (np.array(colour) - picture[maps[name] > 0.5])
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture.astype(np.uint8)).save(path)


def marks_found(maps, marks):
    def km_from(name, points):
        columns, rows = np.rint(points).astype(int).T
        return ndimage.distance_transform_edt(maps[name] <= 0.5)[rows, columns] * MARKED_PIXEL_KM

    found = {}
    if "eddies" in marks:
        near = km_from("eddy_centres", marks["eddies"]) <= 4
        found["eddies"] = {"marked": len(near), "centre_within_4_km": near.sum()}
    if "front" in marks:
        points = shapely.get_coordinates(shapely.segmentize(shapely.MultiLineString(marks["front"]), 1))
        found["front_length_within_2_km"] = np.mean(km_from("front", points) <= 2)
    if "rain" in marks:
        found["rain"] = {"marked": len(marks["rain"]), "inside": (km_from("rain", marks["rain"]) == 0).sum()}
    return found


def on_seas():
    marks, found, speeds = json.loads((SEAS / "marks.json").read_text()), {}, []
    for path in sorted((SEAS / "scenes").glob("*.tif")):
        maps, seconds = segmented(chip := read_chip(path))
        draw(chip, maps, WORK / f"segmenter/{path.stem}.png")
        cover = {name: np.mean(own[chip.valid] > 0.5) for name, own in maps.items()}
        found[path.stem] = {"cover": cover, **marks_found(maps, marks.get(path.stem, {}))}
        speeds.append(seconds)
    return found | {"seconds_a_megapixel": np.median(speeds)}


def beside_the_outliner():
    """Each network's own outlines of the thin slicks, before any classifier has judged them."""
    paths = sorted((SEAS / "slicks/images").glob("thin-*"))
    chips, truths = [read_chip(path) for path in paths], [published_mask(path) for path in paths]
    masks = {
        "segmenter": [segmented(chip)[0]["oil"] > 0.5 for chip in chips],
        "outliner": [outline(chip.amplitude, chip.valid) > EDGE_LOGIT for chip in chips],
    }
    return {name: scores(own, truths) for name, own in masks.items()}


if __name__ == "__main__":
    recall = on_pictures()
    into_segmenter_card(HEADING, f"The answer is the class most surely present.\n{recall_table(recall)}")
    megabytes = PACKAGED.stat().st_size / 1e6
    record(
        "segmenter",
        {"megabytes": megabytes, "recall": recall, "seas": on_seas(), "thin_slicks": beside_the_outliner()},
    )
