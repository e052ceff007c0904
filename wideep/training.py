"""Trains a model from survey files or arrays, and says how good it is."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import get_args

from wideep.core import model_file
from wideep.core.errors import WideepError
from wideep.core.files import read_scans
from wideep.core.model import Model
from wideep.core.scans import Kind, Scans, Window
from wideep.trainer import training
from wideep.trainer.calibration import HeldOut
from wideep.trainer.recipes import recipe_of
from wideep.trainer.verdict import Verdict, judge

AnySurvey = str | Path | Iterable[str | Path] | Scans


@dataclass(frozen=True)
class Training:
    """A model, and what it was learned from."""

    model: Model
    survey: Scans
    held_out: HeldOut | None
    seed: int

    @cached_property
    def verdict(self) -> Verdict | None:
        """None if no points could be held out."""
        return judge(self.survey, self.held_out, self.seed) if self.held_out else None

    def write_report(self, path: str | Path) -> None:
        from wideep.trainer.report import write_training_report

        write_training_report(path, self.model, self.survey, self.verdict)


def train(
    survey: AnySurvey,
    output: str | Path | None = None,
    *,
    recipe: str = "default",
    kind: Kind | None = None,
    window_s: float = 1.0,
    seed: int = 0,
    report: str | Path | None = None,
    progress: training.Progress | None = None,
    **options: object,
) -> Training:
    """Trains with a recipe and its `options`. Writes the model to `output`, and an HTML page to `report`."""
    chosen, window = recipe_of(recipe, **options), Window(window_s)
    if kind not in (None, *get_args(Kind)):
        raise WideepError(f"there is no signal kind {kind!r}; choose {', '.join(get_args(Kind))}")
    require_writable(output, report)
    scans = survey if isinstance(survey, Scans) else read_scans(survey, window)
    trained = training.train(scans, chosen, kind=kind, window=window, seed=seed, progress=progress)
    result = Training(trained.model, trained.survey, trained.held_out, seed)
    if output is not None:
        model_file.save(result.model, output)
    if report is not None:
        result.write_report(report)
    return result


def require_writable(*paths: str | Path | None) -> None:
    """Refuses, before a long run, the outputs that could not be written after it."""
    named = [Path(path).resolve() for path in paths if path is not None]
    for path in named:
        if path.is_dir():
            raise WideepError(f"{path} is a folder: name a file to write")
        if not path.parent.is_dir():
            raise WideepError(f"cannot write {path}: there is no folder {path.parent}")
        if named.count(path) > 1:
            raise WideepError(f"{path} is named for two outputs: give each its own file")
