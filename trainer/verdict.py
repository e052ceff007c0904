"""How good a model is expected to be: its error on held-out survey points, beside a tuned kNN's."""

from dataclasses import dataclass

import numpy as np

from wideep.core.metrics import Accuracy, measure
from wideep.core.places import Places
from wideep.core.scans import Scans
from wideep.trainer.baselines.knn import TunedKnn
from wideep.trainer.baselines.method import gather
from wideep.trainer.calibration import HeldOut
from wideep.trainer.fingerprints import Fingerprints

FEW_POINTS = 10
LEVEL = 0.03  # a smaller gap than this share is within the luck of the draw


@dataclass(frozen=True)
class Verdict:
    accuracy: Accuracy
    knn: Accuracy
    knn_places: Places
    points: int  # that were held out; rooms, in a survey without coordinates

    def __str__(self) -> str:
        ours, knn = self.accuracy, self.knn
        lines = []
        if ours.mean_m is not None and knn.mean_m is not None:
            gap = ours.mean_m / max(knn.mean_m, 1e-9) - 1
            standing = (
                "about level"
                if abs(gap) < LEVEL
                else "this model is better"
                if gap < 0
                else "the kNN is better"
            )
            lines += [
                f"Expected error, from {self.points:,} held-out points: mean {ours.mean_m:.2f} m, "
                f"and 90% within {ours.p90_m:.2f} m.",
                f"A tuned kNN on the same points: mean {knn.mean_m:.2f} m ({standing}).",
            ]
        else:
            lines.append(f"From {ours.scans:,} held-out scans, taken at the same spots as the rest:")
        for name in ("building", "floor", "zone"):
            own, other = getattr(ours, f"{name}_hit_rate"), getattr(knn, f"{name}_hit_rate")
            if own is not None and other is not None and len(set(getattr(self.knn_places, name))) > 1:
                lines.append(f"Right {name}: {own:.1%} (tuned kNN: {other:.1%}).")
        if ours.mean_m is not None and self.points < FEW_POINTS:
            lines.append("So few points make this a rough guess: survey more of them.")
        return "\n".join(lines)


def judge(survey: Scans, held_out: HeldOut, seed: int) -> Verdict:
    """The kNN loses the same points as the model did, and is tuned once, without the first fold."""
    scans = survey[held_out.rows]
    group = Fingerprints.of(survey.places).of_scan if survey.places.has_xy else np.arange(len(survey))
    knn, parts, rows = TunedKnn(), [], []
    for fold in np.unique(held_out.fold):
        rows.append(np.flatnonzero(held_out.fold == fold))
        rest = survey[~np.isin(group, group[held_out.rows[rows[-1]]])]
        if parts:
            knn.refit(rest)
        else:
            knn.fit(rest, seed)
        parts.append(knn.locate(scans[rows[-1]]))
    found = gather(parts, rows)
    points = len(np.unique(Fingerprints.of(survey.places).of_scan[held_out.rows]))
    return Verdict(measure(scans.places, held_out.fixes), measure(scans.places, found), found, points)
