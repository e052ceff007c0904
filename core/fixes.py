"""Fixes: the localizer's answers."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wideep.core import _native
from wideep.core.arrays import Bools, Doubles, Floats, Indices, Ints, Labels
from wideep.core.places import Places

STATES = np.array(["live", "unknown", "stale", "away"])  # in the order of native/cells.h


class Fixes:
    """n fixes. A number that is not known is NaN, and a label that is not known is "".

    They are the core's own records, so a column costs nothing until it is read.
    """

    def __init__(self, records: NDArray[np.void], cells: Places) -> None:
        self.records = records
        self._cells = cells

    @classmethod
    def of(
        cls, places: Places, radius_m: ArrayLike = np.nan, state: ArrayLike = "live", sources: ArrayLike = 0
    ) -> "Fixes":
        """Fixes at the given places. A single value holds for all of them."""
        records = np.zeros(len(places), _native.FIX)
        records["x"], records["y"] = places.xy.T
        records["storey_cell"] = records["zone_cell"] = np.arange(len(places))
        records["radius_m"], records["sources"] = radius_m, sources
        records["state"] = (np.asarray(state)[..., None] == STATES).argmax(axis=-1)
        return cls(records, places)

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, rows: int | Indices | Bools | slice) -> "Fixes":
        return Fixes(np.atleast_1d(self.records[rows]), self._cells)

    def __repr__(self) -> str:
        columns = ("xy", "floor", "building", "zone", "radius_m", "state", "sources")
        return "Fixes(\n" + "".join(f"  {name}={getattr(self, name)!r},\n" for name in columns) + ")"

    @cached_property
    def xy(self) -> Doubles:
        """[n, 2]"""
        xy = np.empty((len(self.records), 2))
        xy[:, 0], xy[:, 1] = self.records["x"], self.records["y"]
        return xy

    @cached_property
    def floor(self) -> Labels:
        return self._labels(self._cells.floor, "storey_cell")

    @cached_property
    def building(self) -> Labels:
        return self._labels(self._cells.building, "storey_cell")

    @cached_property
    def zone(self) -> Labels:
        return self._labels(self._cells.zone, "zone_cell")

    @property
    def radius_m(self) -> Floats:
        """The true position is this near 90% of the time."""
        return self.records["radius_m"]

    @cached_property
    def state(self) -> Labels:
        return np.asarray(STATES[self.records["state"]])

    @property
    def sources(self) -> Ints:
        """How many were heard."""
        return self.records["sources"]

    @property
    def places(self) -> Places:
        return Places(self.xy, self.floor, self.building, self.zone)

    def _labels(self, of_cells: Labels, field: str) -> Labels:
        cell = self.records[field]
        return np.where(cell < 0, "", of_cells[cell])
