"""Where a recording breaks off and begins again."""

import numpy as np

from wideep.core.arrays import Bools, Doubles

# Sniffers that report once in five seconds leave shorter silences than this.
LEAST_GAP_S = 8.0
# Rows of different sniffers are seldom logged in perfect order.
MOST_JITTER_S = 0.5
MISSED_BEATS = 3.5


def starts_stretch(time_s: Doubles) -> Bools:
    """True at the first row, after a step back, and after a silence that is long for this recording."""
    step_s = np.diff(time_s, prepend=np.nan)
    starts = (step_s > _longest_pause_s(step_s)) | (step_s < -MOST_JITTER_S)
    starts[:1] = True
    return starts


def _longest_pause_s(step_s: Doubles) -> float:
    """Pauses that are alike, and up to a minute long, are a slow device's rhythm and not gaps."""
    pauses_s = step_s[step_s > MOST_JITTER_S]
    if len(pauses_s) < 3:
        return LEAST_GAP_S
    beat_s = float(np.median(pauses_s))
    return max(LEAST_GAP_S, MISSED_BEATS * min(beat_s, 60.0))
