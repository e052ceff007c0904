"""Fixes as the records that the gateway publishes, built a column at a time."""

from itertools import repeat

import numpy as np

from wideep.core.arrays import Doubles, Floats, Labels
from wideep.core.fixes import Fixes
from wideep.firmware_bridge.wire import Position


def positions_of(devices: list[str], wall_s: Doubles, fixes: Fixes, model_id: str) -> list[Position]:
    times = np.datetime_as_string((wall_s * 1000).astype("datetime64[ms]"), timezone="UTC").tolist()
    columns = (
        *(repeat(1), devices, times, _metres(fixes.xy[:, 0]), _metres(fixes.xy[:, 1])),
        *(_labels(fixes.floor), _labels(fixes.building), _labels(fixes.zone), _metres(fixes.radius_m)),
        *(fixes.state.tolist(), fixes.sources.tolist(), repeat(model_id)),
    )
    return list(map(Position, *columns))


def _metres(values: Doubles | Floats) -> list[float | None]:
    return [None if value != value else value for value in values.astype(np.float64).round(2).tolist()]


def _labels(labels: Labels) -> list[str | None]:
    return [label or None for label in labels.tolist()]
