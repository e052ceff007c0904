import numpy as np
from numpy.typing import NDArray

from wideep.core.arrays import Bools, Floats
from wideep.core.packing import PackedBank, PackedCells

FIX: np.dtype[np.void]
LANES: dict[str, int]  # the kernels that this CPU can run, the fastest first

def first_above(values: Floats, limit: float, /) -> int: ...

class Localizer:
    def __init__(self, kernel: str, bank: PackedBank, cells: PackedCells, /) -> None: ...
    def score(
        self, rss_dbm: Floats, offline: Bools | None, distance: Floats | None, threads: int, /
    ) -> Floats: ...
    def posterior(
        self, rss_dbm: Floats, offline: Bools | None, distance: Floats | None, threads: int, /
    ) -> Floats: ...
    def locate(
        self, rss_dbm: Floats, offline: Bools | None, distance: Floats | None, threads: int, skip: bool, /
    ) -> NDArray[np.void]: ...
