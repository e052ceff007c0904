import json

import numpy as np
from typer.testing import CliRunner

from wideep import timing
from wideep.cli.app import app
from wideep.core.localizer import KERNELS, Localizer


def test_bench_times_every_kernel_and_provider(simulated):
    result = CliRunner().invoke(app, ["bench", str(simulated.model_path), "--provider", "cpu", "--json"])
    rates = json.loads(result.stdout)["scans_per_second"]
    assert list(rates) == [*KERNELS, "onnxruntime cpu"]
    assert all(list(by_size) == ["1", "7", "64"] and min(by_size.values()) > 0 for by_size in rates.values())


def test_its_scans_come_from_all_over_the_site(simulated):
    xy = Localizer(simulated.model).locate(timing.likely_scans(simulated.model, 300)).xy
    np.testing.assert_allclose(xy.std(axis=0), simulated.model.cells.xy.std(axis=0), rtol=0.25)
