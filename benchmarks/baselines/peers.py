"""pytorch-ood's detectors for pooled features and logits, with a logistic head. High means known."""

import numpy as np
import torch
from pytorch_ood import detector as ood

from seaglint.openset.linear import LinearHead


def peer_scores(train, labels, test):
    """Each detector's scores of `test`, at the library's defaults and some alternatives."""
    fitted = LinearHead.fit(train, labels)
    head = torch.nn.Linear(*fitted.weight.shape[::-1]).requires_grad_(False)
    weight, bias = head.weight.copy_(torch.tensor(fitted.weight)), head.bias.copy_(torch.tensor(fitted.bias))
    train, labels, test = torch.tensor(train), torch.tensor(labels), torch.tensor(test)
    same = torch.nn.Identity()

    def from_maps(maps):
        return head(maps.flatten(1))

    on_logits = {
        "MaxSoftmax": ood.MaxSoftmax(None),
        "TemperatureScaling": ood.TemperatureScaling(None),
        "MaxLogit": ood.MaxLogit(None),
        "EnergyBased": ood.EnergyBased(None),
        "Entropy": ood.Entropy(None),
        "GEN": ood.GEN(None),
        "KLMatching": ood.KLMatching(None),
        "OpenMax": ood.OpenMax(None, tailsize=20, alpha=3),
    }
    on_features = {
        "Mahalanobis": ood.Mahalanobis(None),
        "RMD": ood.RMD(None),
        "GMM": ood.GMM(None, reg=0.05),
        "KNN k=50": ood.KNN(None),
        "KNN k=3": ood.KNN(None, k=3),
        "NNGuide": ood.NNGuide(same, head),
        "ViM d=64": ood.ViM(None, 64, weight, bias),
        "ViM d=512": ood.ViM(None, min(512, train.shape[1] // 2), weight, bias),
        "DICE": ood.DICE(None, weight, bias, 0.7),
        "SHE": ood.SHE(same, head),
        "NCI": ood.NCI(same, head),
        "fDBD": ood.fDBD(same, head),
        "PNML": ood.PNML(None, head),
        "LTS": ood.LTS(None, head),
    }
    on_maps = {
        "ReAct": ood.ReAct(None, from_maps),
        "VRA": ood.VRA(None, from_maps),
        "ASH": ood.ASH(None, from_maps),
        "SCALE": ood.SCALE(None, from_maps),
    }
    families = (
        ("logits", on_logits, head),
        ("features", on_features, same),
        ("feature_maps", on_maps, lambda features: features[..., None, None]),
    )
    scores = {}
    for kind, detectors, given in families:
        for name, detector in detectors.items():
            if detector.requires_fit:
                getattr(detector, f"fit_{kind}")(given(train).clone(), labels)
            outlying = getattr(detector, f"predict_{kind}")(given(test).clone())
            scores[name] = -np.nan_to_num(outlying.detach().double().numpy())
    return scores
