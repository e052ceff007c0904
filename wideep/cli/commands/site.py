"""wideep site pull|push"""

from pathlib import Path
from typing import Annotated

import typer

from wideep.cli.options import BrokerOption, ConfigOption, SiteOption
from wideep.cli.remote import connect, count, unused

app = typer.Typer()
site_file = typer.Typer(help="Copy the site file: zones, plans and sniffer positions.", no_args_is_help=True)
app.add_typer(site_file, name="site", rich_help_panel="Site")


@site_file.command()
def pull(
    output: Annotated[Path | None, typer.Option("--output", "-o", help="By default site.json.")] = None,
    config: ConfigOption = None,
    broker: BrokerOption = None,
    site: SiteOption = None,
) -> None:
    """Save the gateway's site file."""
    import msgspec

    from wideep.core.site import Site, save
    from wideep.edge.admin.messages import SITE_GET, Request

    output = output or unused("site.json")
    with connect(config, broker, site) as call:
        save(msgspec.convert(call(SITE_GET, Request()), Site), output)
    print(f"Wrote {output}")


@site_file.command()
def push(
    file: Path, config: ConfigOption = None, broker: BrokerOption = None, site: SiteOption = None
) -> None:
    """Replace the gateway's site file. Its zones hold at once, with no training."""
    from wideep.core.site import load
    from wideep.edge.admin.messages import SITE_SET, SetSite

    drawn = load(file)
    with connect(config, broker, site) as call:
        call(SITE_SET, SetSite(drawn))
    print(f"The gateway has {count(len(drawn.zones), 'zone')}")
