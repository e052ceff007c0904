"""What the commands that administer a gateway share: the connection, and the ways to print its answers."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wideep.core.errors import WideepError

if TYPE_CHECKING:
    from wideep.edge.admin.client import Client

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]


def connect(config: Path | None, broker: str | None, site: str | None) -> "Client":
    from wideep.edge.admin.client import Client
    from wideep.edge.config import load_config

    return Client(load_config(config, broker=broker, site=site))


def unused(name: str) -> Path:
    """A default output must not replace a file that the user never named."""
    if (path := Path(name)).exists():
        raise WideepError(f"{name} exists already; give `-o {name}` to replace it, or another name")
    return path


def print_json(answer: object) -> None:
    import msgspec

    sys.stdout.buffer.write(msgspec.json.encode(answer) + b"\n")


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
    """One line a row, however narrow the terminal. Columns with nothing in them are left out."""
    lines = [[_text(cell) for cell in row] for row in rows]
    if not lines:
        print(empty)
        return
    kept = [column for column in zip(columns, *lines, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in kept]
    for number, line in enumerate(zip(*kept, strict=True)):
        text = "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip()
        typer.secho(text, bold=number == 0)


def count(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if number == 1 else 's'}"


def _text(cell: object) -> str:
    text = "" if cell is None else f"{cell:.1f}" if isinstance(cell, float) else str(cell)
    return text if text.isprintable() else repr(text)
