import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from seaglint.training.finetune.schedule import cosine, plateau


@given(st.lists(st.integers(0, 12), max_size=50))
def test_the_plateau_rule_is_torchs_with_a_patience_of_two(losses):
    optimiser = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1)
    peer = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.5, patience=2, threshold=0, eps=0)
    for epoch, loss in enumerate(losses, 1):
        peer.step(loss)
        assert plateau(losses[:epoch]) == optimiser.param_groups[0]["lr"]


def test_the_rate_halves_after_the_third_bad_epoch_not_the_fourth():
    assert [plateau([1.0] * epochs) for epochs in range(8)] == [1, 1, 1, 1, 0.5, 0.5, 0.5, 0.25]


def test_the_cosine_warms_up_for_a_tenth_then_falls_to_zero():
    shares = np.array([cosine(step, 100) for step in range(100)])
    assert shares[:10] == pytest.approx(np.arange(1, 11) / 10)
    assert shares[10:] == pytest.approx(np.cos(np.arange(90) / 90 * np.pi / 2) ** 2)
    assert all(0 < cosine(step, steps) <= 1 for steps in range(1, 25) for step in range(steps))
