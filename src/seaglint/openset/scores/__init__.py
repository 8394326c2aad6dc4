"""The open-set scores, by the names that recipes use. High means known."""

from seaglint.openset.scores.base import EmbeddingScore, LogitScore
from seaglint.openset.scores.distance import Distance
from seaglint.openset.scores.energy import Energy
from seaglint.openset.scores.mahalanobis import Mahalanobis
from seaglint.openset.scores.max_softmax import MaxSoftmax
from seaglint.openset.scores.nearest_neighbour import NearestNeighbour
from seaglint.openset.scores.one_vs_rest import OneVsRest
from seaglint.openset.scores.outlier_exposure import OutlierExposure
from seaglint.openset.scores.react_energy import ReactEnergy
from seaglint.openset.scores.texture_guard import TextureGuard

SCORES: dict[str, type[EmbeddingScore] | type[LogitScore]] = {
    "one_vs_rest": OneVsRest,
    "distance": Distance,
    "texture_guard": TextureGuard,
    "outlier_exposure": OutlierExposure,
    "react_energy": ReactEnergy,
    "mahalanobis": Mahalanobis,
    "nearest_neighbour": NearestNeighbour,
    "energy": Energy,
    "max_softmax": MaxSoftmax,
}
