"""Everything about a scan but its model and its scenes."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from seaglint.catalogues.local_files import identify_file
from seaglint.detection.platforms import Platforms, read_platforms
from seaglint.detection.wind import WindFile
from seaglint.errors import UsageError
from seaglint.filesystem import PathLike
from seaglint.findings.record import AreaRecord, FileRecord, Settings
from seaglint.model.options import PredictOptions
from seaglint.progress import log
from seaglint.readers.vectors.layers import source_name
from seaglint.scenes.land import check_land
from seaglint.scenes.options import NO_LAND, OSM, SceneOptions, check_tile_km

if TYPE_CHECKING:
    from seaglint.model.model import Model


@dataclass(frozen=True)
class ScanOptions:
    scene: SceneOptions
    predict: PredictOptions
    tile_km: float | None = None
    """None takes the model's."""
    time_given: bool = False
    """Whether the scenes' time is the user's, and not their own."""
    wind: WindFile | None = None
    platforms: Platforms | None = None
    platforms_name: str = ""

    @classmethod
    def checked(
        cls,
        scene: SceneOptions,
        predict: PredictOptions,
        tile_km: float | None,
        time_given: bool,
        wind: PathLike | None,
        platforms: Any,
    ) -> Self:
        """Opens the files, so that a bad one is refused before any scene is read."""
        check_tile_km(tile_km)
        check_land(scene.land)
        wind_file = None if wind is None else WindFile.open(Path(wind).absolute())
        points = () if platforms is None else (read_platforms(platforms), source_name(platforms))
        return cls(scene, predict, tile_km, time_given, wind_file, *points)

    def tile_km_for(self, model: "Model") -> float:
        if (tile_km := self.tile_km or model.tile_km) is None:
            raise UsageError("This model does not say how wide its chips are on the ground. Add --tile-km.")
        return float(tile_km)

    def warn_of_scale(self, model: "Model") -> None:
        if not math.isclose(tile_km := self.tile_km_for(model), model.tile_km or tile_km, rel_tol=0.25):
            log.warning(
                "The model learned from %g km chips, and may not fit %g km tiles.", model.tile_km, tile_km
            )

    def settings(self, model: "Model", time: str | None) -> Settings:
        scene, read, predict = self.scene, self.scene.read_options, self.predict
        watch, area = model.watch(predict), scene.area
        return Settings(
            tile_km=self.tile_km_for(model),
            overlap=scene.overlap,
            bbox=scene.bbox,
            land=self._files.get("land", scene.land),
            land_buffer_km=scene.land_buffer_km,
            units=read.units,
            # NaN and the infinities are always no-data.
            nodata=read.nodata if read.nodata is not None and math.isfinite(read.nodata) else None,
            band=None if read.band is None else str(read.band).upper(),
            false_unknown_rate=model.threshold(predict).rate,
            views=predict.views,
            all_views=predict.all_views or None,
            watch=watch.name if watch else None,
            miss_rate=watch.rate if watch else None,
            time=time if self.time_given else None,
            wind=self._files.get("wind"),
            platforms=self._files.get("platforms"),
            area=area and AreaRecord(name=area.name, checksum=area.checksum, km2=round(area.km2, 2)),
        )

    @cached_property
    def _files(self) -> dict[str, FileRecord]:
        files = {"wind": identify_file(self.wind.path)} if self.wind else {}
        if self.scene.land not in (OSM, NO_LAND):
            files["land"] = identify_file(Path(self.scene.land))
        if points := self.platforms:
            files["platforms"] = FileRecord(path=self.platforms_name, checksum=points.checksum)
        return files
