"""wideep doctor"""

import typer

from wideep.cli.options import BrokerOption, ConfigOption, SiteOption
from wideep.cli.remote import JsonOption, connect, count, print_json

app = typer.Typer()

COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


@app.command(rich_help_panel="Gateway")
def doctor(
    json: JsonOption = False,
    config: ConfigOption = None,
    broker: BrokerOption = None,
    site: SiteOption = None,
) -> None:
    """Say what is wrong with the site, and what to do. It exits with 1 if it finds an error."""
    from wideep.edge.admin.messages import DOCTOR, Request

    with connect(config, broker, site) as call:
        health = call(DOCTOR, Request())
    if json:
        print_json(health)
    else:
        sniffers = [one.online for one in health.sniffers if one.enabled]
        live = sum(one.state == "live" for one in health.devices)
        print(
            f"Site {health.site}: {sum(sniffers)} of {count(len(sniffers), 'sniffer')} online, "
            f"{live} of {count(len(health.devices), 'device')} live, "
            + (f"model {health.model.id} on the {health.model.kernel} kernel" if health.model else "no model")
        )
        for one in health.findings:
            typer.echo(f"\n{typer.style(one.severity, COLOURS[one.severity])}: {one.problem}\n  {one.remedy}")
        if not health.findings:
            print("Nothing is wrong.")
    if any(one.severity == "error" for one in health.findings):
        raise typer.Exit(1)
