"""Find a model's training chips among the user's files. It holds their names and digests, but no image."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from seaglint.chips.chip import ReadOptions
from seaglint.chips.duplicates import digest
from seaglint.chips.prepare import picture
from seaglint.errors import SeaglintError
from seaglint.model.fitted import FittedModel
from seaglint.readers.chip import read_chip
from seaglint.readers.inputs import Input, sources

PICTURE_PX = 128
Picture = NDArray[np.uint8]


class TrainingFiles:
    def __init__(self, model: FittedModel, data: Input | Iterable[Input]) -> None:
        self._index, trained = model.training_index, model.spec.preparation
        nodata = None if trained.nodata is None else float(trained.nodata)
        self._read_options = ReadOptions(trained.units, nodata, trained.band)
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for source in sources(data):
            if isinstance(source.data, Path):
                self._by_name[source.data.name].append(source.data)
        self._pictures: dict[str, Picture] = {}
        """By digest, so that a file that only shares a training chip's name is never shown for it."""

    def picture(self, chip: int) -> Picture | None:
        wanted, name = self._index.digests[chip], PurePosixPath(self._index.names[chip])
        unread = self._by_name[name.name]
        unread.sort(key=lambda path: path.parent.name == name.parent.name)
        while wanted not in self._pictures and unread:
            with suppress(SeaglintError):
                found = read_chip(unread.pop(), self._read_options)
                self._pictures[digest(found)] = picture(found, PICTURE_PX)
        return self._pictures.get(wanted)
