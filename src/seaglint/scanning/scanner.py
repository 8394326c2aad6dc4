"""The stages of one scene's scan: say what it will be, read the scene, and analyse it."""

from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from threading import Event

from shapely.geometry import mapping

from seaglint.catalogues.inputs import identify_scene
from seaglint.detection.analyser import SceneAnalyser
from seaglint.detection.locator import locator
from seaglint.detection.targets import TargetDetector
from seaglint.detection.wind import scene_wind
from seaglint.findings.record import FORMAT_VERSION, ModelRecord, Provenance, ScanRecord
from seaglint.findings.result import Locator, ScanResult
from seaglint.findings.slick import Target
from seaglint.model.model import Model
from seaglint.readers.find_scenes import SceneRef
from seaglint.scanning.options import ScanOptions
from seaglint.scanning.whole_slicks import bounds_for_whole_slicks
from seaglint.scenes.multilook import Strip
from seaglint.scenes.options import OSM
from seaglint.scenes.read import read_scene
from seaglint.scenes.scene import Scene
from seaglint.scenes.window import Bounds, NoSea


@dataclass(frozen=True)
class ReadScene:
    source: SceneRef
    scene: Scene | None
    """None if there is no sea, for the reason in `problem`."""
    targets: list[Target] = field(default_factory=list)
    locator: Locator | None = None
    problem: str = ""


@dataclass(frozen=True)
class Scanned:
    result: ScanResult
    pixels: bytes | None = None
    """The analysed pixels, as a file. None if there is no sea, or if nothing will be stored."""


@dataclass(frozen=True)
class Scanner:
    model: Model
    options: ScanOptions
    _warm: Event = field(default_factory=Event, init=False)

    def provenance(self, scene: SceneRef) -> Provenance:
        model, watch = self.model, self.model.watch(self.options.predict)
        return Provenance(
            format_version=FORMAT_VERSION,
            seaglint=version("seaglint"),
            scene=scene.name,
            time=scene.time,
            input=identify_scene(scene),
            model=ModelRecord(
                name=model.name,
                fingerprint=model.fingerprint,
                classes=model.classes,
                background=model.background,
                roles=model.roles,
                size_px=model.size_px,
                promise=model.threshold(self.options.predict).promise(),
                alert_promise=watch.promise() if watch else None,
            ),
            settings=self.options.settings(model, scene.time),
        )

    def read(self, source: SceneRef, stopped: Event | None = None, bounds: Bounds | None = None) -> ReadScene:
        """Needs no neural network, so it can run in a thread, which `stopped` ends."""
        cfar, tile_km = TargetDetector(), self.options.tile_km_for(self.model)

        def on_strip(strip: Strip) -> None:
            if stopped and stopped.is_set():
                raise CancelledError
            cfar(strip)

        try:
            scene = read_scene(source, tile_km, self.model.size_px, self.options.scene, on_strip, bounds)
        except NoSea as error:
            return ReadScene(source, None, problem=str(error))
        return ReadScene(
            source, scene, cfar.targets(scene), locator(scene) if self.options.scene.land == OSM else None
        )

    def warm_up(self) -> None:
        if not self._warm.is_set():
            self._analyser.warm_up()
            self._warm.set()

    def analyse(self, read: ReadScene, provenance: Provenance, with_pixels: bool) -> Scanned:
        if (scene := read.scene) is None:
            return Scanned(ScanResult(ScanRecord(**dict(provenance), status="no sea", problem=read.problem)))
        if (area := self.options.scene.area) and (asked := provenance.settings.area):
            outline = mapping(area.around(scene.band.grid, scene.band.shape).shape)
            settings = provenance.settings.model_copy(
                update={"area": asked.model_copy(update={"outline": outline})}
            )
            provenance = provenance.model_copy(update={"settings": settings})
        wind, listed = scene_wind(scene, self.options.wind), self.options.platforms
        platforms = listed.standing_at(scene.band.acquired) if listed else []
        result, pixels = self._analyser.analyse(scene, provenance, read.targets, wind, platforms, with_pixels)
        if area and (wider := bounds_for_whole_slicks(scene, result.findings.dark_features)):
            return self.analyse(self.read(read.source, bounds=wider), provenance, with_pixels)
        result = replace(result, illustrations=replace(result.illustrations, locator=read.locator))
        return Scanned(result, pixels)

    @cached_property
    def _analyser(self) -> SceneAnalyser:
        return SceneAnalyser(self.model, self.options.predict)
