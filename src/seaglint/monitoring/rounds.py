"""One round of the monitor: find what is new, scan it, and send the messages."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from seaglint.archive.archive import Archive, Listing
from seaglint.archive.journal import Event
from seaglint.catalogues.catalogue import CatalogueOptions
from seaglint.catalogues.inputs import identify_scene, path_of, same_input
from seaglint.errors import SeaglintError, SetupError, UsageError
from seaglint.filesystem import locked
from seaglint.findings.slick import Slick
from seaglint.monitoring.daily import ROUND_FAILED, queue_daily_message
from seaglint.monitoring.destinations import Destination
from seaglint.monitoring.inbox import Inbox
from seaglint.monitoring.outbox import Outbox
from seaglint.progress import log
from seaglint.readers.find_scenes import SceneRef
from seaglint.readers.time_range import TimeRange, When
from seaglint.scanning.batch import Batch, Outcomes
from seaglint.scanning.run_locally import scan_here
from seaglint.scanning.scanner import Scanner
from seaglint.scanning.scene_result import SceneResults
from seaglint.scanning.selection import Selection, covers
from seaglint.scenes.options import SceneOptions

if TYPE_CHECKING:
    from seaglint.monitoring.leads import LeadFinder

LOOK_BACK = timedelta(days=7)
"""A pass is usually listed within a day, and has been seen to take five."""
SEARCHED, LOCK = "catalogue searched", ".monitor.lock"
LONGEST_PAUSE_ROUNDS = 32


@dataclass(frozen=True)
class Round:
    """What one round of the monitor did."""

    results: SceneResults
    """Of the scenes that were new, including those that failed."""
    sent: int
    waiting: int
    """The numbers of messages that were sent, and that could not be sent yet."""
    problem: str = ""
    """Why the catalogue or the inbox could not be read, if it could not."""

    @property
    def failed(self) -> bool:
        return bool(self.problem or self.waiting or any(one.status == "failed" for one in self.results))


@dataclass
class Monitor:
    archive: Archive
    scanner: Callable[[], Scanner]
    """Called in each round that has something to scan, so that a renewed wind file is read again."""
    options: SceneOptions
    source: CatalogueOptions | Inbox
    start: When | None
    destinations: Sequence[Destination]
    min_grade: str
    daily: bool
    leads: "LeadFinder | None" = None
    _rounds: int = 0
    _failing: dict[str, tuple[int, int]] = field(default_factory=dict)
    """For each scene that failed: how many rounds it pauses, and the round in which it is tried again."""

    def round(self) -> Round:
        began, self._rounds = time.time(), self._rounds + 1
        with locked(self.archive.maps / LOCK):
            self.archive.reload()
            area = self.options.area
            outbox = Outbox(
                self.archive, self.destinations, self._is_wanted, f"{self.min_grade} {area and area.checksum}"
            )
            sent, results, problem = [self._send(outbox)], SceneResults(), ""
            self._find_leads(outbox)
            try:
                new = self._new_among(self._scenes(), outbox)
                sent.append(self._send(outbox))
                if new:
                    batch = Batch(self.scanner(), self.archive, overwrite=False)
                    results = batch.collect(self._told(scan_here(batch, new), new, outbox, sent))
                self.archive.journal.add_events(Event(SEARCHED, "", began))
            except SeaglintError as error:
                # What is wrong from the start is the user's to mend. What goes wrong later may pass.
                if self._rounds == 1 and isinstance(error, UsageError | SetupError):
                    raise
                log.warning("%s", problem := str(error))
                self.archive.journal.add_events(Event(ROUND_FAILED, "", problem))
            if self.destinations and self.daily:
                queue_daily_message(outbox, self.options, began)
            sent.append(self._send(outbox))
            return Round(results, sum(sent), len(outbox.waiting) if self.destinations else 0, problem)

    def _scenes(self) -> list[SceneRef]:
        if isinstance(self.source, Inbox):
            when = TimeRange.of(self.start, None)
            return [scene for scene in self.source.whole_scenes() if not scene.time or when.holds(scene.time)]
        last = self.archive.journal.last_event(SEARCHED)
        since = datetime.fromtimestamp(last.content if last else time.time(), UTC) - LOOK_BACK
        selection = Selection(None, TimeRange.of(self.start or since, None), self.options, self.source)
        return selection.scenes(self.archive.scans.values())

    def _new_among(self, scenes: Sequence[SceneRef], outbox: Outbox) -> list[SceneRef]:
        """The latest first. A scene that has a scan is never scanned again, but its slicks are queued."""
        by_day: dict[str, list[Listing]] = {}
        for scan in (scan for scan in self.archive.listed if covers(scan, self.options)):
            by_day.setdefault((scan.time or "")[:10], []).append(scan)
        new, paths = [], set(map(path_of, scenes))
        self._failing = {path: pause for path, pause in self._failing.items() if path in paths}
        for scene in scenes:
            if stored := _scan_of(scene, by_day.get((scene.time or "")[:10], [])):
                self._queue(outbox, stored.name)
            elif self._failing.get(path_of(scene), (0, 0))[1] <= self._rounds:
                new.append(scene)
        return sorted(new, key=lambda scene: scene.time or "", reverse=True)

    def _told(
        self, outcomes: Outcomes, scenes: Sequence[SceneRef], outbox: Outbox, sent: list[int]
    ) -> Outcomes:
        """Each scene's messages go as soon as it is stored."""
        with closing(outcomes):
            for index, result in outcomes:
                if result.status == "failed":
                    pause = min(
                        2 * self._failing.get(path_of(scenes[index]), (0, 0))[0] or 1, LONGEST_PAUSE_ROUNDS
                    )
                    self._failing[path_of(scenes[index])] = pause, self._rounds + pause
                else:
                    self._find_leads(outbox, [result.name])
                    self._queue(outbox, result.name)
                    sent.append(self._send(outbox))
                yield index, result

    def _find_leads(self, outbox: Outbox, only: Sequence[str] | None = None) -> None:
        """No fault of the AIS holds up a slick's message."""
        try:
            changed, problems = self.leads.update(only) if self.leads else ([], [])
        except SeaglintError as error:
            changed, problems = [], [str(error)]
        for problem in problems:
            log.warning("%s", problem)
            self.archive.journal.add_events(Event(ROUND_FAILED, "", problem))
        for name in changed if self.destinations else ():
            outbox.queue_leads(name)

    def _queue(self, outbox: Outbox, name: str) -> None:
        if self.destinations:
            outbox.queue_slicks(name)

    def _send(self, outbox: Outbox) -> int:
        return outbox.send() if self.destinations else 0

    def _is_wanted(self, slick: Slick) -> bool:
        grade, area = slick.assessment.grade, self.options.area
        return bool(grade and grade <= self.min_grade and (not area or area.touches(slick.outline)))


def rounds(monitor: Monitor, every: timedelta) -> Iterator[Round]:
    """For ever."""
    while True:
        began = time.monotonic()
        yield monitor.round()
        time.sleep(max(began + every.total_seconds() - time.monotonic(), 0))


def _scan_of(scene: SceneRef, scans: Sequence[Listing]) -> Listing | None:
    with suppress(SeaglintError, OSError):
        source = identify_scene(scene)
        own = (scan for scan in scans if scan.input.part == source.part)
        return next((scan for scan in own if same_input(scan.input, scan.time, source, scene.time)), None)
    return None
