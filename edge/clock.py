"""The gateway's two times. Tests pass in their own."""

import time
from collections.abc import Callable
from typing import NamedTuple


class Clock(NamedTuple):
    now: Callable[[], float] = time.monotonic  # everything is timed by this
    wall: Callable[[], float] = time.time  # only for stamping: a Pi has no battery clock, so this one steps
