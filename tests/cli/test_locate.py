"""`info`, `locate` and `evaluate`, and the Python calls behind them."""

import csv
import io
import json
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import wideep
from tests.fixtures.models import mean_model
from wideep.cli.app import app
from wideep.core import site
from wideep.core.places import Places

MODEL = mean_model(
    ["west", "east", "loft"],
    Places.of([[0, 0], [10, 0], [5, 0]], floor=["0", "0", "1"], zone=["Küche", "=hall", "loft"]),
    [[-45, -80, -75], [-80, -45, -75], [-75, -75, -45]],
)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def model(tmp_path):
    wideep.save(MODEL, tmp_path / "model.wideep")
    return tmp_path / "model.wideep"


@pytest.fixture
def scans(tmp_path):
    (tmp_path / "scans.csv").write_text(
        "Time;LOFT;East;West;guest;x;y;floor;zone\n"
        "2027-01-02T08:00:00+01:00;-75;-80;-45;-50;3;4;0;küche\n"
        "2027-01-02T08:00:01+01:00;;;;-50;0;0;0;küche\n"
        "2027-01-02T09:00:00+01:00;-75;-45,5;-80;;10;1;1;loft\n",
        encoding="utf-8",
    )
    return tmp_path / "scans.csv"


def test_info_describes_the_model(model):
    facts = json.loads(run("info", model, "--json"))
    assert [facts[key] for key in ("cells", "sources", "support", "hidden", "recipe")] == [
        3,
        3,
        3,
        [4],
        "default",
    ]
    assert facts["kernel"] == wideep.load(model).kernel
    assert facts["id"] in run("info", model)


def test_locate_writes_a_row_for_each_scan_in_order(model, scans, tmp_path):
    run("locate", model, scans, "-o", tmp_path / "out.csv")
    text = (tmp_path / "out.csv").read_text(encoding="utf-8")
    assert text == run("locate", model, scans)
    assert text.startswith("time,device,x,y,floor,building,zone,radius_m,state\n")
    assert [[row[key] for key in ("time", "x", "floor", "zone", "state")] for row in rows_of(text)] == [
        ["2027-01-02T08:00:00+01:00", "0", "0", "Küche", "live"],
        ["2027-01-02T08:00:01+01:00", "", "", "", "unknown"],
        ["2027-01-02T09:00:00+01:00", "10", "0", "'=hall", "live"],
    ]


def test_evaluate_gives_the_same_figures_from_the_command_line_a_file_and_arrays(model, scans):
    figures = json.loads(run("evaluate", model, scans, "--json"))
    assert [figures[key] for key in ("scans", "located", "floor_hit_rate", "zone_hit_rate")] == [
        3,
        2,
        0.5,
        0.5,
    ]
    assert (figures["mean_m"], figures["max_m"]) == pytest.approx((3, 5), abs=1e-3)
    assert "3.00 m" in run("evaluate", model, scans)
    arrays = wideep.Scans.of([[-45, -80, -75], [-80, -45.5, -75]], MODEL.sources, xy=[[3, 4], [10, 1]])
    assert wideep.evaluate(MODEL, arrays).mean_m == wideep.evaluate(model, scans).mean_m == figures["mean_m"]


def test_an_offline_source_is_no_evidence(model, tmp_path):
    (tmp_path / "broken.csv").write_text("west,east,loft\n-60,-80,-30\n")
    assert rows_of(run("locate", model, tmp_path / "broken.csv"))[0]["zone"] == "loft"
    assert rows_of(run("locate", model, tmp_path / "broken.csv", "--offline", "LOFT"))[0]["zone"] == "Küche"


def test_a_site_file_names_the_zones_of_fixes_and_of_true_places(model, scans, tmp_path):
    ground = site.Zone("ground", ((-1, -1), (11, -1), (11, 5), (-1, 5)), floor="0")
    site.save(site.Site(zones=(ground,)), tmp_path / "site.json")
    rows = rows_of(run("locate", model, scans, "--site", tmp_path / "site.json"))
    assert [row["zone"] for row in rows] == ["ground", "", "ground"]
    assert wideep.evaluate(model, scans, site=tmp_path / "site.json").zone_hit_rate == 0.5


