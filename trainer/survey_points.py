"""Groups a survey's scans into points, whether it was made standing, walking or room by room."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from wideep.core.arrays import Doubles, Indices
from wideep.core.places import Places

_MERGE_M = 0.3  # places closer than this are one point
_MOST_IN_A_STOREY = 1200  # the radio map costs the cube of this
_STOREY_GAP_M = 1e4


@dataclass(frozen=True)
class Points:
    places: Places
    of_scan: Indices  # the point of each scan
    spacing_m: float  # the usual distance to a point's fourth neighbour: a grid's pitch


def survey_points(places: Places) -> Points:
    """The points of scans with coordinates. A continuous path becomes a point every few decimetres."""
    storey, merge_m = places.storeys(), _MERGE_M
    while True:
        of_scan = squares(places, merge_m)
        first = np.unique(of_scan, return_index=True)[1]
        if np.bincount(storey[first]).max() <= _MOST_IN_A_STOREY:
            break
        merge_m *= 1.25
    sums = np.stack([np.bincount(of_scan, axis) for axis in places.xy.T], axis=1)
    points = replace(places[first], xy=sums / np.bincount(of_scan)[:, None])
    where = in_space(points, points)
    gaps = KDTree(where).query(where, k=[2, 3, 4, 5])[0]
    gaps = np.where(gaps < _STOREY_GAP_M / 2, gaps, merge_m).max(axis=1)
    return Points(points, of_scan, max(float(np.median(gaps)), merge_m))


def squares(places: Places, side_m: float) -> Indices:
    """For each place, the number of its square in a grid over each storey."""
    return replace(places, xy=np.floor(places.xy / side_m)).points()


def storeys_in(places: Places, frame: Places) -> Indices:
    """The storeys of `places`, numbered as `frame` numbers its own; -1 for one that it lacks."""
    number = dict(zip(zip(frame.building, frame.floor, strict=True), frame.storeys(), strict=True))
    return np.array([number.get(key, -1) for key in zip(places.building, places.floor, strict=True)], np.intp)


def in_space(places: Places, frame: Places) -> Doubles:
    """[n, 3] metres from the middle of `frame`, with storeys so far apart that none is near another."""
    return np.column_stack([places.xy - frame.xy.mean(axis=0), storeys_in(places, frame) * _STOREY_GAP_M])
