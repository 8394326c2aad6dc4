import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler, normalize

from seaglint.openset.anchors import Anchors
from seaglint.openset.arrays import Targets
from seaglint.openset.kernel import RIDGE, KernelHead
from seaglint.openset.training_data import HeadConfig
from seaglint.runtime.backbone import lay_out

BLOCKS = lay_out({"penultimate": 12, "texture": 4})

GAMMA = 0.25  # Between unit vectors, (1 - cos) / 2 is a quarter of the squared distance.


def head_of(quantised, allowed):
    rows, targets = np.arange(len(allowed)), Targets.of(allowed)
    return KernelHead.fit(Anchors.fit(quantised, rows, targets), rows, targets)[0].outputs(slice(-1))


def directions(known, *others):
    scaler = StandardScaler().fit(known)
    return [normalize(scaler.transform(embeddings.astype(float))) for embeddings in others]


def row_weights(sizes):
    return np.repeat(np.sqrt(np.mean(sizes) / np.array(sizes)), sizes)


@pytest.mark.parametrize("sizes", [[40, 40, 40], [100, 30, 5]])
def test_the_kernel_head_is_kernel_ridge_regression_with_small_classes_held_firmer(
    clusters, training_set, sizes
):
    quantised, training_rows = training_set(*clusters(sizes))
    new, _ = clusters(sizes, seed=1)
    seen, asked = directions(quantised.decode(), quantised.decode(), new)
    peer = KernelRidge(RIDGE, kernel="rbf", gamma=GAMMA).fit(
        seen, training_rows.targets.allowed * 1.0, row_weights(sizes)
    )
    assert head_of(quantised, training_rows.targets.allowed)(new) == pytest.approx(
        peer.predict(asked), abs=1e-3
    )


def test_past_the_anchor_limit_the_head_is_the_nystrom_fit_of_all_rows(clusters, training_set, monkeypatch):
    sizes = [300, 200, 6]
    quantised, training_rows = training_set(*clusters(sizes))
    new, _ = clusters([30, 30, 30], seed=1)
    monkeypatch.setattr("seaglint.openset.anchors.MAX_ANCHORS", 60)
    monkeypatch.setattr("seaglint.openset.anchors.MAX_EXACT_ROWS", 100)
    monkeypatch.setattr("seaglint.openset.ridge.BLOCK_ROWS", 128)
    head = head_of(quantised, training_rows.targets.allowed)
    assert len(head.anchors.rows) == 60
    assert training_rows.targets.allowed[head.anchors.rows, 2].sum() == 6

    seen, asked = directions(quantised.decode(), quantised.decode(), new)
    basis = seen[head.anchors.rows]
    design = rbf_kernel(seen, basis, GAMMA)
    weighted = design.T * row_weights(sizes)
    system = weighted @ design + RIDGE * rbf_kernel(basis, basis, GAMMA)
    expected = rbf_kernel(asked, basis, GAMMA) @ np.linalg.solve(
        system, weighted @ training_rows.targets.allowed
    )
    assert head(new) == pytest.approx(expected, abs=0.02)


def test_an_absent_label_teaches_only_the_class_that_it_rules_out(clusters, training_set):
    embeddings, labels = clusters([30, 30, 30, 30])
    quantised, _ = training_set(embeddings, labels)
    allowed = labels[:, None] == np.arange(3)
    allowed[90:] = [False, True, True]
    new, _ = clusters([10] * 4, seed=1)
    seen, asked = directions(quantised.decode()[:90], quantised.decode(), new)
    peer = KernelRidge(RIDGE, kernel="rbf", gamma=GAMMA)
    outputs = head_of(quantised, allowed)(new)
    assert outputs[:, 0] == pytest.approx(peer.fit(seen, labels == 0).predict(asked), abs=1e-3)
    assert outputs[:, 1:] == pytest.approx(peer.fit(seen[:90], allowed[:90, 1:]).predict(asked), abs=1e-3)


def test_chips_with_an_absent_label_do_not_make_their_like_familiar(clusters, training_set, fit_head):
    quantised, training_rows = training_set(*clusters([30, 30, 30, 30]))
    allowed = training_rows.targets.allowed[:, :3].copy()
    allowed[90:] = [False, True, True]
    config = HeadConfig(BLOCKS, "kernel", {"distance": 1, "nearest_neighbour": 1, "mahalanobis": 1})
    head = fit_head(
        config,
        quantised,
        type(training_rows)(training_rows.rows, Targets.of(allowed), training_rows.original),
    )
    for name, scores in head(clusters([20] * 4, seed=1)[0]).scores.items():
        assert np.median(scores[60:]) < scores[:60].min(), name


@pytest.mark.parametrize("exact_rows", [1000, 100])
def test_folds_from_one_factorisation_are_refits_without_them(
    clusters, training_set, monkeypatch, exact_rows
):
    monkeypatch.setattr("seaglint.openset.ridge.BLOCK_COLUMNS", 50)
    monkeypatch.setattr("seaglint.openset.anchors.MAX_EXACT_ROWS", exact_rows)
    monkeypatch.setattr("seaglint.openset.anchors.MAX_ANCHORS", 119)
    embeddings, labels = clusters([30] * 4)
    quantised, _ = training_set(embeddings, labels)
    allowed = labels[:, None] == np.array([1, 2, 3])
    allowed[:30] = [False, True, True]
    rows, targets, folds = np.arange(120), Targets.of(allowed), [np.arange(120) % 3 == n for n in range(3)]
    heads = KernelHead.fit(Anchors.fit(quantised, rows, targets), rows, targets, folds)
    (seen,) = directions(quantised.decode()[30:], quantised.decode())
    for out, head in zip(folds, heads[1:], strict=True):
        for output, taught in ((0, ~out), (2, ~out & targets.named)):
            peer = KernelRidge(RIDGE, kernel="rbf", gamma=GAMMA).fit(
                seen[taught], targets.present[taught, output]
            )
            assert head(quantised.decode()[out])[:, output] == pytest.approx(
                peer.predict(seen[out]), abs=0.01
            )
