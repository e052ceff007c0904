"""What the gateway does with its fixes and its state: one file for each job."""

from wideep.edge.features.clock_watch import ClockWatch
from wideep.edge.features.flood_guard import FloodGuard
from wideep.edge.features.home_assistant import HomeAssistant
from wideep.edge.features.housekeeping import Housekeeping
from wideep.edge.features.position_stream import PositionStream
from wideep.edge.features.presence import Presence
from wideep.edge.features.sniffer_health import SnifferStates
from wideep.edge.features.watching import Watching
from wideep.edge.gateway import Gateway


def add_features(gateway: Gateway) -> None:
    features = gateway.features
    features += [PositionStream(gateway), Presence(gateway), Watching(gateway), SnifferStates(gateway)]
    own_filters = [gateway.topics.every_occupancy, gateway.topics.every_sniffer_health]
    if gateway.config.home_assistant.enabled:
        features.append(home_assistant := HomeAssistant(gateway))
        own_filters.append(home_assistant.discovery_filter)
    features += [Housekeeping(gateway, own_filters), FloodGuard(gateway), ClockWatch(gateway.clock)]
