"""The interface that every method has, and tuning on the survey alone."""

from typing import Protocol

import numpy as np

from wideep.core.arrays import Indices
from wideep.core.places import Places
from wideep.core.scans import Scans


class Method(Protocol):
    def fit(self, survey: Scans, seed: int) -> None:
        """Learns from the survey, and from nothing else."""

    def locate(self, scans: Scans) -> Places:
        """One place for each scan. The scans have the survey's sources, in its order, and no places."""


def loss(found: Places, truth: Places) -> float:
    """What tuning lowers: the mean error in metres or, without coordinates, the share of wrong rooms."""
    if truth.has_xy:
        return float(np.hypot(*(found.xy - truth.xy).T).mean())
    return float((found.zone != truth.zone).mean())


def sample(count: int, most: int, rng: np.random.Generator) -> Indices:
    """At most `most` of `count` rows, in order."""
    return np.sort(rng.permutation(count)[:most])
