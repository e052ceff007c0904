"""What the page draws, as records: the site with the model's cells, and a device's posterior."""

import numpy as np
from msgspec import Struct

from wideep.core.arrays import Floats
from wideep.core.places import Places
from wideep.core.site import Site
from wideep.edge.admin.messages import MAX_PLAN_BYTES
from wideep.edge.admin.survey.coverage import REACH_M

MAX_LIKELY = 300
LEAST_OF_LIKELIEST = 0.01


class StoreyCells(Struct, frozen=True):
    floor: str
    building: str
    xy: list[list[float]]  # empty for a model of rooms alone
    zones: list[str]


class Map(Struct, frozen=True):
    name: str
    site: Site
    model: str | None
    cells: list[StoreyCells]
    max_plan_bytes: int = MAX_PLAN_BYTES
    survey_reach_m: float = REACH_M


class LikelyCell(Struct, frozen=True):
    x: float  # NaN, and so null, for a model of rooms alone
    y: float
    floor: str
    building: str
    zone: str
    share: float


def map_of(name: str, site: Site, model_id: str | None, cells: Places | None) -> Map:
    return Map(name, site, model_id, [] if cells is None else _by_storey(cells))


def likely_cells(cells: Places, posterior: Floats) -> list[LikelyCell]:
    """The likeliest first, down to those that would not show."""
    order = np.flatnonzero(posterior > LEAST_OF_LIKELIEST * posterior.max())
    order = order[np.argsort(-posterior[order])][:MAX_LIKELY]
    best = cells[order]
    columns = (
        *best.xy.round(2).T,
        best.floor,
        best.building,
        best.zone,
        posterior[order].astype(float).round(6),
    )
    return list(map(LikelyCell, *(column.tolist() for column in columns)))


def _by_storey(cells: Places) -> list[StoreyCells]:
    storey = cells.storeys()
    return [
        StoreyCells(
            str(here.floor[0]),
            str(here.building[0]),
            here.xy[np.isfinite(here.xy[:, 0])].round(2).tolist(),
            sorted(set(here.zone.tolist()) - {""}),
        )
        for here in (cells[storey == number] for number in np.unique(storey))
    ]
