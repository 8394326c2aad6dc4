import numpy as np
import onnxruntime
import pytest

from seaglint.model.onnx.graph import Graph
from seaglint.model.parts import Member
from seaglint.openset.anchors import Anchors, QuantisedEmbeddings
from seaglint.openset.arrays import Targets
from seaglint.openset.fusion import Fusion
from seaglint.openset.head import OpenSetHead
from seaglint.openset.linear import LinearHead
from seaglint.openset.scores import SCORES
from seaglint.openset.training_data import HeadConfig, TrainingData, TrainingRows
from seaglint.runtime.backbone import lay_out

WIDTH = 24
BLOCKS = lay_out({"penultimate": 10, "texture": 6, "shape": 8})


def fitted(classifier, score, classes, rows=90, layer=None):
    """A member, and embeddings to ask it about: ordinary ones, then ever wilder ones."""
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(classes, WIDTH))

    def draw(count):
        labels = np.arange(count) % classes
        embeddings = (centres[labels] + rng.normal(size=(count, WIDTH))).astype(np.float32)
        return embeddings, np.eye(classes, dtype=bool)[labels]

    (embeddings, allowed), (held_out, held_allowed) = draw(rows), draw(60)
    if rows > 10:
        allowed[:5] = ~allowed[:5]  # Rows that only say what a chip is not.
        allowed[-1], embeddings[-1] = False, -centres[0]  # An outlier.
    fitted = TrainingRows(np.arange(rows), Targets.of(allowed), np.ones(rows, bool))
    anchors = Anchors.fit(QuantisedEmbeddings.of(embeddings), fitted.rows, fitted.targets)
    head = OpenSetHead.fit(TrainingData(HeadConfig(BLOCKS, classifier, {score: 0.7}), anchors, fitted, layer))
    member = Member(None, head, Fusion.fit({score: 0.7}, head(held_out), Targets.of(held_allowed)))
    asked = draw(20)[0] * np.r_[np.ones(14), 0, 2, 3, -5, 30, 1000].astype(np.float32)[:, None]
    return member, np.vstack([asked, embeddings[-1]])


def assert_the_graph_agrees(member, embeddings, file):
    g = Graph()
    probabilities, scores = member.fusion.onnx(g, member.head, g.input("embeddings", ["rows", WIDTH]))
    g.output("probabilities", probabilities, "float32", ["rows", len(member.fusion.bias)])
    g.output("scores", scores, "float32", ["rows", 1])
    g.save(file, {})
    probabilities, scores = onnxruntime.InferenceSession(file).run(None, {"embeddings": embeddings})
    expected = member(embeddings[:, None])
    assert np.ptp(expected.scores) > 0.1
    np.testing.assert_allclose(probabilities, expected.probabilities[:, 0, 0], atol=1e-3)
    np.testing.assert_allclose(scores, expected.scores[:, 0], rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("head", ["kernel", "linear"])
@pytest.mark.parametrize("score", SCORES)
def test_every_head_and_score_gives_in_onnx_what_it_gives_in_numpy(head, score, classes, tmp_path):
    assert_the_graph_agrees(*fitted(head, score, classes), tmp_path / "member.onnx")


@pytest.mark.parametrize("score", ["distance", "nearest_neighbour"])
def test_a_bank_may_hold_fewer_chips_than_a_score_has_neighbours(score, tmp_path):
    assert_the_graph_agrees(*fitted("kernel", score, 2, rows=2), tmp_path / "member.onnx")


def test_a_fine_tuned_layer_reads_only_the_first_embeddings(tmp_path):
    weight = np.random.default_rng(1).normal(size=(3, 10)).astype(np.float32)
    member, embeddings = fitted("linear", "react_energy", 3, layer=LinearHead(weight, weight[:, 0].copy()))
    assert_the_graph_agrees(member, embeddings, tmp_path / "member.onnx")
