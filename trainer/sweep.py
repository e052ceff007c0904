"""The paper's experiments: how the error follows one setting, or one shortage in the data."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from matplotlib.figure import Figure

from wideep.core.errors import WideepError
from wideep.core.metrics import Accuracy, measure
from wideep.core.names import source_key
from wideep.core.scans import Scans
from wideep.core.wording import listed
from wideep.trainer.baselines.bank import RecipeMethod
from wideep.trainer.baselines.method import Method
from wideep.trainer.compare import badness, fitted, located, testable
from wideep.trainer.experiments import EXPERIMENTS
from wideep.trainer.figures import accuracy_table, mean_and_margin
from wideep.trainer.folds import point_folds
from wideep.trainer.methods import RECIPE_METHODS, Maker, maker
from wideep.trainer.paper import with_fusion
from wideep.trainer.recipes import PaperRecipe
from wideep.trainer.training import Progress
from wideep.trainer.usable import usable

MOST_DEVICES = 3  # unless they are named: the pairs grow as the square


@dataclass(frozen=True)
class Sweep:
    experiment: str
    results: dict[tuple[str, str], list[Accuracy]]  # for each method and value, one for each seed

    def table(self) -> tuple[list[str], list[list[str]]]:
        header, cells = accuracy_table(list(self.results.values()))
        rows = [[*key, *figures] for key, figures in zip(self.results, cells, strict=True)]
        return ["Method", EXPERIMENTS[self.experiment].label, *header], rows

    def plot(self) -> Figure:
        figure = Figure((6.5, 4), layout="constrained")
        axes, values = figure.subplots(), list(dict.fromkeys(value for _, value in self.results))
        for method in dict.fromkeys(method for method, _ in self.results):
            mean, margin = zip(
                *(mean_and_margin([badness(run) for run in self.results[method, value]]) for value in values),
                strict=True,
            )
            line = "o" if self.experiment == "device" else "o-"
            axes.errorbar(
                range(len(values)), mean, margin if any(margin) else None, fmt=line, capsize=3, label=method
            )
        axes.set_xticks(range(len(values)), values, parse_math=False)
        if sum(map(len, values)) > 50:
            axes.tick_params("x", labelrotation=25)
        in_metres = next(iter(self.results.values()))[0].mean_m is not None
        axes.set(xlabel=EXPERIMENTS[self.experiment].label)
        axes.set(ylabel="Mean error (m)" if in_metres else "Share of wrong rooms")
        axes.grid(alpha=0.3)
        axes.legend()
        return figure


def sweep(
    experiment: str,
    survey: Scans,
    test: Scans | None,
    *,
    values: Sequence[str],
    methods: Mapping[str, Mapping[str, object]],
    seeds: int,
    track: bool,
    progress: Progress,
) -> Sweep:
    """`methods` has each one's options. Without a test, 40% of the points are held out, as in the paper."""
    survey, result = usable(survey), Sweep(experiment, {})
    values = list(dict.fromkeys(values or EXPERIMENTS[experiment].values or _devices(survey)[:MOST_DEVICES]))
    # All are made before any is trained, so that a wrong value is refused at once.
    makers = {
        name: [_maker(experiment, one, name, options) for one in values] for name, options in methods.items()
    }
    done, total = 0, seeds * len(makers) * len(values)
    for seed in range(seeds):
        train, held = _hold_out(survey, seed) if test is None else (survey, test)
        cases = [_case(experiment, value, train, held, seed) for value in values]
        for name, made in makers.items():
            method: Method | None = None
            for index, (make, (rest, tests)) in enumerate(zip(made, cases, strict=True)):
                progress(f"{name}, {experiment} {values[index]}", done, total)
                if isinstance(method, RecipeMethod) and experiment in ("n", "lambda"):  # no need to retrain
                    recipe = cast(PaperRecipe, cast(RecipeMethod, make()).recipe)
                    method.use(
                        with_fusion(method.localizer.model, tau=recipe.rbf_lambda, last_n=recipe.last_n)
                    )
                else:
                    method = fitted(make, rest, seed)
                if isinstance(method, RecipeMethod):
                    method.track = track or experiment == "n"
                for label, scans in tests.items():
                    result.results.setdefault((name, label), []).append(
                        measure(scans.places, located(method, scans))
                    )
                done += 1
    return result


def _maker(experiment: str, value: str, method: str, options: Mapping[str, object]) -> Maker:
    option = EXPERIMENTS[experiment].option
    if option and method not in RECIPE_METHODS:
        raise WideepError(f"{method} has no {experiment}: sweep it with {' or '.join(RECIPE_METHODS)}")
    if option == "hidden" and value.isdecimal():
        # A number of layers: the recipe's own widths, cut short or carried on by their last step.
        widths = list(cast(RecipeMethod, maker(method, options)()).recipe.hidden or (32,))
        rise = max(widths[-1] - widths[-2], 0) if len(widths) > 1 else 0
        widths += [widths[-1] + rise * step for step in range(1, 10)]
        return maker(method, {**options, option: widths[: int(value)]})
    return maker(method, {**options, option: value} if option else options)


def _hold_out(survey: Scans, seed: int) -> tuple[Scans, Scans]:
    held = point_folds(survey.places, 5, np.random.default_rng(seed)) >= 3
    if not held.any():
        raise WideepError("the survey has too few points to hold some out: give a test file too")
    return survey[~held], survey[held]


def _case(
    experiment: str, value: str, survey: Scans, test: Scans, seed: int
) -> tuple[Scans, dict[str, Scans]]:
    """What to train on for this value, and the tests under their labels. Smaller shares nest in larger."""
    rng, tests = np.random.default_rng(seed), {value: test}
    if experiment == "sources":
        kept = rng.permutation(survey.sources)[: max(1, round(_share(value) * len(survey.sources)))]
        survey = survey.aligned(sorted(kept.tolist()))
    elif experiment == "points":
        rank = point_folds(survey.places, len(survey), rng)
        survey = survey[rank < _share(value) * (rank.max() + 1)]
    elif experiment == "device":
        own = np.isin(
            survey.device, [one for one in _devices(survey) if source_key(one) == source_key(value)]
        )
        if not own.any():
            raise WideepError(f"the survey has no device '{value}'; it has {listed(_devices(survey))}")
        survey = survey[own]
        tests = {f"{value} > {one}": test[test.device == one] for one in _devices(test)[:MOST_DEVICES]}
    try:
        survey = usable(survey)
        return survey, {label: testable(scans, survey) for label, scans in tests.items()}
    except WideepError as error:
        raise WideepError(f"with {experiment} at {value}, {error}") from None


def _share(value: str) -> float:
    try:
        share = float(value.removesuffix("%")) / (100 if value.endswith("%") else 1)
    except ValueError:
        share = 0
    if not 0 < share <= 1:
        raise WideepError(f"'{value}' is not a share: write it as in 0.25 or 25%")
    return share


def _devices(scans: Scans) -> list[str]:
    """The one with the most scans first."""
    devices = [name for name, _ in Counter(scans.device.tolist()).most_common() if name]
    if not devices:
        raise WideepError("this experiment needs a column `device`, in the survey and in the test")
    return devices
