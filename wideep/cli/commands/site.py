"""wideep site pull|push"""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from wideep.cli.remote import Remote, administers
from wideep.core.wording import counted
from wideep.edge.admin import messages
from wideep.outputs import unused

app = typer.Typer()
site_file = typer.Typer(help="Copy the site file: zones, plans and sniffer positions.", no_args_is_help=True)
app.add_typer(site_file, name="site", rich_help_panel="Site")


@site_file.command()
@administers
def pull(
    call: Remote,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="By default site.json.")
    ] = None,
) -> None:
    """Save the gateway's site file."""
    from wideep.core.site import Site, save

    output = output or unused("site.json")
    save(msgspec.convert(call(messages.SITE_GET, messages.Request()), Site), output)
    print(f"Wrote {output}")


@site_file.command()
@administers
def push(
    call: Remote, file: Annotated[Path, typer.Argument(help="As `wideep site pull` writes it.")]
) -> None:
    """Replace the gateway's site file. Its zones hold at once, with no training."""
    from wideep.core.site import load

    drawn = load(file)
    call(messages.SITE_SET, messages.SetSite(drawn))
    print(f"The gateway has {counted(len(drawn.zones), 'zone')}")
