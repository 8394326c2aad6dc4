from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from pytorch_ood import detector
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from scipy.stats import spearmanr
from sklearn.covariance import LedoitWolf
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

from seaglint.openset.anchors import QuantisedEmbeddings
from seaglint.openset.arrays import Targets, softmax
from seaglint.openset.fusion import Fusion
from seaglint.openset.head import RawScores
from seaglint.openset.linear import INVERSE_PENALTY, LinearHead
from seaglint.openset.scores import SCORES
from seaglint.openset.training_data import HeadConfig, TrainingData, TrainingRows
from seaglint.runtime.backbone import lay_out

BLOCKS = lay_out({"penultimate": 12, "texture": 4})

tensor = torch.from_numpy
NEW = np.random.default_rng(5).normal(1, 2, (200, 16)).astype(np.float32)


def fitted(name, embeddings, labels, percentile=90):
    """A score, fitted on embeddings that are not rounded."""
    rows = TrainingRows(
        np.arange(len(labels)), Targets.of(np.eye(3, dtype=bool)[labels]), np.ones(len(labels), bool)
    )
    exact = SimpleNamespace(embeddings=SimpleNamespace(decode=embeddings.__getitem__))
    return SCORES[name].fit(TrainingData(HeadConfig(BLOCKS, "linear", {}, percentile), exact, rows))


@pytest.mark.parametrize("percentile", [60, 90, 100])
def test_react_energy_matches_its_formula_and_pytorch_ood(clusters, percentile):
    embeddings, labels = clusters([50, 50, 50])
    head = LinearHead.fit(embeddings, labels)
    ours = fitted("react_energy", embeddings, labels, percentile)(NEW)
    clipped = np.minimum(NEW, np.percentile(embeddings, percentile))
    assert ours == pytest.approx(logsumexp(clipped @ head.weight.T + head.bias, 1), abs=1e-5)
    peer = detector.ReAct(
        None, lambda h: h @ tensor(head.weight).T + tensor(head.bias), percentile=percentile / 100
    ).fit_feature_maps(tensor(embeddings), tensor(labels))
    assert ours == pytest.approx(-peer.predict_feature_maps(tensor(NEW)).numpy(), abs=1e-5)


def test_the_react_clip_comes_from_the_penultimate_features_of_unaugmented_chips(
    clusters, training_set, fit_head
):
    embeddings, labels = clusters([60, 60])
    plain = np.arange(120) % 2 == 0
    embeddings[~plain] += 5
    embeddings[:, 8:] += 50
    quantised, training_rows = training_set(embeddings, labels)
    layer = LinearHead(np.ones((2, 8), np.float32), np.zeros(2, np.float32))
    head = fit_head(
        HeadConfig(BLOCKS, "linear", {"react_energy": 1}),
        quantised,
        replace(training_rows, original=plain),
        layer,
    )
    assert head.scores["react_energy"].clip == pytest.approx(
        np.percentile(embeddings[plain, :8], 90), abs=0.3
    )


def test_mahalanobis_is_the_shrunk_distance_of_unit_features_to_the_nearest_class(clusters):
    embeddings, labels = clusters([12, 20, 9])
    directions = normalize(embeddings.astype(float))
    means = np.stack([directions[labels == label].mean(0) for label in range(3)])
    precision = LedoitWolf(assume_centered=True).fit(directions - means[labels]).precision_
    expected = -cdist(normalize(NEW), means, "mahalanobis", VI=precision).min(1)
    assert fitted("mahalanobis", embeddings, labels)(NEW * 7) == pytest.approx(expected, rel=1e-3)


def test_mahalanobis_ranks_as_pytorch_ood_does_when_chips_are_plenty(clusters):
    embeddings, labels = clusters([1000, 1000, 1000])
    peer = detector.Mahalanobis(None).fit_features(tensor(normalize(embeddings)), tensor(labels))
    theirs = peer.predict_features(tensor(normalize(NEW))).numpy()
    assert spearmanr(fitted("mahalanobis", embeddings, labels)(NEW), -theirs).statistic > 0.99


def test_mahalanobis_is_finite_with_fewer_chips_than_dimensions(clusters):
    embeddings, labels = clusters([2, 1], dimensions=64)
    assert np.isfinite(fitted("mahalanobis", embeddings, labels)(embeddings + 1)).all()


def test_nearest_neighbour_is_the_cosine_distance_that_pytorch_ood_finds(clusters, training_set, fit_head):
    embeddings, labels = clusters([40, 40])
    quantised, training_rows = training_set(embeddings, labels)
    ours = fit_head(HeadConfig(BLOCKS, "kernel", {"nearest_neighbour": 1}), quantised, training_rows)(
        NEW
    ).scores
    fifth = np.sort(cdist(NEW, quantised.decode(), "cosine"), 1)[:, 4]
    assert ours["nearest_neighbour"] == pytest.approx(-fifth, abs=1e-5)
    peer = detector.KNN(None, k=5).fit_features(tensor(quantised.decode()), tensor(labels))
    chord = np.asarray(peer.predict_features(tensor(NEW)))
    assert ours["nearest_neighbour"] == pytest.approx(-(chord**2) / 2, abs=1e-5)


@pytest.mark.parametrize(("name", "first"), [("distance", 0), ("texture_guard", 12)])
def test_distances_are_minus_the_log_mean_distance_to_three_neighbours(
    clusters, training_set, fit_head, name, first
):
    quantised, training_rows = training_set(*clusters([40, 40]))
    scale = StandardScaler().fit(quantised.decode()).transform
    distances = cdist(scale(NEW)[:, first:], scale(quantised.decode())[:, first:])
    ours = fit_head(HeadConfig(BLOCKS, "kernel", {name: 1}), quantised, training_rows)(NEW).scores[name]
    assert ours == pytest.approx(-np.log(np.sort(distances, 1)[:, :3].mean(1)), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "peer"), [("energy", detector.EnergyBased), ("max_softmax", detector.MaxSoftmax)]
)
def test_logit_baselines_rank_as_pytorch_ood_does(name, peer):
    raw = RawScores(NEW[:, :4], {})
    fusion = Fusion.fit({name: 1}, raw, Targets.of(np.eye(4, dtype=bool)[NEW[:, :4].argmax(1)]))
    assert spearmanr(fusion.score(raw), -peer.score(tensor(NEW[:, :4])).numpy()).statistic > 0.99999


@pytest.mark.parametrize("sizes", [[80, 20], [30, 60, 10]])
def test_the_linear_head_gives_the_probabilities_of_a_logistic_regression(clusters, sizes):
    embeddings, labels = clusters(sizes)
    regression = LogisticRegression(C=INVERSE_PENALTY, class_weight="balanced")
    expected = make_pipeline(StandardScaler(), regression).fit(embeddings, labels).predict_proba(NEW)
    assert softmax(LinearHead.fit(embeddings, labels)(NEW)) == pytest.approx(expected, abs=1e-3)


def test_rounding_a_bank_adds_half_a_percent_to_each_variance(clusters):
    embeddings, _ = clusters([2000, 2000])
    error = QuantisedEmbeddings.of(embeddings).decode() - embeddings
    assert error.var(0) / embeddings.var(0) == pytest.approx(1 / (12 * 4**2), rel=0.1)
