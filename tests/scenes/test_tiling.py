import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter

from seaglint.readers.band import Spacing
from seaglint.scenes.tiling import lay_tiles

KILOMETRE = Spacing.even(1000, 1000)


@given(st.integers(0, 999), st.integers(12, 60), st.integers(12, 60), st.floats(0, 0.95), st.floats(0, 0.9))
def test_all_sea_that_any_tile_could_judge_is_in_one(seed, height, width, land_share, overlap):
    relief = gaussian_filter(np.random.default_rng(seed).normal(size=(height, width)), 3)
    sea = relief >= np.quantile(relief, land_share)
    possible, reached = np.zeros_like(sea), np.zeros_like(sea)
    for top, left in np.argwhere(sliding_window_view(sea, (12, 12)).mean((2, 3)) >= 0.35):
        possible[top : top + 12, left : left + 12] = True
    tiles = lay_tiles(sea, sea, KILOMETRE, 12, overlap)
    for tile in tiles:
        assert sea[tile.cells].sum() >= 0.35 * 144
        reached[tile.cells] = True
    assert np.array_equal(reached & sea, possible & sea)
    assert len(set(tiles)) == len(tiles)


def test_open_sea_gets_a_half_overlapping_lattice_whose_last_tile_ends_at_the_edge():
    sea = np.ones((12, 29), bool)
    assert [(tile.top, tile.left) for tile in lay_tiles(sea, sea, KILOMETRE, 12, 0.5)] == [
        (0, left) for left in (0, 6, 12, 17)
    ]
