"""`wideep page`."""

from pathlib import Path
from typing import Annotated

import typer

from wideep.cli.options import ConfigOption, SiteOption
from wideep.core.errors import WideepError

app = typer.Typer()


@app.command(rich_help_panel="Gateway")
def page(
    config: ConfigOption = None,
    site: SiteOption = None,
    state: Annotated[Path | None, typer.Option(metavar="DIR", help="As given to `serve`.")] = None,
    http: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="As given to `serve`.")] = None,
    token: Annotated[bool, typer.Option("--token", help="Print the token alone, for a script.")] = False,
) -> None:
    """Print the link that opens the web page, with a code for a phone. Run it on the gateway."""
    from wideep.edge.config import load_config
    from wideep.edge.web import access

    settings = load_config(config, site=site, state=state, http=http)
    secret = access.find_token(settings)
    if secret is None:
        raise WideepError(
            f"no gateway has served the page from {settings.state}: "
            "start `wideep serve --http 127.0.0.1:8471`, or give the --state that it uses"
        )
    if token:
        print(secret)
    elif settings.http.listen:
        access.print_link(access.link(access.address(*access.host_and_port(settings.http.listen)), secret))
    else:
        print(f"Open the address that `wideep serve` logs, and give it this token: {secret}")
