"""Which vessel each radar target is. A radar shows a moving ship shifted along the satellite's flight."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from seaglint.attribution.slick_line import Places
from seaglint.attribution.tracks import Track
from seaglint.findings.slick import RadarView, Target
from seaglint.readers.geolocation import EARTH_RADIUS_M

ORBIT_M, SATELLITE_MS = 700_000, 7590
MATCH_M, WANDER_MS, LONGEST_UNHEARD_S = 250, 1.0, 900
"""A target lies within the first of where its vessel is expected, and more as its reports grow old."""
UNKNOWN_SHIFT_S = 100
"""In a map-projected image the flight is not known, so a ship may be its speed times this from its place."""


def azimuth_shift(velocity_ms: complex, view: RadarView) -> complex:
    """Where a ship appears, from where it is."""
    incidence, flight = np.radians(view.incidence_deg), 1j * np.exp(-1j * np.radians(view.flight_deg))
    up_m = EARTH_RADIUS_M * np.cos(incidence)
    range_m = np.sqrt(up_m**2 + ORBIT_M * (2 * EARTH_RADIUS_M + ORBIT_M)) - up_m
    away_ms = (velocity_ms / (-1j * flight)).real
    return complex(-range_m / SATELLITE_MS * np.sin(incidence) * away_ms * flight)


def match_targets(targets: Sequence[Target], places: Places, tracks: Sequence[Track]) -> dict[int, Track]:
    """By the target's index. A vessel is at most one target, and the closest pairs are made first."""
    if not targets:
        return {}
    tree, pairs = KDTree(np.column_stack([places.real, places.imag])), []
    for number, track in enumerate(tracks):
        if (unheard_s := float(track.unheard_s(0))) > LONGEST_UNHEARD_S:
            continue
        here, velocity = complex(track.at(0)), complex(track.velocity_at(0))
        slack_m = MATCH_M + unheard_s * (WANDER_MS + abs(velocity) / 10)
        for index in tree.query_ball_point((here.real, here.imag), slack_m + 200 * abs(velocity)):
            expected, allowed_m = here, slack_m + UNKNOWN_SHIFT_S * abs(velocity)
            if view := targets[index].view:
                expected, allowed_m = track.at(view.delay_s) + azimuth_shift(velocity, view), slack_m
            if (miss_m := abs(places[index] - expected)) <= allowed_m:
                pairs.append((miss_m, index, number))
    matched: dict[int, int] = {}
    for _, index, number in sorted(pairs):
        if index not in matched and number not in matched.values():
            matched[index] = number
    return {index: tracks[number] for index, number in matched.items()}
