"""k nearest neighbours, with its scaling, distance, references and k chosen by leaving survey points out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from wideep.core.arrays import Floats, Indices
from wideep.core.places import Places
from wideep.core.scans import Scans
from wideep.trainer.baselines.atlas import Atlas, smallest
from wideep.trainer.baselines.levels import LINEAR, POWED, Levels, point_means
from wideep.trainer.baselines.method import loss, sample

Distance = Literal["manhattan", "euclidean", "sorensen"]
COUNTS = (1, 2, 3, 4, 5, 7, 9, 12, 16, 24, 32, 48, 64, 128, 256)
TUNING_SCANS = 1500
FAR = 1e9


class References:
    """The survey's scans, or its point means, laid out for search."""

    def __init__(self, survey: Scans, power: float, means: bool) -> None:
        self.levels = Levels.of(survey, power)
        values, self.point = self.levels(survey), survey.places.points()
        if means:
            values, self.point = point_means(values, self.point), np.unique(self.point)
        self.atlas = Atlas.of_points(survey.places) if means else Atlas(survey.places)
        self.by_source = np.ascontiguousarray(values.T)
        self.total = values.sum(axis=1)
        self.energy = np.einsum("nm,nm->n", values, values)

    def distances(self, scan: Floats, kinds: Sequence[Distance]) -> Floats:
        """[kinds, references]. Only the sources that the scan heard are visited: most sites have hundreds."""
        heard = np.flatnonzero(scan)
        own, theirs = scan[heard], self.by_source[heard]
        found: dict[Distance, Floats] = {}
        if "euclidean" in kinds:
            squared = self.energy + own @ own - 2 * np.einsum("m,mn->n", own, theirs)
            found["euclidean"] = np.sqrt(np.abs(squared))
        if set(kinds) != {"euclidean"}:  # |a - b| = a + b - 2 min(a, b)
            both = self.total + own.sum()
            found["manhattan"] = both - 2 * np.minimum(theirs, own[:, None], out=theirs).sum(axis=0)
            found["sorensen"] = found["manhattan"] / (both + 1e-9)
        return np.stack([found[kind] for kind in kinds])

    def nearest(
        self, scans: Scans, kinds: Sequence[Distance], count: int, own_points: Indices | None = None
    ) -> tuple[Indices, Floats]:
        """Rows and distances, both [kinds, n, count], nearest first. A scan's own point comes last of all."""
        rows, gaps = [], []
        for index, scan in enumerate(self.levels(scans)):
            distances = self.distances(scan, kinds)
            if own_points is not None:
                distances[:, self.point == own_points[index]] = FAR
            rows.append(smallest(distances, count))
            gaps.append(np.take_along_axis(distances, rows[-1], axis=1))
        return np.stack(rows, axis=1), np.stack(gaps, axis=1)

    def place(self, rows: Indices, distances: Floats) -> Places:
        return self.atlas.blend(rows, 1 / (np.maximum(distances, 0) + 1e-6))


@dataclass(frozen=True)
class Choice:
    loss: float
    references: References
    distance: Distance
    count: int


class TunedKnn:
    def fit(self, survey: Scans, seed: int) -> None:
        self.choice = min(_choices(survey, np.random.default_rng(seed)), key=lambda choice: choice.loss)

    def locate(self, scans: Scans) -> Places:
        references = self.choice.references
        rows, distances = references.nearest(scans, [self.choice.distance], self.choice.count)
        return references.place(rows[0], distances[0])


def _choices(survey: Scans, rng: np.random.Generator) -> Iterator[Choice]:
    chosen = sample(len(survey), TUNING_SCANS, rng)
    queries, own_points = survey[chosen], survey.places.points()[chosen]
    kinds = get_args(Distance)
    for power in (LINEAR, POWED):
        for means in (True, False):
            references = References(survey, power, means)
            nearest = references.nearest(queries, kinds, max(COUNTS), own_points)
            allowed = max(1, len(references.point) - np.bincount(references.point).max())
            for kind, rows, distances in zip(kinds, *nearest, strict=True):
                for count in (count for count in COUNTS if count <= allowed):
                    found = references.place(rows[:, :count], distances[:, :count])
                    yield Choice(loss(found, queries.places), references, kind, count)
