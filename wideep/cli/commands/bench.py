"""`wideep bench`: how fast this machine locates with a model."""

from typing import Annotated

import typer

from wideep.cli.options import JsonOption, ModelArgument
from wideep.cli.printing import print_json

app = typer.Typer()

BATCHES = (1, 7, 64)


@app.command(rich_help_panel="Models")
def bench(
    model: ModelArgument,
    provider: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Time ONNX Runtime too, on cpu or cuda, say. May be repeated."),
    ] = None,
    json: JsonOption = False,
) -> None:
    """Time a model on this machine, with each kernel that it can run."""
    from wideep import timing
    from wideep.core import model_file
    from wideep.core.localizer import KERNELS, Localizer

    loaded = model_file.load(model)
    contenders = {kernel: Localizer(loaded, kernel=kernel, threads=1).locate for kernel in KERNELS}
    for name in provider or ():
        contenders[f"onnxruntime {name}"] = Localizer(loaded, "onnxruntime", provider=name, threads=1).locate
    scans = timing.likely_scans(loaded, 8 * max(BATCHES))
    seconds = {
        size: timing.seconds_per_scan(contenders, timing.batches_of(scans, size), 7) for size in BATCHES
    }
    rates = {name: {size: round(1 / seconds[size][name], 1) for size in BATCHES} for name in contenders}
    if json:
        print_json({"scans_per_second": rates})
        return
    print(f"Scans a second on one thread: {len(loaded.cells):,} cells, {len(loaded.sources):,} sources.\n")
    print(f"{'Scans a call':20}" + "".join(f"{size:12}" for size in BATCHES))
    for name, by_size in rates.items():
        print(f"{name:20}" + "".join(f"{rate:12,.0f}" for rate in by_size.values()))
