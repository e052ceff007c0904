"""`wideep serve`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from wideep.cli.options import BrokerOption, ConfigOption, ProviderOption, SiteOption

app = typer.Typer()


@app.command(rich_help_panel="Gateway")
def serve(
    config: ConfigOption = None,
    broker: BrokerOption = None,
    site: SiteOption = None,
    state: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where devices, surveys and models are kept.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A model to start with. It never undoes a push.")
    ] = None,
    device: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Locate this device, for this run only. May be repeated."),
    ] = None,
    all_devices: Annotated[
        bool, typer.Option("--all-devices", help="Locate every fixed address that is heard.")
    ] = False,
    http: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT", help="Serve the web page. A port alone serves it to this machine only."
        ),
    ] = None,
    backend: Annotated[
        Literal["native", "onnxruntime"] | None, typer.Option(help="What scores the scans.")
    ] = None,
    provider: ProviderOption = None,
) -> None:
    """Run the gateway: sniffer reports in, positions out."""
    from wideep.edge.config import load_config

    settings = load_config(
        config,
        broker=broker,
        site=site,
        state=state,
        model=model,
        all_devices=all_devices or None,
        http=http,
        backend=backend,
        provider=provider,
    )
    from wideep.edge.serve import serve

    serve(settings, device or ())
