from dataclasses import replace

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

from seaglint.openset.arrays import softmax
from seaglint.openset.bank import Bank
from seaglint.openset.fusion import Fusion
from seaglint.openset.head import Method, OpenSetHead, RawScores
from seaglint.openset.linear import INVERSE_PENALTY, LinearHead
from seaglint.openset.scores import Mahalanobis, ReactEnergy

tensor = torch.from_numpy
NEW = np.random.default_rng(5).normal(1, 2, (200, 16)).astype(np.float32)


@pytest.mark.parametrize("percentile", [60, 90, 100])
def test_react_energy_matches_its_formula_and_pytorch_ood(clusters, percentile):
    features, labels = clusters([50, 50, 50])
    head = LinearHead.fit(features, labels)
    ours = ReactEnergy.fit(features, head, percentile)(NEW)
    clipped = np.minimum(NEW, np.percentile(features, percentile))
    assert ours == pytest.approx(logsumexp(clipped @ head.weight.T + head.bias, 1), abs=1e-5)
    peer = detector.ReAct(
        None, lambda h: h @ tensor(head.weight).T + tensor(head.bias), percentile=percentile / 100
    ).fit_feature_maps(tensor(features), tensor(labels))
    assert ours == pytest.approx(-peer.predict_feature_maps(tensor(NEW)).numpy(), abs=1e-5)


def test_the_react_clip_comes_from_the_penultimate_features_of_unaugmented_chips(clusters, taught):
    features, labels = clusters([60, 60])
    plain = np.arange(120) % 2 == 0
    features[~plain] += 5
    features[:, 8:] += 50
    bank, training_rows = taught(features, labels)
    layer = LinearHead(np.ones((2, 8), np.float32), np.zeros(2, np.float32))
    judge = OpenSetHead.fit(
        Method("linear", {"react_energy": 1}), bank, replace(training_rows, plain=plain), layer
    )
    assert judge.scorers["react_energy"].clip == pytest.approx(
        np.percentile(features[plain, :8], 90), abs=0.3
    )


def test_mahalanobis_is_the_shrunk_distance_of_unit_features_to_the_nearest_class(clusters):
    features, labels = clusters([12, 20, 9])
    directions = normalize(features.astype(float))
    means = np.stack([directions[labels == label].mean(0) for label in range(3)])
    precision = LedoitWolf(assume_centered=True).fit(directions - means[labels]).precision_
    expected = -cdist(normalize(NEW), means, "mahalanobis", VI=precision).min(1)
    assert Mahalanobis.fit(features, labels)(NEW * 7) == pytest.approx(expected, rel=1e-3)


def test_mahalanobis_ranks_as_pytorch_ood_does_when_chips_are_plenty(clusters):
    features, labels = clusters([1000, 1000, 1000])
    peer = detector.Mahalanobis(None).fit_features(tensor(normalize(features)), tensor(labels))
    theirs = peer.predict_features(tensor(normalize(NEW))).numpy()
    assert spearmanr(Mahalanobis.fit(features, labels)(NEW), -theirs).statistic > 0.99


def test_mahalanobis_is_finite_with_fewer_chips_than_dimensions(clusters):
    features, labels = clusters([2, 1], dimensions=64)
    assert np.isfinite(Mahalanobis.fit(features, labels)(features + 1)).all()


def test_nearest_neighbour_is_the_cosine_distance_that_pytorch_ood_finds(clusters, taught):
    features, labels = clusters([40, 40])
    bank, training_rows = taught(features, labels)
    ours = OpenSetHead.fit(Method("kernel", {"nearest_neighbour": 1}), bank, training_rows)(NEW).scores
    fifth = np.sort(cdist(NEW, bank.features(), "cosine"), 1)[:, 4]
    assert ours["nearest_neighbour"] == pytest.approx(-fifth, abs=1e-5)
    peer = detector.KNN(None, k=5).fit_features(tensor(bank.features()), tensor(labels))
    chord = np.asarray(peer.predict_features(tensor(NEW)))
    assert ours["nearest_neighbour"] == pytest.approx(-(chord**2) / 2, abs=1e-5)


@pytest.mark.parametrize(("name", "first"), [("distance", 0), ("texture_guard", 12)])
def test_distances_are_minus_the_log_mean_distance_to_three_neighbours(clusters, taught, name, first):
    bank, training_rows = taught(*clusters([40, 40]))
    scale = StandardScaler().fit(bank.features()).transform
    distances = cdist(scale(NEW)[:, first:], scale(bank.features())[:, first:])
    ours = OpenSetHead.fit(Method("kernel", {name: 1}), bank, training_rows)(NEW).scores[name]
    assert ours == pytest.approx(-np.log(np.sort(distances, 1)[:, :3].mean(1)), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "peer"), [("energy", detector.EnergyBased), ("max_softmax", detector.MaxSoftmax)]
)
def test_logit_baselines_rank_as_pytorch_ood_does(name, peer):
    evidence = RawScores(NEW[:, :4], {})
    fusion = Fusion.fit({name: 1}, evidence, np.eye(4, dtype=bool)[NEW[:, :4].argmax(1)])
    assert spearmanr(fusion.score(evidence), -peer.score(tensor(NEW[:, :4])).numpy()).statistic > 0.99999


@pytest.mark.parametrize("sizes", [[80, 20], [30, 60, 10]])
def test_the_linear_head_gives_the_probabilities_of_a_logistic_regression(clusters, sizes):
    features, labels = clusters(sizes)
    regression = LogisticRegression(C=INVERSE_PENALTY, class_weight="balanced")
    expected = make_pipeline(StandardScaler(), regression).fit(features, labels).predict_proba(NEW)
    assert softmax(LinearHead.fit(features, labels)(NEW)) == pytest.approx(expected, abs=1e-3)


def test_rounding_a_bank_adds_half_a_percent_to_each_variance(clusters):
    features, _ = clusters([2000, 2000])
    error = Bank.of(features).features() - features
    assert error.var(0) / features.var(0) == pytest.approx(1 / (12 * 4**2), rel=0.1)
