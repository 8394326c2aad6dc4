"""Naming the ship behind a slick, beside Cerulean's published formula.

The cases are the test cases of `benchmarks/simulated/trails.py`. No wind or currents are given.
"""

import numpy as np
import pandas as pd

from benchmarks.common import record
from benchmarks.simulated.trails import HOUR, case
from seaglint.attribution.candidate import ranked
from seaglint.attribution.drift import ExpectedDrift
from seaglint.attribution.scorer import fitted_scorer
from seaglint.attribution.slick_line import SlickLine, on_earth
from seaglint.attribution.tracks import tracks_of
from seaglint.attribution.vessels import vessel_candidates
from seaglint.detection.slicks.outlines import shape_of_polygon
from seaglint.findings.geometry import TangentPlane
from seaglint.openset.metrics import wilson_interval

PLANE, TEST_CASES = TangentPlane(-40, 36.8), 500


def as_scored(one, plane):
    """The slick's line, found in its outline as for a drawn slick, and a track for each vessel."""
    slick, tracks = SlickLine.of(shape_of_polygon(plane.on_earth(one.outline)), plane), []
    for number, (times, places) in enumerate(one.tracks):
        lon, lat = np.reshape(on_earth(plane, places), (-1, 2)).T
        reports = pd.DataFrame({"id": str(number), "name": "", "time_s": times, "lon": lon, "lat": lat})
        tracks += sorted(tracks_of(reports, 0, plane), key=lambda track: -len(track.times_s))[:1]
    return slick, tracks


def cerulean_score(track, slick):
    """Cerulean's published formula for a vessel. None if it is no candidate."""
    times = np.arange(max(track.times_s[0], -8 * HOUR), min(track.times_s[-1], 6 * HOUR), 60)
    places = np.interp(times, track.times_s, track.places)
    distances = np.abs(places[:, None] - slick.points)
    if not len(times) or distances.min() > 9000:
        return None
    tail, head = ends = np.sort(nearest := distances[:, [0, -1]].argmin(0))
    apart = distances[:, [0, -1]].min(0)[np.argsort(nearest)]
    reach = np.maximum(500, 3000 * -times[ends] / HOUR)
    proximity = 0 if times[tail] > 0 else np.exp(-np.mean((apart / reach) ** 5))
    timing = np.exp(-((times[head] / (600 if times[head] > 0 else 10_000)) ** 2))
    track_m = np.abs(np.diff(places[tail : head + 1])).sum()
    parity = np.exp(-5.77 * np.log(slick.length_m / track_m) ** 2) if track_m else 0
    return (2 * proximity + timing + parity) / 4


def shares_its_line(one):
    """Whether another vessel sailed within 300 m of most of the discharge, as in a dredged channel."""
    own = np.interp(-np.linspace(one.head_age_s, one.tail_age_s, 40), *one.tracks[0])
    passes = (np.interp(np.arange(max(t[0], -12 * HOUR), 0, 20), t, z) for t, z in one.tracks[1:] if t[0] < 0)
    return any(np.mean(np.abs(places[:, None] - own).min(0) < 300) > 0.8 for places in passes)


def outcome(one):
    scorer, (slick, tracks) = fitted_scorer(), as_scored(one, PLANE)
    candidates = vessel_candidates(tracks, slick, ExpectedDrift(), scorer)
    leads = ranked(candidates, PLANE, scorer.strong_from)
    without = ranked(vessel_candidates(tracks[1:], slick, ExpectedDrift(), scorer), PLANE, scorer.strong_from)
    theirs = {track.id: score for track in tracks if (score := cerulean_score(track, slick)) is not None}
    ours, theirs = [lead.id for lead in leads], sorted(theirs, key=theirs.get, reverse=True)
    return {
        "first": ours[:1] == ["0"],
        "top_three": "0" in ours[:3],
        "cerulean_first": theirs[:1] == ["0"],
        "cerulean_top_three": "0" in theirs[:3],
        "right_one_strong": ours[:1] == ["0"] and leads[0].strong,
        "wrong_one_strong": any(lead.strong and lead.id != "0" for lead in leads),
        "strong_without_it": any(lead.strong for lead in without),
        "none_listed_without_it": not without,
        "age_error_h": abs(leads[0].ages_h[1] - one.tail_age_s / HOUR) if ours[:1] == ["0"] else np.nan,
        "shares_its_line": shares_its_line(one),
        "head_age_h": one.head_age_s / HOUR,
    }


def trails(split="test", count=TEST_CASES):
    table = pd.DataFrame(outcome(case(split, number)) for number in range(count))

    def shares(rows):
        return {
            name: wilson_interval(int(own.sum()), len(own)) for name, own in rows.select_dtypes(bool).items()
        }

    by_age = table.groupby(
        pd.cut(table.head_age_h, [-1, 0, 2, 4, 8], labels=["0", "to 2", "2 to 4", "over 4"])
    )
    return {
        "cases": len(table),
        **shares(table),
        "where_no_other_vessel_shares_its_line": shares(
            table[~table.shares_its_line].drop(columns="shares_its_line")
        ),
        "median_age_error_h": table.age_error_h.median(),
        "by_hours_since_it_stopped": by_age[["first", "cerulean_first"]].mean().to_dict(),
    }


if __name__ == "__main__":
    record("sources", {"trails": trails()})
