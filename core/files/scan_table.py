"""A table with one row per scan, and one column per source."""

import re

import numpy as np
import polars as pl

from wideep.core.arrays import Bools, Doubles, Floats
from wideep.core.errors import WideepError
from wideep.core.files.columns import KEYS, Columns, log
from wideep.core.files.levels import IMPOSSIBLE, sift
from wideep.core.names import source_key
from wideep.core.scans import Scans
from wideep.core.tables import column_key

# Columns that surveys often have, and whose values may pass for dBm.
_NOT_A_SOURCE = re.compile(
    r"(pos_|gps_|true_)?(z|lat|lon|lng|long|alt|altitude|height|elevation|depth|level)"
    r"|(scan_?|row_?|point_?|sample_?|user_?|space_?|rp_?)?(id|no|number|index)"
    r"|(acc|accel|gyr|gyro|mag|magnetometer|magnetic|rot|orientation)_?[xyz]?"
    r"|heading|bearing|azimuth|direction|angle|theta|yaw|pitch|roll|speed|accuracy|radius|state|error"
    r"|notes?|comments?|remarks?|label|name|description|date|point|user|relativeposition"
    r"|temp(erature)?(_[cf])?|humidity|pressure|battery|noise(_floor)?|tx_?power|gain|offset|channel"
    r"|(mean|min|max|avg|average)(_rssi?)?|(column|unnamed)_\d+"
)
_UJI_EXTRAS = {"SPACEID", "RELATIVEPOSITION", "USERID"}
# A source is seldom stronger than this; a small negative number is something else.
STRONG_DBM = -20


def scans_of(columns: Columns, time_s: Doubles) -> Scans:
    table = columns.table
    others = [name for name in columns.others() if name not in _UJI_EXTRAS]
    names = [name for name in others if not _is_named_otherwise(name)]
    rss_dbm, is_source = _read_levels(columns, names) if names else (np.empty((0, 0), np.float32), [])
    sources = tuple(name for name, kept in zip(names, is_source, strict=True) if kept)
    if not sources:
        raise WideepError(
            f"{table.name} has no signal strengths: it needs a column of negative dBm for each source, "
            "or the columns time, device, sniffer and rssi"
        )
    columns.ignore(
        sorted(set(others) - set(sources), key=others.index), "columns that are not signal strengths"
    )
    first: dict[str, str] = {}
    for name in sources:
        if (twin := first.setdefault(source_key(name), name)) != name:
            raise WideepError(f"{table.name}: columns {twin!r} and {name!r} are the same source: keep one")
    rss_dbm = np.ascontiguousarray(rss_dbm if len(sources) == len(names) else rss_dbm[:, is_source])
    _clear_filler(rss_dbm, table.name)
    offline = np.zeros(rss_dbm.shape, np.bool_)
    return Scans(
        sources, rss_dbm, offline, columns.places(), columns.labels("device"), time_s, columns.kind()
    )


def _is_named_otherwise(name: str) -> bool:
    key = column_key(name)
    return key in KEYS or _NOT_A_SOURCE.fullmatch(key) is not None


def _read_levels(columns: Columns, names: list[str]) -> tuple[Floats, Bools]:
    """A column is a source if most of what it holds, marks aside, are usual levels. A stray value is refused."""
    table = columns.table
    numbers = table.as_numbers(names, pl.Float32)
    rss_dbm, faulty = sift(numbers.to_numpy())
    for j, column in enumerate(numbers):
        texts = table.cells[column.name]
        if column.null_count() > texts.null_count():
            faulty[:, j] |= (column.is_null() & texts.is_not_null()).to_numpy()
    usual, strong = (rss_dbm <= STRONG_DBM).sum(axis=0), (rss_dbm > STRONG_DBM).sum(axis=0)
    faults = faulty.sum(axis=0)
    is_source = usual >= faults + strong
    # Levels scatter by whole decibels. A longitude does not.
    span_db = np.fmax.reduce(rss_dbm) - np.fmin.reduce(rss_dbm)
    is_source &= ~((span_db > 0) & (span_db < 0.1) & (usual > 10))
    for j in np.flatnonzero(usual == 0):
        # Nothing but zeros is a counter or a flag, unless zero is how the whole file says "unheard".
        is_source[j] &= not (numbers[:, int(j)] == 0).all(ignore_nulls=False)
    for j in np.flatnonzero(is_source & (faults > 0)):
        table.refuse(names[j], faulty[:, j], IMPOSSIBLE)
    return rss_dbm, is_source


def _clear_filler(rss_dbm: Floats, name: str) -> None:
    """A file that marks nothing as unheard may use its weakest level for that: -100, or -110."""
    weakest = rss_dbm.min()
    if weakest <= -100:
        filler = rss_dbm == weakest
        if filler.sum() > 2 + (~filler & (rss_dbm < weakest + 3)).sum():
            rss_dbm[filler] = np.nan
            log.warning("%s: took %g dBm to mean that a source was not heard", name, weakest)
