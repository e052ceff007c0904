"""The options of every command that talks to a site."""

from pathlib import Path
from typing import Annotated

import typer

ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config",
        "-c",
        metavar="FILE",
        help="By default $WIDEEP_CONFIG, ./wideep.toml or /etc/wideep/wideep.toml.",
    ),
]
BrokerOption = Annotated[
    str | None, typer.Option("--broker", metavar="URL", help="mqtt://HOST:PORT, or mqtts:// for TLS.")
]
SiteOption = Annotated[
    str | None, typer.Option("--site", metavar="NAME", help="Topics start with wideep/NAME/.")
]
