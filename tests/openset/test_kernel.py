import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler, normalize

from seaglint.openset.bank import Anchors
from seaglint.openset.head import Method, OpenSetHead
from seaglint.openset.kernel import RIDGE, KernelHead

GAMMA = 0.25  # Between unit vectors, (1 - cos) / 2 is a quarter of the squared distance.


def head_of(bank, allowed):
    rows = np.arange(len(allowed))
    return KernelHead.fit(Anchors.fit(bank, rows, allowed), rows, allowed)


def directions(known, *others):
    scaler = StandardScaler().fit(known)
    return [normalize(scaler.transform(features.astype(float))) for features in others]


def firmness(sizes):
    return np.repeat(np.sqrt(np.mean(sizes) / np.array(sizes)), sizes)


@pytest.mark.parametrize("sizes", [[40, 40, 40], [100, 30, 5]])
def test_the_kernel_head_is_kernel_ridge_regression_with_small_classes_held_firmer(clusters, taught, sizes):
    bank, training_rows = taught(*clusters(sizes))
    new, _ = clusters(sizes, seed=1)
    seen, asked = directions(bank.features(), bank.features(), new)
    peer = KernelRidge(RIDGE, kernel="rbf", gamma=GAMMA).fit(
        seen, training_rows.allowed * 1.0, firmness(sizes)
    )
    assert head_of(bank, training_rows.allowed)(new) == pytest.approx(peer.predict(asked), abs=1e-3)


def test_past_the_anchor_limit_the_head_is_the_nystrom_fit_of_all_rows(clusters, taught, monkeypatch):
    sizes = [300, 200, 6]
    bank, training_rows = taught(*clusters(sizes))
    new, _ = clusters([30, 30, 30], seed=1)
    monkeypatch.setattr("seaglint.openset.bank.MAX_ANCHORS", 60)
    monkeypatch.setattr("seaglint.openset.kernel.BLOCK_ROWS", 128)
    head = head_of(bank, training_rows.allowed)
    assert len(head.anchors.rows) == 60
    assert training_rows.allowed[head.anchors.rows, 2].sum() == 6

    seen, asked = directions(bank.features(), bank.features(), new)
    basis = seen[head.anchors.rows]
    design = rbf_kernel(seen, basis, GAMMA)
    weighted = design.T * firmness(sizes)
    system = weighted @ design + RIDGE * rbf_kernel(basis, basis, GAMMA)
    expected = rbf_kernel(asked, basis, GAMMA) @ np.linalg.solve(system, weighted @ training_rows.allowed)
    assert head(new) == pytest.approx(expected, abs=0.02)


def test_an_absent_label_teaches_only_the_class_that_it_rules_out(clusters, taught):
    features, labels = clusters([30, 30, 30, 30])
    bank, _ = taught(features, labels)
    allowed = labels[:, None] == np.arange(3)
    allowed[90:] = [False, True, True]
    new, _ = clusters([10] * 4, seed=1)
    seen, asked = directions(bank.features()[:90], bank.features(), new)
    peer = KernelRidge(RIDGE, kernel="rbf", gamma=GAMMA)
    outputs = head_of(bank, allowed)(new)
    assert outputs[:, 0] == pytest.approx(peer.fit(seen, labels == 0).predict(asked), abs=1e-3)
    assert outputs[:, 1:] == pytest.approx(peer.fit(seen[:90], allowed[:90, 1:]).predict(asked), abs=1e-3)


def test_chips_with_an_absent_label_do_not_make_their_like_familiar(clusters, taught):
    bank, training_rows = taught(*clusters([30, 30, 30, 30]))
    allowed = training_rows.allowed[:, :3].copy()
    allowed[90:] = [False, True, True]
    method = Method("kernel", {"distance": 1, "nearest_neighbour": 1, "mahalanobis": 1})
    judge = OpenSetHead.fit(
        method, bank, type(training_rows)(training_rows.rows, allowed, training_rows.plain)
    )
    for name, scores in judge(clusters([20] * 4, seed=1)[0]).scores.items():
        assert np.median(scores[60:]) < scores[:60].min(), name
