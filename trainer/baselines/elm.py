"""An ensemble of extreme learning machines on principal components (after Qi et al., 2018)."""

from itertools import product

import numpy as np
from scipy.special import expit
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

from wideep.core.arrays import Floats
from wideep.core.places import Places
from wideep.core.scans import Scans
from wideep.trainer.baselines.atlas import Atlas
from wideep.trainer.baselines.features import LINEAR, POWED, Features
from wideep.trainer.baselines.method import Tuned

MACHINES, UNITS, COMPONENTS = 10, 400, 100


class ElmEnsemble(Tuned[tuple[float, float]]):
    settings = tuple(product((LINEAR, POWED), (1e-4, 1e-3, 1e-2)))  # scaling, and ridge for each scan
    folds = 2

    def learn(self, survey: Scans, setting: tuple[float, float], seed: int) -> None:
        power, ridge = setting
        self.features, self.atlas = Features.of(survey, power), Atlas(survey.places)
        x, targets, rng = self.features(survey), self.atlas.targets(), np.random.default_rng(seed)
        self.pca = PCA(min(COMPONENTS, *x.shape), random_state=seed).fit(x)
        z, gain = self.pca.transform(x), 2 / np.sqrt(self.pca.explained_variance_.sum() + 1e-9)
        self.machines = []
        for _ in range(1 if self.tuning else MACHINES):
            layer = rng.standard_normal((z.shape[1] + 1, UNITS), np.float32)
            layer[:-1] *= gain
            self.machines.append((layer, Ridge(ridge * len(z)).fit(_hidden(z, layer), targets)))

    def locate(self, scans: Scans) -> Places:
        z = self.pca.transform(self.features(scans))
        answers = [readout.predict(_hidden(z, layer)) for layer, readout in self.machines]
        return self.atlas.decode(np.mean(answers, axis=0))


def _hidden(z: Floats, layer: Floats) -> Floats:
    """A random layer, never trained. Its last row is the bias."""
    return np.asarray(expit(z @ layer[:-1] + layer[-1]), np.float32)
