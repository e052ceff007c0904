"""The fingerprint points of a survey, for the methods that keep one model at each."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from wideep.core.arrays import Floats, Indices
from wideep.core.places import Places
from wideep.trainer.survey_points import survey_points


@dataclass(frozen=True)
class Fingerprints:
    places: Places
    of_scan: Indices

    @classmethod
    def of(cls, places: Places) -> "Fingerprints":
        """The surveyed points. A walk, where each scan has a place of its own, is cut into short pieces."""
        of_scan = places.points()
        if places.has_xy and np.median(np.bincount(of_scan)) == 1:
            pieces = survey_points(places)
            return cls(pieces.places, pieces.of_scan)
        return cls(places[np.unique(of_scan, return_index=True)[1]], of_scan)

    def __len__(self) -> int:
        return len(self.places)

    def rows(self) -> list[Indices]:
        """The scans of each point."""
        return np.split(np.argsort(self.of_scan, kind="stable"), np.bincount(self.of_scan).cumsum()[:-1])

    def means(self, values: Floats) -> Floats:
        """The mean row of each point."""
        share = (1 / np.bincount(self.of_scan)[self.of_scan]).astype(np.float32)
        means: Floats = csr_array((share, (self.of_scan, np.arange(len(share))))) @ values
        return means
