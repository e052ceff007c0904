"""wideep sniffer list|replace|moved|disable|enable"""

from typing import TYPE_CHECKING, Annotated

import typer

from wideep.cli.options import BrokerOption, ConfigOption, SiteOption
from wideep.cli.remote import JsonOption, connect, count, print_json, print_table

if TYPE_CHECKING:
    from wideep.edge.health import SnifferHealth

app = typer.Typer()
sniffer = typer.Typer(help="Look after the boards. They appear by themselves.", no_args_is_help=True)
app.add_typer(sniffer, name="sniffer", rich_help_panel="Site")

Name = Annotated[str, typer.Argument(help="As in `wideep sniffer list`.")]


@sniffer.command("list")
def list_(
    json: JsonOption = False,
    config: ConfigOption = None,
    broker: BrokerOption = None,
    site: SiteOption = None,
) -> None:
    """Show each sniffer, and how it is doing."""
    from wideep.edge.admin.messages import DOCTOR, Request

    with connect(config, broker, site) as call:
        health = call(DOCTOR, Request())
    if json:
        print_json(health.sniffers)
        return
    rows = (
        (
            one.name,
            "disabled" if not one.enabled else "online" if one.online else "offline",
            *(one.kind, one.firmware, one.channel, one.rate_hz, one.silent_s, one.drift_db),
            ", ".join(_notes(one, health.model is not None)),
        )
        for one in health.sniffers
    )
    columns = [
        "sniffer",
        "state",
        "kind",
        "firmware",
        "channel",
        "reports/s",
        "silent (s)",
        "drift (dB)",
        "notes",
    ]
    print_table(columns, rows, "No sniffer has reported yet.")


def _notes(one: "SnifferHealth", has_model: bool) -> list[str]:
    notes = {
        f"in the place of {one.source}": one.source != one.name,
        "not in the model": has_model and not one.in_model,
        "drifted": one.drifted,
        "masked": one.masked,
    }
    return [note for note, holds in notes.items() if holds and one.enabled]


@sniffer.command()
def replace(
    old: Name,
    new: Annotated[str, typer.Argument(help="The id of the board that now hangs there.")],
    config: ConfigOption = None,
    broker: BrokerOption = None,
    site: SiteOption = None,
) -> None:
    """Let a new board take an old one's place, with no new survey."""
    from wideep.edge.admin.messages import SNIFFER_REPLACE, ReplaceSniffer

    with connect(config, broker, site) as call:
        print(f"{new} has taken the place of {call(SNIFFER_REPLACE, ReplaceSniffer(old, new)).name}")


@sniffer.command()
def moved(
    name: Name, config: ConfigOption = None, broker: BrokerOption = None, site: SiteOption = None
) -> None:
    """Say that a sniffer hangs somewhere else now."""
    from wideep.edge.admin.messages import SNIFFER_MOVED, Named

    with connect(config, broker, site) as call:
        points = call(SNIFFER_MOVED, Named(name)).ids
    print(f"{name} now counts as offline, in the live model and at {count(len(points), 'surveyed point')}.")
    print("To use it again, record some points all over the site, and run `wideep retrain`.")


@sniffer.command()
def disable(
    name: Name, config: ConfigOption = None, broker: BrokerOption = None, site: SiteOption = None
) -> None:
    """Ignore a sniffer, in positions and in training, until it is enabled."""
    from wideep.edge.admin.messages import SNIFFER_ENABLE, EnableSniffer

    with connect(config, broker, site) as call:
        print(f"Disabled {call(SNIFFER_ENABLE, EnableSniffer(name, False)).name}")


@sniffer.command()
def enable(
    name: Name, config: ConfigOption = None, broker: BrokerOption = None, site: SiteOption = None
) -> None:
    """Use a disabled sniffer again."""
    from wideep.edge.admin.messages import SNIFFER_ENABLE, EnableSniffer

    with connect(config, broker, site) as call:
        print(f"Enabled {call(SNIFFER_ENABLE, EnableSniffer(name, True)).name}")
