"""What users would write without Seaglint: a batched timm loop, with a pytorch-ood detector."""

import csv
import io
import os

import numpy as np
import timm
import torch
from PIL import Image
from pytorch_ood.detector import EnergyBased
from torchvision.transforms.v2.functional import resized_crop

from seaglint.runtime.openvino.network import has_bf16

BATCH = 16


def plain_loop(backbone, views, classes=7):
    """A function from files to CSV rows. Its head is untrained, which takes no more or less time.

    It computes in the precision that Seaglint is set to use.
    """
    size, in_bf16 = backbone.size_px, has_bf16() and os.environ.get("SEAGLINT_PRECISION") != "f32"
    network = timm.create_model(backbone.name, pretrained=True, img_size=size, num_classes=classes).eval()
    detector, side = EnergyBased(network), round(0.9 * size)

    def seen(path):
        grey = np.asarray(Image.open(path).convert("L").resize((size, size)), np.float32)
        low, high = np.percentile(grey, (0.5, 99.5))
        image = torch.from_numpy(np.clip((grey - low) / (high - low), 0, 1)).float()[None]
        corners = (0, (size - side) // 2, size - side)[: (views - 1) // 8]
        crops = [image, *(resized_crop(image, at, at, side, side, [size, size]) for at in corners)]
        turned = [crop.rot90(quarters, (1, 2)) for crop in crops for quarters in range(min(4, views))]
        return torch.stack([*turned, *(one.flip(2) for one in turned)][:views]).expand(-1, 3, -1, -1)

    @torch.inference_mode()
    def run(paths):
        rows, step = csv.writer(io.StringIO()), max(1, BATCH // views)
        for start in range(0, len(paths), step):
            images = torch.cat([seen(path) for path in paths[start : start + step]])
            with torch.autocast("cpu", torch.bfloat16, enabled=in_bf16):
                logits = torch.cat([network(batch) for batch in images.split(BATCH)]).float()
            answers = torch.cat([logits.softmax(1), detector.predict_logits(logits)[:, None]], 1)
            rows.writerows(answers.view(-1, views, classes + 1).mean(1).tolist())

    return run
