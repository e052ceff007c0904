"""The paper's location profile: how much time devices spend in each place, as the prior of Equation 2."""

import numpy as np
from scipy.spatial import KDTree

from wideep.core.arrays import Floats
from wideep.core.errors import WideepError
from wideep.core.files.columns import KEYS, Columns
from wideep.core.names import source_key
from wideep.core.places import Places
from wideep.core.tables import read_table


def read_prior(path: str, cells: Places) -> Floats:
    """Each row's `weight` (1 without that column) goes to its nearest cell, or is spread over its zone."""
    table = read_table(path, {*KEYS, "weight"})
    places, weight = Columns.of(table).places(), np.ones(len(table))
    if column := table.find("weight"):
        weight = table.numbers(column)
        table.refuse(column, ~(np.isfinite(weight) & (weight >= 0)), "but a weight is a number, 0 or more")
    if not weight.any():
        raise WideepError(f"{path} gives no place a weight above 0")

    placed = np.isfinite(places.xy[:, 0]) & cells.has_xy
    wanted = np.column_stack([places.building, places.floor, np.where(placed, "", places.zone)])
    keys = np.vectorize(source_key, otypes=[np.str_])
    known = keys(np.column_stack([cells.building, cells.floor, cells.zone]))
    prior = np.zeros(len(cells))
    for labels in np.unique(wanted, axis=0):
        rows = (wanted == labels).all(axis=1)
        matching = np.flatnonzero(((known == keys(labels)) | (labels == "")).all(axis=1))
        lost = rows & (~placed & (labels[2] == "") | (not len(matching)))
        if lost.any():
            raise WideepError(
                f"{table.where(int(lost.argmax()))}: no surveyed point is there: "
                "give x and y, or a zone, on a floor of the survey"
            )
        prior[matching] += weight[rows & ~placed].sum() / len(matching)
        if (rows := rows & placed).any():
            np.add.at(prior, matching[KDTree(cells.xy[matching]).query(places.xy[rows])[1]], weight[rows])
    return np.asarray(prior / prior.sum(), np.float32)
