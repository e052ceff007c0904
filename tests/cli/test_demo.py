import json
import os
import re
import subprocess
import sys
from urllib.request import Request, urlopen

from tests.fixtures.broker import wait_for


def test_the_demo_locates_its_crowd_serves_the_page_and_leaves_nothing(tmp_path):
    scratch, output = tmp_path / "scratch", tmp_path / "output"
    scratch.mkdir()
    with output.open("w") as file:
        demo = subprocess.Popen(
            [sys.executable, "-m", "wideep", "demo", "--seconds", "10"],
            stdout=file,
            stderr=file,
            cwd=scratch,
            env=os.environ | {"TMPDIR": str(scratch)},
        )
    try:
        wait_for(lambda: "#token=" in output.read_text() or demo.poll() is not None, timeout_s=550)
        address, token = re.findall(r"(http://127.0.0.1:\d+/)#token=(\S+)", output.read_text())[0]
        with urlopen(Request(f"{address}api/map", headers={"Authorization": f"Bearer {token}"})) as answer:
            assert len(json.load(answer)["site"]["plans"]) == 2
        assert demo.wait(120) == 0
    finally:
        demo.kill()
    text = output.read_text()
    error_m, fixes = re.findall(r"Simulated: mean error ([\d.]+) m.*over (\d+) positions", text)[-1]
    assert float(error_m) < 2 and int(fixes) > 30
    assert "Traceback" not in text
    assert not list(scratch.glob("wideep*"))