def test_a_model_of_rooms_gives_zones_and_no_coordinates(tmp_path):
    rooms = Places.of(np.full((2, 2), np.nan), zone=["dock", "office"])
    wideep.save(mean_model(["a", "b"], rooms, [[-45, -80], [-80, -45]]), tmp_path / "rooms.wideep")
    (tmp_path / "dump.jsons").write_text(
        '{"t":1800000000123,"d":"cart","l":"office","s":{"wifi":{"a":-78,"b":-47}}}'
    )
    output = run("locate", tmp_path / "rooms.wideep", tmp_path / "dump.jsons")
    assert output.splitlines()[1] == "1800000000123,cart,,,,,office,,live"
    accuracy = wideep.evaluate(tmp_path / "rooms.wideep", tmp_path / "dump.jsons")
    assert (accuracy.mean_m, accuracy.zone_hit_rate) == (None, 1)


def test_readings_get_a_fix_a_window_and_tracking_steadies_them(simulated, tmp_path):
    standing = simulated.building.places([(19, 3)] * 120, "0")
    readings = simulated.write_readings(tmp_path / "readings.csv", standing, np.arange(120) / 2)
    rows = rows_of(run("locate", simulated.model_path, readings))
    assert [float(row["time"]) - 1.8e9 for row in rows] == list(range(1, 61))
    alone, tracked = (
        json.loads(run("evaluate", simulated.model_path, readings, "--json", *flags))
        for flags in ([], ["--track"])
    )
    assert tracked["mean_m"] < alone["mean_m"] < 4


def test_evaluate_writes_a_report_that_holds_its_figures(simulated, tmp_path):
    accuracy = wideep.evaluate(simulated.model, simulated.survey_path, report=tmp_path / "report.html")
    assert f"{accuracy.mean_m:.2f}" in (tmp_path / "report.html").read_text(encoding="utf-8")
    wideep.evaluate(simulated.model, simulated.survey_path, track=True, report=tmp_path / "report.html")
    assert "tracked over time" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_evaluate_says_when_a_file_has_no_true_places(model):
    with pytest.raises(wideep.WideepError, match="no true places"):
        wideep.evaluate(model, wideep.Scans.of([[-50]], ["west"]))


def test_an_input_is_never_overwritten(model, scans):
    before = scans.read_bytes()
    with pytest.raises(wideep.WideepError, match="would be overwritten"):
        run("locate", model, scans, "-o", scans)
    for overwrite in (
        lambda: wideep.evaluate(model, scans, report=scans),
        lambda: wideep.locate(model, scans).write(scans),
        lambda: wideep.locate(model, scans).write(model),
        lambda: wideep.train(scans, scans),
        lambda: wideep.train(iter([scans]), model, report=scans),
        lambda: wideep.train("another.csv", scans),
    ):
        with pytest.raises(wideep.WideepError, match="would be overwritten"):
            overwrite()
    assert scans.read_bytes() == before


def test_importing_loads_nothing_and_locating_arrays_loads_no_csv_library_or_trainer(model):
    script = f"""if True:
        import sys, wideep
        assert "numpy" not in sys.modules
        wideep.load({str(model)!r}).locate([[-50, -60, -70]])
        assert not {{"polars", "tensorflow", "scipy"}} & set(sys.modules)
        assert all(getattr(wideep, name) for name in wideep.__all__)
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_output_to_a_stream_adds_to_the_file_behind_it(model, scans, tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    with (tmp_path / "log").open("a") as log:
        command = [sys.executable, "-m", "wideep", "locate", model, scans, "-o", "/dev/stdout"]
        subprocess.run(command, stdout=log, check=True)
    assert (tmp_path / "log").read_text() == "earlier\n" + run("locate", model, scans)
