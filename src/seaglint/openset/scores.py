"""Scores fitted on training features. High means known."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seaglint.openset.arrays import Features, Indices, Scores, logsumexp, unit
from seaglint.openset.bank import Anchors
from seaglint.openset.linear import LinearHead

NEIGHBOURS = 3
KTH_NEIGHBOUR = 5


@dataclass(frozen=True)
class ReactEnergy:
    """logsumexp(W min(h, c) + b): Sun et al. 2021, Liu et al. 2020."""

    head: LinearHead
    clip: float

    @classmethod
    def fit(cls, features: Features, head: LinearHead, percentile: float = 90) -> Self:
        """One clip over all features of the unaugmented training chips."""
        return cls(head, float(np.percentile(head.inputs(features), percentile)))

    def __call__(self, features: Features) -> Scores:
        return logsumexp(self.head(np.minimum(features, np.float32(self.clip))))


@dataclass(frozen=True)
class Mahalanobis:
    """Minus the distance to the nearest class, on unit-length features: Müller and Hein 2025.

    The classes share one covariance, shrunk as in Ledoit and Wolf 2004.
    """

    whiten: NDArray[np.float32]
    centres: NDArray[np.float32]

    @classmethod
    def fit(cls, features: Features, labels: Indices) -> Self:
        from sklearn.covariance import ledoit_wolf

        directions = unit(features).astype(np.float64)
        classes, place = np.unique(labels, return_inverse=True)
        means = np.stack([directions[labels == label].mean(0) for label in classes])
        covariance = ledoit_wolf(directions - means[place], assume_centered=True)[0]
        covariance += np.eye(len(covariance)) * 1e-12
        whiten = np.linalg.inv(np.linalg.cholesky(covariance)).T
        return cls(whiten.astype(np.float32), (means @ whiten).astype(np.float32))

    def __call__(self, features: Features) -> Scores:
        points = unit(features) @ self.whiten
        distances = [np.linalg.norm(points - centre, axis=1) for centre in self.centres]
        return np.asarray(-np.min(distances, axis=0))


@dataclass(frozen=True)
class NearestNeighbour:
    """Minus the cosine distance to the fifth nearest training chip: Sun et al. 2022."""

    anchors: Anchors

    def __call__(self, features: Features) -> Scores:
        known = unit(self.anchors.bank.features(self.anchors.rows[self.anchors.known]))
        return np.asarray(-_nearest(1 - unit(features) @ known.T, KTH_NEIGHBOUR).max(1))


@dataclass(frozen=True)
class Distance:
    """Minus the log of the mean distance to the three nearest training chips, in standardised features."""

    anchors: Anchors
    first: int
    """Features before this one are left out."""

    def __call__(self, features: Features) -> Scores:
        points = self.anchors.standardise(features)[:, self.first :]
        known = self.anchors.known_points[:, self.first :]
        lengths = np.einsum("ij,ij->i", known, known)
        squares = (points**2).sum(1)[:, None] + lengths - 2 * points @ known.T
        return np.asarray(-np.log(np.sqrt(np.maximum(_nearest(squares, NEIGHBOURS), 1e-6)).mean(1)))


def _nearest(distances: NDArray[np.float32], count: int) -> NDArray[np.float32]:
    count = min(count, distances.shape[1])
    return np.partition(distances, count - 1, axis=1)[:, :count]
