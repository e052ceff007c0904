"""Saves what a gateway hears of its devices, as a file that `replay` and `locate` read."""

import logging
import math
import time
from collections.abc import Callable
from pathlib import Path
from threading import Event

from wideep.core.errors import WideepError
from wideep.core.files import write_readings
from wideep.core.readings import OFFLINE, ONLINE, READING, Readings
from wideep.edge.admin.messages import READINGS_TAKE, Call, TakeReadings

EVERY_S = 1.0

log = logging.getLogger("wideep")


def record(
    call: Call, path: Path, devices: set[str], seconds: float, stop: Event, on_progress: Callable[[int], None]
) -> int:
    """Counts the readings saved until `stop` or the time is up. It keeps them if the gateway goes."""
    path.open("a").close()  # better to find out now that it cannot be written
    rows: list[tuple[float, str, str, float, int, int]] = []
    count, kind, offline = 0, None, set[str]()
    try:
        taken = call(READINGS_TAKE, TakeReadings())
        lead_s, end_s = taken.wall_s - taken.until_s, time.monotonic() + seconds
        going = True
        while going:
            going = not stop.wait(min(EVERY_S, end_s - time.monotonic())) and time.monotonic() < end_s
            before_s, taken = taken.until_s, call(READINGS_TAKE, TakeReadings(taken.until_s))
            if not taken.whole:
                log.warning("the recording has a gap: readings came faster than they could be fetched")
            for source in sorted(offline ^ set(taken.offline)):
                status = ONLINE if source in offline else OFFLINE
                rows.append((round(before_s + lead_s, 3), "", source, math.nan, 1, status))
            wanted = [one for one in taken.readings if not devices or one[1] in devices]
            rows += [(round(one[0] + lead_s, 3), *one[1:], READING) for one in wanted]
            count, kind, offline = count + len(wanted), kind or taken.kind, set(taken.offline)
            on_progress(count)
    finally:
        if count:
            *columns, counts, statuses = zip(*rows, strict=True)
            write_readings(path, Readings.of(*columns, count=counts, status=statuses, kind=kind))
        elif not path.stat().st_size:
            path.unlink()
    if not count:
        heard = " or ".join(sorted(devices)) or "an enrolled device"
        raise WideepError(f"no sniffer heard {heard}, so nothing was saved; `wideep doctor` may say why")
    return count
