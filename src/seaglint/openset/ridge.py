"""Solve a kernel ridge regression, and its refits without each fold, from one factorisation.

With A = (K + D)^-1 and W = A Y, leaving out the rows m gives W - A[:, m] A[m, m]^-1 W[m] (An et al. 2007).
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from seaglint.openset.anchors import Anchors
from seaglint.openset.arrays import Embeddings, Indices, unit

GAMMA = 0.5
BLOCK_ROWS, BLOCK_COLUMNS = 2048, 1024
Mask = NDArray[np.bool_]
Matrix = NDArray[np.float32]


def kernel(these: Embeddings, those: Embeddings) -> Matrix:
    cosines = these @ those.T
    cosines -= 1
    cosines *= GAMMA
    return np.asarray(np.exp(cosines, out=cosines))


def solve(
    anchors: Anchors, rows: Indices, target: Matrix, taught: Mask, ridge: Matrix, left_out: Sequence[Mask]
) -> Matrix:
    """Weights (1 + folds, anchors, outputs): of all `rows`, then without each of `left_out`.

    An output learns only from the rows that `taught` marks for it.
    """
    weights = np.zeros((1 + len(left_out), len(anchors.rows), target.shape[1]), np.float32)
    row_sets, set_of_output = np.unique(taught, axis=1, return_inverse=True)
    # In this order a smaller set of rows is usually the start of a larger one, and shares its factor.
    order, factored = np.argsort(-taught.sum(1), kind="stable"), np.empty(0, np.intp)
    inverse: Matrix = np.empty((0, 0), np.float32)
    for number in np.argsort(-row_sets.sum(0)):
        used, outputs = order[row_sets[order, number]], np.flatnonzero(set_of_output == number)
        own, folds = target[np.ix_(used, outputs)], [out[used] for out in left_out]
        if len(rows) > len(anchors.rows):
            weights[..., outputs] = _through_anchors(anchors, rows[used], own, ridge[used], folds)
            continue
        if not np.array_equal(used, factored[: len(used)]):
            factored, inverse = used, _inverse_factor(anchors.directions[used], ridge[used])
        weights[:, used[:, None], outputs] = _exact(inverse[: len(used), : len(used)], own, folds)
    return weights


def _inverse_factor(directions: Embeddings, ridge: Matrix) -> Matrix:
    """The upper triangular R for which A = R R', in rows. LAPACK works on its transpose, in place."""
    from scipy.linalg import cholesky, lapack

    system = kernel(directions, directions)
    system[np.diag_indices_from(system)] += ridge
    factor = cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)
    return np.asarray(lapack.strtri(factor, lower=True, overwrite_c=True)[0].T)


def _exact(inverse: Matrix, target: Matrix, left_out: Sequence[Mask]) -> Matrix:
    from scipy.linalg import cho_factor, cho_solve

    half = inverse.T @ target
    halves, weights = [half], inverse @ half
    for out in left_out:
        rows = np.flatnonzero(out)
        gram, correction = np.zeros((len(rows),) * 2, np.float32), np.zeros_like(half)
        blocks = list(_upper_blocks(inverse, rows))
        for _, block in blocks:
            gram[: len(block), : len(block)] += block @ block.T
        if len(rows):
            solved = cho_solve(cho_factor(gram, overwrite_a=True, check_finite=False), weights[rows])
            for columns, block in blocks:
                correction[columns] = block.T @ solved[: len(block)]
        halves.append(half - correction)
    return np.stack(np.hsplit(inverse @ np.hstack(halves), len(halves)))


def _upper_blocks(triangle: Matrix, rows: Indices) -> Iterator[tuple[slice, Matrix]]:
    """Those rows, in blocks of columns, without the zeros below the diagonal: a third of the work."""
    for start in range(0, len(triangle), BLOCK_COLUMNS):
        columns = slice(start, start + BLOCK_COLUMNS)
        yield columns, triangle[rows[rows < columns.stop], columns]


def _through_anchors(
    anchors: Anchors, rows: Indices, target: Matrix, ridge: Matrix, left_out: Sequence[Mask]
) -> Matrix:
    """The same fit with the anchors as its only basis (Nyström), so that no all-pairs matrix is built."""
    from scipy.linalg import cho_factor, cho_solve

    def add(system: NDArray[np.float64], right: NDArray[np.float64], some: Indices, sign: int) -> Matrix:
        for part in np.split(some, range(BLOCK_ROWS, len(some), BLOCK_ROWS)):
            row_weights = ridge[part, None].astype(np.float64) ** -0.5
            directions = unit(anchors.standardise(anchors.embeddings.decode(rows[part])))
            block = kernel(directions, anchors.directions) * row_weights
            (np.add if sign > 0 else np.subtract)(system, block.T @ block, out=system)
            right += sign * (block.T @ (target[part] * row_weights))
        return np.asarray(cho_solve(cho_factor(system.T, overwrite_a=sign < 0), right), np.float32)

    system = kernel(anchors.directions, anchors.directions).astype(np.float64)
    system[np.diag_indices_from(system)] += 1e-3
    right = np.zeros((len(system), target.shape[1]))
    whole = add(system, right, np.arange(len(rows)), 1)
    return np.stack([whole, *(add(system.copy(), right.copy(), np.flatnonzero(out), -1) for out in left_out)])
