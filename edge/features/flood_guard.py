"""Has the broker hold back a sniffer that floods.

To receive a message costs as much as to use it, so dropping a flood here would still leave the other
sniffers' reports queued behind it. A wildcard cannot leave one topic out, so for a while the gateway
subscribes to each of the other sniffers by name.
"""

from collections import Counter

from wideep.edge.feature import Feature
from wideep.edge.gateway import Gateway
from wideep.firmware_bridge.topics import MAX_NAME

MESSAGES_A_SECOND = 2000  # 100,000 devices, at 50 a message
MUTED_S = 10.0


class FloodGuard(Feature):
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._messages: Counter[str] = Counter()  # by sniffer, in this second
        self._muted_s: dict[str, float] = {}
        gateway.sender_taps.append(self._count)

    def on_second(self) -> None:
        self._messages.clear()
        since_s = self._gateway.clock.now() - MUTED_S
        muted_s = {name: at_s for name, at_s in self._muted_s.items() if at_s > since_s}
        if muted_s != self._muted_s:
            self._muted_s = muted_s
            self._resubscribe()

    def on_connect(self) -> None:
        self._muted_s.clear()

    def _count(self, name: str) -> None:
        self._messages[name] += 1
        if self._messages[name] > MESSAGES_A_SECOND and name not in self._muted_s:
            self._muted_s[name] = self._gateway.clock.now()
            why = f"it sends over {MESSAGES_A_SECOND:,} messages a second"
            self._gateway.drops.add("flood", f"all from sniffer {name[:MAX_NAME]} for {MUTED_S:.0f} s: {why}")
            self._resubscribe()

    def _resubscribe(self) -> None:
        gateway, topics = self._gateway, self._gateway.topics
        others = {one.spelled for one in gateway.sniffers if one.spelled} - self._muted_s.keys()
        for topic_of in (topics.rss, topics.sniffer_status):
            gateway.link.narrow(topic_of("+"), {topic_of(name) for name in others} if self._muted_s else None)
