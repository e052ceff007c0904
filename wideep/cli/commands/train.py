"""`wideep train`: from a survey to a model."""

from pathlib import Path
from typing import Annotated, Any, cast

import typer

import wideep
from wideep.cli.options import RecipeOption, ReportOption, SeedOption
from wideep.cli.progress import progress_bar
from wideep.cli.recipe_options import given, with_recipe_options

app = typer.Typer()


@app.command(rich_help_panel="Models")
@with_recipe_options
def train(
    surveys: Annotated[
        list[Path], typer.Argument(metavar="SURVEY", help="Scans or readings, with their true places.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    recipe: RecipeOption = "default",
    kind: Annotated[
        str | None, typer.Option(metavar="wifi|ble|apscan", help="The signal, if the survey does not say.")
    ] = None,
    window: Annotated[float, typer.Option(metavar="SECONDS", help="How long a scan of readings is.")] = 1.0,
    seed: SeedOption = 0,
    report: ReportOption = None,
    **options: Any,
) -> None:
    """Train a model on a survey, and say how good it is."""
    from wideep.trainer.verdict import NO_VERDICT

    with progress_bar() as progress:
        training = wideep.train(
            surveys,
            output,
            recipe=recipe,
            kind=cast(Any, kind),
            window_s=window,
            seed=seed,
            report=report,
            progress=progress,
            **given(options),
        )
    model = training.model
    print(f"Wrote {output}: {len(model.cells):,} cells, {len(model.sources):,} sources.")
    print(training.verdict or NO_VERDICT)
    if report:
        print(f"Wrote {report}.")
