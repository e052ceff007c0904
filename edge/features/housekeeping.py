"""Removes what nothing else would: guests that have left, and retained topics of an earlier run."""

from collections.abc import Iterable

from wideep.edge.feature import Feature
from wideep.edge.gateway import Gateway

EVERY_S = 60.0
GUEST_STAYS_S = 900.0
SETTLED_S = 180.0  # by now every sniffer has spoken, or counts as silent
MAX_LEFTOVERS = 100_000


class Housekeeping(Feature):
    def __init__(self, gateway: Gateway, own_filters: Iterable[str]) -> None:
        self._gateway = gateway
        self._found: set[str] = set()
        self._swept_s = gateway.clock.now()
        for topic_filter in own_filters:
            gateway.link.subscribe(topic_filter, self._on_message)

    def on_second(self) -> None:
        gateway, now_s = self._gateway, self._gateway.clock.now()
        if now_s - self._swept_s < EVERY_S:
            return
        self._swept_s = now_s
        for guest in [device for device in gateway.devices if device.standing == "guest"]:
            # One that is only just admitted has no scan yet.
            if float("-inf") < gateway.scanning.heard_s(guest.slot) < now_s - GUEST_STAYS_S:
                gateway.forget(guest.name)
        if gateway.listened_s > SETTLED_S and not gateway.link.has_twin:
            for topic in self._found:
                if not gateway.link.retains(topic):
                    gateway.link.retain(topic, b"")
            self._found.clear()

    def _on_message(self, topic: str, _payload: bytes, retained: bool) -> None:
        if retained and len(self._found) < MAX_LEFTOVERS:
            self._found.add(topic)
