"""Prints answers: as a table for people, or as JSON for programs."""

import sys
from collections.abc import Iterable, Sequence

import msgspec
import typer


def print_json(answer: object) -> None:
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


def _text(cell: object) -> str:
    text = "" if cell is None else f"{cell:.1f}" if isinstance(cell, float) else str(cell)
    return text if text.isprintable() else repr(text)
