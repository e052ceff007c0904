"""wideep push|rollback|models|retrain"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wideep.cli.options import BrokerOption, ConfigOption, SiteOption
from wideep.cli.remote import JsonOption, connect, count, print_json, print_table
from wideep.core.errors import WideepError

if TYPE_CHECKING:
    from wideep.edge.admin.messages import Models

app = typer.Typer()


@app.command(rich_help_panel="Site")
def retrain(
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Keep the model here too.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Push it without comparing.")] = False,
    recipe: Annotated[str, typer.Option(metavar="default|paper")] = "default",
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
    report: Annotated[Path | None, typer.Option(metavar="OUT.html", help="How good it is, and why.")] = None,
    config: ConfigOption = None,
    broker: BrokerOption = None,
    site: SiteOption = None,
) -> None:
    """Train on the gateway's survey, and push the model unless it is worse than the live one."""
    from wideep.cli.progress import progress_bar
    from wideep.core.atomic import write_atomically
    from wideep.edge.admin import retraining
    from wideep.edge.admin.messages import MODEL_LIST, Answer, Asked, Operation, Request
    from wideep.outputs import require_writable
    from wideep.training import train as train_model

    require_writable(output, report)
    trainings = []

    def train(survey: Path, model: Path) -> None:
        with progress_bar() as progress:
            trainings.append(train_model(survey, model, recipe=recipe, seed=seed, progress=progress))

    def call(operation: Operation[Asked, Answer], request: Asked, /) -> Answer:
        with connect(config, broker, site) as client:  # afresh, since training can outlast a connection
            return client(operation, request)

    outcome = retraining.retrain(call, train, print, force=force)
    print(trainings[-1].verdict or "The survey is too small to hold points out, so its error is not known.")
    if report:
        trainings[-1].write_report(report)
    if output:
        write_atomically(output, outcome.model)
    if not outcome.pushed:
        raise WideepError(
            f"not pushed: {outcome.reason}. Look for a misplaced point with `wideep survey list --check`, "
            "or use --force"
        )
    print(f"Pushed: {outcome.reason}")
    _announce(call(MODEL_LIST, Request()))


@app.command(rich_help_panel="Site")
def push(
    model: Annotated[Path, typer.Argument(help="A file from `wideep train`.")],
    config: ConfigOption = None,
    broker: BrokerOption = None,
    site: SiteOption = None,
) -> None:
    """Send a model to the gateway, which checks it and swaps it in."""
    from rich.progress import Progress

    from wideep.edge.admin.messages import MAX_MODEL_BYTES, MODEL_PUSH, Push

    if model.stat().st_size > MAX_MODEL_BYTES:
        raise WideepError(f"{model} is over {MAX_MODEL_BYTES >> 20} MiB, the limit for a push")
    with (
        connect(config, broker, site) as call,
        Progress(transient=True, disable=not sys.stdout.isatty()) as bar,
    ):
        task = bar.add_task("Pushing")
        models = call(
            MODEL_PUSH, Push(model.read_bytes()), lambda done, of: bar.update(task, completed=done, total=of)
        )
    _announce(models)


@app.command(rich_help_panel="Site")
def rollback(config: ConfigOption = None, broker: BrokerOption = None, site: SiteOption = None) -> None:
    """Go back to the model before the live one."""
    from wideep.edge.admin.messages import MODEL_ROLLBACK, Request

    with connect(config, broker, site) as call:
        _announce(call(MODEL_ROLLBACK, Request()))


@app.command(rich_help_panel="Site")
def models(
    json: JsonOption = False,
    config: ConfigOption = None,
    broker: BrokerOption = None,
    site: SiteOption = None,
) -> None:
    """Show the live model, and those that a rollback can bring back."""
    from wideep.edge.admin.messages import MODEL_LIST, Request

    with connect(config, broker, site) as call:
        found = call(MODEL_LIST, Request())
    if json:
        print_json(found)
        return
    rows = (
        (
            one.id,
            f"{one.time.astimezone():%Y-%m-%d %H:%M}",
            one.recipe,
            one.cells,
            one.sources,
            "live" * (one is found.live),
        )
        for one in [found.live, *found.earlier]
        if one
    )
    columns = ["model", "installed", "recipe", "cells", "sources", ""]
    print_table(columns, rows, "The gateway has no model; `wideep retrain` makes one from its survey.")


def _announce(models: "Models") -> None:
    if live := models.live:
        print(f"Model {live.id} is live: {count(live.cells, 'cell')}, {count(live.sources, 'source')}")
    if models.earlier:
        print(f"`wideep rollback` goes back to {models.earlier[0].id}")
