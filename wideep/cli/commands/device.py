"""wideep device add|import|list|forget|signal"""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wideep.cli.options import BrokerOption, ConfigOption, SiteOption
from wideep.cli.remote import JsonOption, connect, count, print_json, print_table
from wideep.core.errors import WideepError

if TYPE_CHECKING:
    from wideep.edge.admin.messages import Call

app = typer.Typer()
device = typer.Typer(help="Enrol and forget the phones and tags to locate.", no_args_is_help=True)
app.add_typer(device, name="device", rich_help_panel="Site")

Name = Annotated[str, typer.Argument(help="The device's name, as it appears in topics.")]
LOOK_S = 60


@device.command()
def add(
    name: Name,
    identities: Annotated[
        list[str] | None,
        typer.Argument(
            help="A MAC, an iBeacon's UUID-MAJOR-MINOR, an ESPresense id, or a phone's key (IRK); "
            "- asks for one unseen. By default the name itself."
        ),
    ] = None,
    nearby: Annotated[bool, typer.Option("--nearby", help="Find it by holding it to a sniffer.")] = False,
    config: ConfigOption = None,
    broker: BrokerOption = None,
    site: SiteOption = None,
) -> None:
    """Enrol a device, or give an enrolled one another identity."""
    from wideep.edge.admin.device_file import enrolment
    from wideep.edge.admin.messages import DEVICE_ADD, AddDevices

    given = [typer.prompt("Identity", hide_input=True) if one == "-" else one for one in identities or []]
    with connect(config, broker, site) as call:
        if nearby:
            given.append(_find_held(call))
        (added,) = call(DEVICE_ADD, AddDevices([enrolment(name, given)]))
    print(f"Enrolled {added.name}, known on the air as {', '.join(added.identities)}")


def _find_held(call: "Call") -> str:
    from wideep.edge.admin.messages import DEVICE_NEARBY, Request

    print("Hold the device against a sniffer...")
    deadline_s, declined = time.monotonic() + LOOK_S, set()
    while time.monotonic() < deadline_s:
        for one in call(DEVICE_NEARBY, Request()):
            if one.held and one.token not in declined:
                found = f"{one.sniffer} hears {one.identity!r} at {one.rssi:.0f} dBm"
                if one.problem:
                    print(f"{found}, which cannot be enrolled: {one.problem}")
                elif typer.confirm(f"{found}. Is that it?", default=True):
                    return one.token
                declined.add(one.token)
        time.sleep(0.5)
    raise WideepError(f"no new device came close to a sniffer in {LOOK_S} s; is it switched on, and awake?")


@device.command("import")
def import_(
    file: Annotated[Path | None, typer.Argument(help="A CSV with the columns name and identity.")] = None,
    espresense: Annotated[
        bool, typer.Option("--espresense", help="The devices that ESPresense knows.")
    ] = False,
    config: ConfigOption = None,
    broker: BrokerOption = None,
    site: SiteOption = None,
) -> None:
    """Enrol many devices: all of them, or none."""
    from wideep.edge.admin.device_file import read_devices
    from wideep.edge.admin.messages import DEVICE_ADD, DEVICE_NEARBY, AddDevices, Enrolment, Request

    if not (file or espresense):
        raise WideepError("give a CSV file, or --espresense")
    devices = read_devices(file) if file else []
    with connect(config, broker, site) as call:
        if espresense:
            devices += [
                Enrolment(one.name, [one.token]) for one in call(DEVICE_NEARBY, Request()) if one.name
            ]
        added = call(DEVICE_ADD, AddDevices(devices)) if devices else []
    print(f"Enrolled {count(len(added), 'device')}")


@device.command("list")
def list_(
    json: JsonOption = False,
    config: ConfigOption = None,
    broker: BrokerOption = None,
    site: SiteOption = None,
) -> None:
    """Show the enrolled devices."""
    from wideep.edge.admin.messages import DEVICE_LIST, Request

    with connect(config, broker, site) as call:
        devices = call(DEVICE_LIST, Request())
    if json:
        print_json(devices)
    else:
        rows = ((one.name, ", ".join(one.identities)) for one in devices)
        print_table(["device", "identities"], rows, "No device is enrolled; `wideep device add` enrols one.")


@device.command()
def forget(
    name: Name, config: ConfigOption = None, broker: BrokerOption = None, site: SiteOption = None
) -> None:
    """Remove a device, with its retained topics, history and Home Assistant entities."""
    from wideep.edge.admin.messages import DEVICE_FORGET, Named

    with connect(config, broker, site) as call:
        call(DEVICE_FORGET, Named(name))
    print(f"Forgot {name}")


@device.command()
def signal(
    name: Name,
    json: JsonOption = False,
    config: ConfigOption = None,
    broker: BrokerOption = None,
    site: SiteOption = None,
) -> None:
    """Show how strongly each sniffer hears a device now. It needs no model."""
    from wideep.edge.admin.messages import DEVICE_SIGNAL, Named

    with connect(config, broker, site) as call:
        heard = call(DEVICE_SIGNAL, Named(name))
    if json:
        print_json(heard)
    else:
        print_table(
            ["source", "dBm"], sorted(heard.items(), key=lambda one: -one[1]), f"Nothing hears {name}."
        )
