"""Counts all that the gateway throws away, and tells the log when a kind of trouble starts."""

import logging
from dataclasses import dataclass
from typing import Literal

from wideep.edge.clock import Clock

Reason = Literal[
    "stranger",
    "retained",
    "disabled",
    "malformed",
    "oversized",
    "impossible",
    "too_old",
    "wrong_kind",
    "flood",
    "unknown_access_points",
    "too_many_sniffers",
    "too_many_devices",
    "unsent",
    "unwritten",
    "bad_request",
]
QUIET_S = 600.0  # after this long without a drop, the trouble is over

log = logging.getLogger("wideep")


@dataclass
class Drop:
    count: int = 0
    last_s: float = float("-inf")
    detail: str = ""  # of the latest. It never holds a payload, or a stranger's address


class Drops:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._drops: dict[str, Drop] = {}

    def add(self, reason: Reason, detail: str = "", count: int = 1) -> None:
        """A drop with no `detail` is routine, and is only counted."""
        drop = self._drops.get(reason) or self._drops.setdefault(reason, Drop())
        drop.count += count
        if detail:
            now_s = self._clock.now()
            if now_s - drop.last_s > QUIET_S:
                log.warning("dropped %s (more of the kind are counted, not logged)", detail)
            drop.last_s, drop.detail = now_s, detail

    def counts(self) -> dict[str, int]:
        return {reason: drop.count for reason, drop in self._drops.items()}

    def recent(self) -> dict[str, Drop]:
        now_s = self._clock.now()
        return {reason: drop for reason, drop in self._drops.items() if now_s - drop.last_s <= QUIET_S}
