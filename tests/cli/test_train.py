import pytest
from typer.testing import CliRunner

import wideep
from wideep.cli.app import app


def train(*arguments):
    return CliRunner().invoke(app, ["train", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize(
    "options",
    [
        {"steps": 40, "max_cells": 60},
        {"recipe": "paper", "epochs": 60, "pretrain_epochs": 0, "learning_rate": 1, "rbf_lambda": 1},
    ],
)
def test_train_writes_a_model_a_verdict_and_a_report(small_files, tmp_path, options):
    model, report = tmp_path / "small.wideep", tmp_path / "report.html"
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    result = train(small_files[0], "-o", model, "--report", report, "--hidden", 8, "--kind", "ble", *flags)
    assert "100%" in result.stderr
    _, expected, knn, *_ = result.stdout.splitlines()
    assert expected.startswith("Expected error")
    assert knn.startswith("A tuned kNN")
    assert expected in report.read_text()
    loaded = wideep.load(model).model
    assert (loaded.kind, loaded.bank.hidden) == ("ble", [8])
    assert options.items() <= (loaded.provenance.options | {"recipe": loaded.provenance.recipe}).items()
    assert wideep.evaluate(model, small_files[1]).mean_m < 1.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--dropout", "0.2"], "default recipe has no option 'dropout'"),
        (["--recipe", "best"], "no recipe 'best'"),
        (["--recipe", "paper", "--hidden", "32-many"], "hidden"),
        (["--recipe", "paper", "--masking", "nan"], "masking"),
        (["--kind", "lora"], "no signal kind 'lora'"),
        (["--report", "nowhere/report.html"], "no folder"),
        (["--report", "model"], "named for two outputs"),
        (["--report", "survey.csv"], "would be overwritten"),
    ],
)
def test_a_wrong_request_is_refused_before_training(small_files, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(wideep.WideepError, match=message):
        train(small_files[0], "-o", "model", *arguments)
    assert not (tmp_path / "model").exists()
