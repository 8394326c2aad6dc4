"""A radar target with no AIS as the source: it lies at an end of the slick, or straight ahead of one.

Nothing was fitted here. The odds are set so that a ship at the head outweighs an ordinary fit of a track.
"""

import numpy as np

from seaglint.attribution.candidate import Candidate, bearing_deg
from seaglint.attribution.slick_line import SlickLine
from seaglint.findings.slick import Target

AHEAD_M, SIDEWAYS_M, REACH_M = 1500, 600, 6000
"""Oil takes minutes to show behind a ship, and a moving ship is seen up to some hundred metres aside."""
ODDS_AT_THE_HEAD, ACROSS_SHARE, ALIGNED_DEG = 25, 0.3, 35
UNCHECKED_SHARE = 0.03
"""With no AIS of that moment, it may be any vessel, so it is never a strong lead."""


def target_candidate(
    target_id: str, target: Target, place: complex, slick: SlickLine, is_checked: bool
) -> Candidate | None:
    """`is_checked` says whether there was AIS of the scene's own time."""
    end, inner = min(slick.points[[0, 4]], slick.points[[-1, -5]], key=lambda pair: abs(pair[0] - place))
    if abs(place - end) > REACH_M:
        return None
    outward = np.exp(1j * np.angle(end - inner))
    offset = (place - end) / outward
    ahead = offset.real / (AHEAD_M if offset.real > 0 else SIDEWAYS_M)
    odds = ODDS_AT_THE_HEAD / (1 + ahead**2 + (offset.imag / (SIDEWAYS_M + slick.width_m / 2)) ** 2) ** 3
    size = f" about {target.length_m:.0f} m long" if target.length_m else ""
    reason = f"A radar target{size} lies {abs(offset) / 1000:.1f} km from one end of the slick"
    if target.heading_deg is not None:
        is_aligned = abs((target.heading_deg - bearing_deg(outward) + 90) % 180 - 90) <= ALIGNED_DEG
        odds *= 1 if is_aligned else ACROSS_SHARE
        reason += ", in line with it" if is_aligned else ", at an angle to it"
    if is_checked:
        reason += ". No vessel in these files was there. It may be a ship with no AIS, or a structure."
    else:
        odds, reason = odds * UNCHECKED_SHARE, f"{reason}. These files do not say which vessels were there."
    return Candidate("unidentified", target_id, "", float(np.log(odds)), reason, place)
