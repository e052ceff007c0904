"""wideep where|history"""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from wideep.cli.options import BrokerOption, ConfigOption, SiteOption
from wideep.cli.remote import JsonOption, connect, print_json, print_table
from wideep.core.errors import WideepError

if TYPE_CHECKING:
    from wideep.firmware_bridge.wire import Position

app = typer.Typer()

UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
TIME_HELP = "2027-01-02T14:30 or 14:30 in local time, or an age such as 90m, 2h or 3d."


@app.command(rich_help_panel="Gateway")
def where(
    devices: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None,
    json: JsonOption = False,
    config: ConfigOption = None,
    broker: BrokerOption = None,
    site: SiteOption = None,
) -> None:
    """Show everything's last fix."""
    from wideep.edge.admin.messages import WHERE, Request

    with connect(config, broker, site) as call:
        positions = sorted(call(WHERE, Request()), key=lambda one: one.device)
    if missing := set(devices or []) - {one.device for one in positions}:
        raise WideepError(f"there is no fix of {min(missing)!r}; `wideep device list` shows the names")
    positions = [one for one in positions if not devices or one.device in devices]
    _print(positions, json, "Nothing has been located yet; `wideep doctor` says why.")


@app.command(rich_help_panel="Gateway")
def history(
    device: str,
    at: Annotated[str | None, typer.Option(metavar="TIME", help=f"The last fix by then: {TIME_HELP}")] = None,
    start: Annotated[str | None, typer.Option("--from", metavar="TIME")] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME")] = None,
    json: JsonOption = False,
    config: ConfigOption = None,
    broker: BrokerOption = None,
    site: SiteOption = None,
) -> None:
    """Show where a device was. The gateway's config must turn history on."""
    from msgspec.structs import replace

    from wideep.edge.admin.messages import HISTORY, HistoryQuery

    moment, first, last = (None if text is None else parse_time(text) for text in (at, start, end))
    query = HistoryQuery(device, moment, first, last)
    with connect(config, broker, site) as call:
        page = call(HISTORY, query)
        positions = page.positions
        while page.next:
            page = call(HISTORY, replace(query, start=page.next))
            positions += page.positions
    _print(positions, json, f"The history has no fix of {device} for that time.")


def parse_time(text: str) -> datetime:
    """A time with no zone is local."""
    now, word = datetime.now(), text.strip().upper()
    try:
        if word[-1:].lower() in UNITS and ":" not in word:
            return now.astimezone() - timedelta(**{UNITS[word[-1].lower()]: abs(float(word[:-1]))})
        if ":" in word[:3]:
            word = f"{now.date()}T{word.zfill(len(word) + 2 - word.index(':'))}"
        return datetime.fromisoformat(word.replace("Z", "+00:00")).astimezone()
    except (ValueError, OverflowError):
        raise WideepError(f"cannot read the time {text!r}; write {TIME_HELP}") from None


def _print(positions: list["Position"], json: bool, empty: str) -> None:
    if json:
        print_json(positions)
        return
    rows = (
        (
            p.device,
            f"{parse_time(p.time):%Y-%m-%d %H:%M:%S}",
            p.state,
            p.zone,
            p.x,
            p.y,
            p.floor,
            p.building,
            p.radius_m,
        )
        for p in positions
    )
    print_table(["device", "time", "state", "zone", "x", "y", "floor", "building", "radius (m)"], rows, empty)
