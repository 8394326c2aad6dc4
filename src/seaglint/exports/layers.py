"""A reviewed scan as GeoJSON layers, each made when it is first asked for."""

from dataclasses import dataclass
from functools import cached_property

import shapely

from seaglint.archive.entries import Subject
from seaglint.archive.known_faults import rescan_advice
from seaglint.archive.regroup import regrouped
from seaglint.archive.reviewed import Reviewed, ReviewedScan, ReviewedTile
from seaglint.archive.revision import Revision, scene_checksum
from seaglint.exports.fields import (
    Fields,
    measure_fields,
    record_fields,
    region_fields,
    slick_counts,
    slick_fields,
    tile_fields,
)
from seaglint.exports.geojson import Feature, Features, feature
from seaglint.findings.geometry import line_on_earth
from seaglint.findings.slick import Slick
from seaglint.findings.tiles import Region, RegionMeasures


@dataclass(frozen=True)
class ScanLayers:
    scan: ReviewedScan

    @cached_property
    def slicks(self) -> Features:
        return Features(map(self._feature, self.scan.slicks))

    @cached_property
    def lookalikes(self) -> Features:
        return Features(map(self._feature, self.scan.lookalikes))

    @cached_property
    def tiles(self) -> Features:
        return Features(map(self._feature, self.scan.tiles))

    @cached_property
    def unmatched(self) -> Features:
        return Features(map(self._feature, self.scan.earlier))

    @cached_property
    def regions(self) -> list[Region]:
        return regrouped(self.scan)

    @cached_property
    def features(self) -> Features:
        name, time = self.scan.name, self.scan.record.time
        return Features(feature(region.outline, region_fields(region, name, time)) for region in self.regions)

    @cached_property
    def lines(self) -> Features:
        """The centre lines of slicks, the lines of fronts, and the leading crests of packets."""
        scene: Fields = {"scene": self.scan.name, "time": self.scan.record.time}
        lines = [
            (one.measures.centre_line, one.label, one.id, RegionMeasures(length_m=one.measures.length_m))
            for one in (slick.finding for slick in self.scan.standing_slicks)
        ]
        lines += [(region.line, region.label, "", region.measures) for region in self.regions]
        return Features(
            feature(
                line_on_earth(points), {"label": label, **scene, "slick_id": name, **measure_fields(measures)}
            )
            for points, label, name, measures in lines
            if len(points) > 1
        )

    @cached_property
    def targets(self) -> Features:
        scan, found = self.scan, Features()
        for target_id, target in zip(scan.target_ids, scan.result.findings.targets, strict=True):
            mmsi, name = scan.leads.vessels.get(f"{target.lon} {target.lat}", (None, None))
            fields = {"target_id": target_id, "scene": scan.name, "time": scan.record.time}
            fields |= {field: value for field, value in vars(target).items() if field != "view"}
            found.append(
                feature(shapely.Point(target.lon, target.lat), fields | {"mmsi": mmsi, "name": name})
            )
        return found

    def scene_row(self) -> Fields:
        """Its row of scenes.csv, whose counts follow the verdicts."""
        scan, record = self.scan, self.scan.record
        row = record_fields(record) | slick_counts(scan) | {"scene": scan.name}
        if record.counts:
            row["findings"] = len(self.regions)
        if record.counts and record.settings.watch:
            row["alerts"] = sum(region.alerted for region in self.regions)
        return row | {"earlier_verdicts": len(scan.earlier), "outdated": rescan_advice(record)}

    def _feature(self, reviewed: Reviewed[Subject]) -> Feature:
        scan, subject, review = self.scan, reviewed.finding, reviewed.review
        if isinstance(subject, Slick):
            fields = slick_fields(Reviewed(subject, review), scan.name, scan.record.time)
            if subject.assessment.kind != "slick":
                fields["slick_class"] = scan.labels.slick_classes[0]
        else:
            label = reviewed.final_label if isinstance(reviewed, ReviewedTile) else review.label
            fields = tile_fields(subject, review, label, scan)
        revision = Revision.of(self._scene_checksum, review, subject.outline)
        return feature(subject.outline, fields | {"revision": str(revision)})

    @cached_property
    def _scene_checksum(self) -> str:
        scene = self.scan.record.scene_id
        return scene_checksum(scene.product, scene.part)
