"""Pulls the survey, has a model trained on it, and pushes that unless it is worse than the live one."""

import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from wideep.core.errors import WideepError
from wideep.core.wording import counted
from wideep.edge.admin import messages
from wideep.edge.admin.messages import Call, Check, Push, Request, Score, Selection
from wideep.edge.admin.survey.export import save_survey

Scores = dict[int, Score]
Train = Callable[[Path, Path], None]  # reads a survey file, and writes a model file

# A model is worse if it loses by more than both of these, and by more than chance explains.
TOLERANCE = 0.1
LEAST_LOSS_M, LEAST_LOSS_MISSED = 0.25, 0.05
GROSS = 4  # times those losses: a model with more to learn fits the old points a little less well
LEAST_TRAINING_POINTS = 3


@dataclass(frozen=True)
class Outcome:
    pushed: bool
    reason: str


def retrain(
    call: Call,
    train: Train,
    say: Callable[[str], None],
    *,
    force: bool = False,
    keep: Callable[[bytes], object] = lambda model: None,
) -> Outcome:
    """`train` runs last on the whole survey. Before that it may run once without some points, for a trial.

    `keep` gets the model's file at once, since the gateway may have gone while it was being trained.
    """
    points = [point.id for point in call(messages.SURVEY_LIST, Request()).points]
    if not points:
        raise WideepError("the gateway has no survey yet; record points with `wideep survey record`")
    live = call(messages.MODEL_LIST, Request()).live

    def train_on(ids: list[int]) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            survey, model = Path(folder, "survey.csv"), Path(folder, "model.wideep")
            save_survey(survey, call(messages.SURVEY_PULL, Selection(ids)))
            train(survey, model)
            return model.read_bytes()

    def scores(model: bytes, ids: list[int]) -> tuple[Scores, Scores]:
        return call(messages.SURVEY_CHECK, Check(ids, model)), call(messages.SURVEY_CHECK, Check(ids))

    old = [one for one in points if live and one <= live.last_point]
    # Every third new point, so that the trial model still learns from the others.
    held_out = points[len(old) :][::-3] if live and not force else []
    unseen = None
    if held_out and len(points) - len(held_out) >= LEAST_TRAINING_POINTS:
        say(f"Training a trial model without {len(held_out)} of the new points")
        try:
            unseen = scores(train_on([one for one in points if one not in held_out]), held_out)
        except WideepError as error:  # such as too little being left to learn from
            say(f"No trial is possible: {error}")
    say("Training on the whole survey")
    keep(model := train_on(points))

    if live is None or force:
        worse, reason = False, "it was not compared" if live else "it is the site's first model"
    elif unseen is None:
        worse, reason = judge(*scores(model, points), "that it has seen")
    else:
        worse, reason = judge(*unseen, "that neither model has seen")
        # Misplaced new points make both models look bad there, and show in what they do to the old ones.
        if old and not worse and not judge(unseen[1], unseen[0])[0]:
            spoiled, why = judge(*scores(model, old), "that both have seen", GROSS)
            worse, reason = spoiled, why if spoiled else reason
    if not worse:
        call(messages.MODEL_PUSH, Push(model, max(points)))
    return Outcome(not worse, reason)


def judge(new: Scores, live: Scores, which: str = "", lenience: float = 1) -> tuple[bool, str]:
    """Whether the new scores are worse than the live model's at the same points, and why."""
    pairs = [(new[one], live[one]) for one in new.keys() & live.keys()]
    errors_m = [(a.error_m, b.error_m) for a, b in pairs if a.error_m is not None and b.error_m is not None]
    missed = [(a.missed, b.missed) for a, b in pairs]
    figures = []
    if errors_m:
        figures.append("mean error {:.2f} m, against the live model's {:.2f} m".format(*_means(errors_m)))
    if missed and (any(_means(missed)) or not errors_m):
        figures.append("wrong room or floor {:.0%}, against the live model's {:.0%}".format(*_means(missed)))
    worse = _loses(errors_m, lenience * LEAST_LOSS_M) or _loses(missed, lenience * LEAST_LOSS_MISSED)
    points = f"{counted(len(pairs), 'point')} {which}"
    return worse, f"the new model is {'worse' if worse else 'no worse'} on {points}: {'; '.join(figures)}"


def _means(pairs: list[tuple[float, float]]) -> list[float]:
    return [statistics.fmean(column) for column in zip(*pairs, strict=True)]


def _loses(pairs: list[tuple[float, float]], least_loss: float) -> bool:
    if not pairs:
        return False
    new, live = _means(pairs)
    chance = statistics.stdev(a - b for a, b in pairs) / len(pairs) ** 0.5 if len(pairs) > 1 else live / 2
    return new - live > max(TOLERANCE * live, least_loss, chance)
