"""Which slicks people have been told of. It is all in the archive, so a restart loses and repeats nothing."""

import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import shapely

from seaglint.archive.archive import Archive
from seaglint.archive.journal import Event
from seaglint.archive.reviewed import ReviewedScan
from seaglint.errors import SeaglintError
from seaglint.findings.geometry import overlaps
from seaglint.findings.leads import REJECTED
from seaglint.findings.slick import Slick
from seaglint.monitoring.destinations import Destination, Message
from seaglint.monitoring.messages import slick_message
from seaglint.progress import log
from seaglint.readers.dates import ONE_PASS, day_as_midnight

QUEUED, SENT, CLOSED = "message queued", "message sent", "message closed"
"""A message is sent to each destination, and is closed when all have it."""
LISTED, LOOKED_AT = "slick listed", "scan looked at"
LEAD_TOLD = "lead told"
TRIES, RETRY_WAIT_S, FAILURES_IN_A_ROW = 3, 0.5, 3
"""After that many messages in a row have failed, a destination is left alone until the next round."""
SAME_SHARE = 0.3
"""Two outlines of one pass are one slick if this share of either lies in the other."""


@dataclass
class Outbox:
    archive: Archive
    destinations: Sequence[Destination]
    is_wanted: Callable[[Slick], bool]
    wanted_key: str
    """Changes when `is_wanted` does."""

    def __post_init__(self) -> None:
        self._failures = Counter[str]()

    def queue_slicks(self, name: str) -> None:
        """Those of a scan that were never queued, from this scan or from another of the same pass."""
        journal, listing = self.archive.journal, self.archive.scans[name]
        state, scene = [listing.scanned_at, self.wanted_key], listing.scene_id.name
        if (last := journal.last_event(LOOKED_AT, scene)) and last.content == state:
            return
        scan, events = self.archive.reviewed(name), []
        slicks = [one.finding for one in scan.standing_slicks if self.is_wanted(one.finding)]
        for slick in self._new(slicks, scan):
            about = {
                "scene": scene,
                "time": listing.time,
                "slick": slick.id,
                "outline": slick.outline.wkb_hex,
            }
            events += [
                Event(LISTED, _day_of(listing.time), about),
                Event(QUEUED, secrets.token_hex(8), about),
            ]
        journal.add_events(*events, Event(LOOKED_AT, scene, state))

    def queue_leads(self, name: str) -> None:
        """A follow-up for each slick that people know of, if it now has a strong lead that they do not."""
        journal, scan = self.archive.journal, self.archive.reviewed(name)
        waiting = {event.content.get("slick") for event in self.waiting}
        for about in list(self._listed_in_pass(scan)):
            lead = about["scene"] == scan.record.scene and _strong_lead(scan, about["slick"])
            if lead and about["slick"] not in waiting and not journal.last_event(LEAD_TOLD, lead):
                journal.add_events(Event(QUEUED, secrets.token_hex(8), {**about, "follow_up": True}))

    def queue_text(self, message: Message, *also: Event) -> None:
        text = {"title": message.title, "body": message.body}
        self.archive.journal.add_events(Event(QUEUED, secrets.token_hex(8), text), *also)

    @property
    def waiting(self) -> list[Event]:
        return self.archive.journal.open_events(QUEUED, CLOSED)

    def send(self) -> int:
        """Send what is waiting. Gives the number of messages that now reached everyone."""
        journal, closed = self.archive.journal, 0
        for queued in self.waiting:
            reached = {event.content for event in journal.events(SENT, queued.key)}
            lacking = [one for one in self.destinations if one.key not in reached]
            trying = [one for one in lacking if self._failures[one.key] < FAILURES_IN_A_ROW]
            if lacking and not trying:
                continue
            try:
                message, lead = self._message(queued)
            except SeaglintError as error:
                log.warning("A message waits: %s", error)
                continue
            if message is None or sum(self._sent(one, message, queued) for one in trying) == len(lacking):
                journal.add_events(Event(CLOSED, queued.key), *[Event(LEAD_TOLD, lead)] * bool(lead))
                closed += message is not None
        return closed

    def _sent(self, destination: Destination, message: Message, queued: Event) -> bool:
        for attempt in range(TRIES):
            time.sleep(attempt * RETRY_WAIT_S)
            if destination.send(message):
                self.archive.journal.add_events(Event(SENT, queued.key, destination.key))
                self._failures[destination.key] = 0
                return True
        self._failures[destination.key] += 1
        log.warning(
            "A message did not reach %s, and will be sent later. Check that address.", destination.name
        )
        return False

    def _message(self, queued: Event) -> tuple[Message | None, str]:
        """With the strong lead that it tells of. None if its slick was dismissed or deleted since."""
        if "slick" not in (about := queued.content):
            return Message(**about), ""
        names = [scan.name for scan in self.archive.listed if scan.scene_id.name == about["scene"]]
        for scan in map(self.archive.reviewed, names):
            standing = scan.standing_slicks
            same = _same([shapely.from_wkb(about["outline"])], [one.finding.outline for one in standing])
            if found := sorted(
                (standing[index] for index in same), key=lambda one: one.finding.id != about["slick"]
            ):
                return slick_message(scan, found[0], "follow_up" in about), _strong_lead(
                    scan, found[0].finding.id
                )
        return None, ""

    def _new(self, slicks: Sequence[Slick], scan: ReviewedScan) -> Iterator[Slick]:
        earlier = (
            [shapely.from_wkb(about["outline"]) for about in self._listed_in_pass(scan)] if slicks else []
        )
        known = _same(earlier, [slick.outline for slick in slicks])
        return (slick for index, slick in enumerate(slicks) if index not in known)

    def _listed_in_pass(self, scan: ReviewedScan) -> Iterator[dict[str, str]]:
        record = scan.record
        moment = record.time and datetime.fromisoformat(day_as_midnight(record.time))
        days = {_day_of((moment + step * ONE_PASS).isoformat()) for step in (-1, 1)} if moment else {""}
        for about in (event.content for day in days for event in self.archive.journal.events(LISTED, day)):
            then = about["time"] and datetime.fromisoformat(day_as_midnight(about["time"]))
            if about["scene"] == record.scene or (moment and then and abs(moment - then) <= ONE_PASS):
                yield about


def _strong_lead(scan: ReviewedScan, slick_id: str) -> str:
    """What tells it from every other slick's and lead. Empty if the slick has none, or it was rejected."""
    strong = (one for one in scan.leads_of(slick_id) if one.lead.strong)
    kept = (one for one in strong if not (one.decision and one.decision.review == REJECTED))
    return next((f"{slick_id} {one.lead.key}" for one in kept), "")


def _same(old: Sequence[shapely.Geometry], new: Sequence[shapely.Geometry]) -> set[int]:
    """The indices of those of `new` that are one of `old`."""
    pairs: Iterable[tuple[int, float]] = (
        *((index, share) for _, index, _, share in overlaps(old, new)),
        *((index, share) for index, _, _, share in overlaps(new, old)),
    )
    return {index for index, share in pairs if share >= SAME_SHARE}


def _day_of(time: str | None) -> str:
    return (time or "")[:10]
