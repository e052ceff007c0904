"""Columns of names, in which the spellings of one name count as that name."""

import numpy as np
from numpy.typing import ArrayLike

from wideep.core.arrays import Indices, Ints, Labels
from wideep.core.names import source_key


def number_names(spellings: ArrayLike, spelling: Indices) -> tuple[tuple[str, ...], Ints]:
    """The first spelling of each name, in sorted order; and for each row's spelling, its name's number."""
    written = np.asarray(spellings, np.str_)
    keys = [source_key(one) for one in written.tolist()]
    _, first, number = np.unique(keys, return_index=True, return_inverse=True)
    return tuple(written[first].tolist()), number.astype(np.int32)[spelling]


def number_labels(labels: ArrayLike) -> tuple[tuple[str, ...], Ints]:
    return number_names(*np.unique(np.asarray(labels, np.str_), return_inverse=True))


def spelled_alike(labels: ArrayLike) -> Labels:
    names, number = number_labels(labels)
    return np.array(names, np.str_)[number]
