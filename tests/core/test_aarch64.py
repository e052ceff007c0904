"""The cross-built wheel on emulated ARM CPUs. `make test-aarch64` builds it and runs these."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.fixtures.broker import next_json, reporting

PYTHON = os.environ.get("WIDEEP_AARCH64_PYTHON")
HERE = Path(__file__).parent
KERNELS = {
    "cortex-a53": ["neon", "portable"],
    "cortex-a72": ["neon", "portable"],
    "cortex-a76": ["dotprod", "neon", "portable"],
}

pytestmark = pytest.mark.skipif(not PYTHON, reason="`make test-aarch64` runs these")


def emulate(cpu, *arguments, **env):
    command = [PYTHON, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | {"QEMU_CPU": cpu, **env}, capture_output=True, text=True)


@pytest.mark.parametrize("cpu", KERNELS)
def test_each_kernel_matches_the_reference(cpu):
    packages = str(Path(PYTHON).parent.resolve() / "packages")
    wheel_first = f"pythonpath={packages} ."
    bare = "--noconftest", "--assert=plain", "-p", "no:cacheprovider", "-o", wheel_first
    run = emulate(cpu, "-m", "pytest", "-v", *bare, HERE / "test_kernels.py", WIDEEP_BUILD=packages)
    assert run.returncode == 0, run.stdout + run.stderr
    ran = [kernel for kernel in KERNELS["cortex-a76"] if f"{kernel}] PASSED" in run.stdout]
    assert ran == KERNELS[cpu]


def test_a_kernel_that_the_cpu_lacks_is_refused(simulated):
    run = emulate("cortex-a72", "-m", "wideep", "info", simulated.model_path, WIDEEP_KERNEL="dotprod")
    assert run.returncode == 1
    assert "this CPU has no kernel 'dotprod'" in run.stderr


def test_locate_agrees_with_this_machine(simulated):
    arguments = "-m", "wideep", "locate", simulated.model_path, simulated.survey_path, "--track"
    there = emulate("cortex-a72", *arguments)
    assert there.returncode == 0, there.stderr
    here = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    found, expected = (
        [(float(row["x"]), float(row["y"])) for row in csv.DictReader(run.stdout.splitlines())]
        for run in (there, here)
    )
    assert len(found) > 100
    np.testing.assert_allclose(found, expected, atol=0.011)


def test_serve_publishes_positions(simulated, mosquitto, client, serve, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(Path(PYTHON).resolve()))
    info = emulate("cortex-a76", "-m", "wideep", "info", simulated.model_path, "--json")
    assert json.loads(info.stdout)["kernel"] == "dotprod"
    daemon = serve("--model", simulated.model_path, "--device", "tag-1", env={"QEMU_CPU": "cortex-a76"})
    client.subscribe("wideep/home/device/tag-1/position")
    with reporting(mosquitto.broker, simulated.levels(5, 4)):
        while (position := next_json(client))["sources"] < len(simulated.model.sources):
            pass
    assert np.hypot(position["x"] - 5, position["y"] - 4) < 2
    assert daemon.stop() == 0
