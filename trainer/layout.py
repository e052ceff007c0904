"""Decides where the cells stand: on a grid over the area that was walked, or a few to each room."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from wideep.core.arrays import Bools, Doubles, Floats, Indices
from wideep.core.errors import WideepError
from wideep.core.places import Places
from wideep.core.scans import Scans
from wideep.trainer.radio_map import Levels, fit_radio_map
from wideep.trainer.survey_points import Points, in_space

_CELLS_PER_SPACING = 2.4
_FINEST_M = 0.3
_REACH = 0.6  # spacings from a survey point within which the ground counts as walked
_DENSITY_WIDTH = 0.7  # spacings
_DENSITY_POWER = 0.5  # where the survey is dense, people go more often; but not in proportion
_SPOTS_PER_CELL = 4
_NEARBY = 8
_BLIND = 2.0  # spacings from the last point at which a source was online
_CELLS_PER_ROOM = 8
_SCANS_PER_CELL = 10


@dataclass(frozen=True)
class Spots:
    """Places at which training scans are drawn: the same number in every cell, cell after cell."""

    where: Doubles  # [S, 3]
    level_db: Floats  # [S, M]
    nearby: Indices  # [S, k]: survey points that can lend a scan


@dataclass(frozen=True)
class Layout:
    cells: Places
    where: Doubles  # [N, 3], in pitches of the grid; storeys, or cells without coordinates, lie far apart
    level_db: Floats  # [N, M]
    blind: Bools  # [N, M]: the source was offline when this place was surveyed
    prior: Floats
    spots: Spots
    levels: Levels
    point_of_scan: Indices
    left_out_db: Doubles  # [P, M]: what a point's scans are compared with, to give their noise


def lay_out(survey: Scans, max_cells: int, rng: np.random.Generator) -> Layout:
    return (_on_grid if survey.places.has_xy else _in_rooms)(survey, max_cells, rng)


def _on_grid(survey: Scans, max_cells: int, rng: np.random.Generator) -> Layout:
    radio_map = fit_radio_map(survey)
    points = radio_map.points
    cells, pitch_m = _grid(points, max_cells)
    spots = cells[np.repeat(np.arange(len(cells)), _SPOTS_PER_CELL)]
    spots = replace(spots, xy=spots.xy + rng.uniform(-0.5, 0.5, spots.xy.shape) * pitch_m)
    at_cells, at_points, at_spots = (in_space(each, points.places) for each in (cells, points.places, spots))

    apart_m, nearby = KDTree(at_points).query(at_spots, k=range(1, min(_NEARBY, len(at_points)) + 1))
    nearby = np.where(apart_m <= apart_m[:, :1] + 4 * points.spacing_m, nearby, nearby[:, :1])
    spacings = cdist(at_cells, at_points) / points.spacing_m
    beyond_nearest = spacings - spacings.min(axis=1, keepdims=True)
    density = np.exp(-0.5 * (np.minimum(spacings, beyond_nearest + 1) / _DENSITY_WIDTH) ** 2).sum(axis=1)
    blind = (beyond_nearest <= _BLIND).astype(np.float32) @ np.isfinite(radio_map.measured_db) == 0
    return Layout(
        cells,
        at_cells / pitch_m,
        radio_map.level_at(cells),
        blind,
        (density**_DENSITY_POWER).astype(np.float32),
        Spots(at_spots / pitch_m, radio_map.level_at(spots), nearby),
        radio_map.levels,
        points.of_scan,
        radio_map.left_out_db,
    )


def _grid(points: Points, max_cells: int) -> tuple[Places, float]:
    """The grid's nodes near a survey point, each with the labels of its nearest one, and the grid's pitch."""
    places, storey = points.places, points.places.storeys()
    if max_cells <= storey.max():
        raise WideepError(f"max_cells is {max_cells}, but the survey has {storey.max() + 1} floors")
    reach_m, middle = _REACH * points.spacing_m, places.xy.mean(axis=0)
    pitch_m = max(points.spacing_m / _CELLS_PER_SPACING, _FINEST_M)
    while True:
        side = np.arange(-(steps := int(reach_m / pitch_m) + 1), steps + 1)
        around = np.stack(np.meshgrid(side, side), axis=-1).reshape(-1, 2)
        exact = (places.xy - middle) / pitch_m
        nodes = np.rint(exact)[:, None] + around
        apart_m = np.linalg.norm(nodes - exact[:, None], axis=2) * pitch_m
        point, node = np.nonzero((apart_m <= reach_m) | ~around.any(axis=1))
        nearest_first = apart_m[point, node].argsort(kind="stable")
        point, node = point[nearest_first], node[nearest_first]
        kept = np.unique(np.column_stack([storey[point], nodes[point, node]]), axis=0, return_index=True)[1]
        if len(kept) <= max_cells:
            return replace(places[point[kept]], xy=middle + nodes[point, node][kept] * pitch_m), pitch_m
        pitch_m *= 1.05


def _in_rooms(survey: Scans, max_cells: int, rng: np.random.Generator) -> Layout:
    """Without coordinates, each cluster of a room's scans stands for a part of that room."""
    levels, room = Levels.of(survey), survey.places.points()
    sizes = np.bincount(room)
    if max_cells < len(sizes):
        raise WideepError(f"max_cells is {max_cells}, but the survey has {len(sizes)} rooms")
    part = np.zeros(len(survey), np.intp)
    for number, size in enumerate(sizes):
        scans = np.nan_to_num(levels.of_scan[room == number])
        parts = min(size // _SCANS_PER_CELL, _CELLS_PER_ROOM, max_cells // len(sizes))
        if parts > 1:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "One of the clusters is empty")
                part[room == number] = kmeans2(scans, rng.choice(scans, parts, False), minit="matrix")[1]
    _, first, cell_of_scan = np.unique(room * _CELLS_PER_ROOM + part, return_index=True, return_inverse=True)
    measured_db = levels.means(cell_of_scan)
    level_db = np.nan_to_num(measured_db).astype(np.float32)
    own = np.arange(len(first))[:, None]
    where = own * np.array([100.0, 0, 0])
    return Layout(
        survey.places[first],
        where,
        level_db,
        np.isnan(measured_db),
        (np.bincount(cell_of_scan) / sizes[room[first]]).astype(np.float32),  # rooms are equally likely
        Spots(where, level_db, own),
        levels,
        cell_of_scan,
        level_db.astype(np.float64),
    )
