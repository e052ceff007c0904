"""Reads a TOML file into a typed record, and names the key and the line of whatever is wrong with it."""

import difflib
import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from wideep.core.errors import WideepError

MAX_BYTES = 1 << 20

Record = TypeVar("Record", bound=msgspec.Struct)


class _BadKey(Exception):
    def __init__(self, keys: list[str], problem: str) -> None:
        self.keys, self.problem = keys, problem


def read_toml(path: Path, record: type[Record]) -> Record:
    """Keys may be in any letter case, with - for _. Paths are relative to the file."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise WideepError(f"{path} is over {MAX_BYTES >> 20} MB: is it really a config?")
    try:
        text = content.decode("utf-8-sig")
        table = msgspec.toml.decode(text)
    except UnicodeDecodeError:
        raise WideepError(f"{path} is not UTF-8 text: save it again as UTF-8") from None
    except (ValueError, RecursionError) as error:
        advice = "Put text in 'quotes', and write a number as in 0.5."
        raise WideepError(f"{path} is not valid TOML: {error}. {advice}") from None
    try:
        found: Record = _convert(table, inspect.type_info(record), [], path.parent)
    except _BadKey as error:
        place = f"`{'.'.join(error.keys)}`: " if error.keys else ""
        raise WideepError(f"{path}{_line_of(error.keys, text)}: {place}{error.problem}") from None
    return found


def _convert(value: Any, shape: inspect.Type, keys: list[str], folder: Path) -> Any:
    if not isinstance(shape, inspect.StructType | inspect.DictType):
        return value
    if not isinstance(value, dict):
        raise _BadKey(keys, f"this is a section: write [{'.'.join(keys)}] above its settings")
    if isinstance(shape, inspect.DictType):
        return {name: _convert(one, shape.value_type, [*keys, name], folder) for name, one in value.items()}

    def to_path(_: type, text: object) -> Path:
        if not isinstance(text, str) or not text or min(text) < " ":
            raise TypeError("Expected a path in quotes; in 'single' ones, if it has a backslash")
        return folder / (Path.home() / text[2:] if text.startswith("~/") else text)

    types = {field.name: field.type for field in msgspec.structs.fields(shape.cls)}
    shapes = {field.name: field.type for field in shape.fields}
    settings = {}
    for key, one in value.items():
        name, place = key.lower().replace("-", "_"), [*keys, key]
        if name not in types:
            raise _BadKey(place, _advice(name, list(types)))
        if name in settings:
            raise _BadKey(place, "it is set twice")
        if isinstance(shapes[name], inspect.StructType | inspect.DictType):
            settings[name] = _convert(one, shapes[name], place, folder)
            continue
        choices = _choices(shapes[name])
        if choices and (one := str(one).lower()) not in choices:
            raise _BadKey(place, f"choose one of {', '.join(choices)}")
        try:
            settings[name] = msgspec.convert(one, types[name], strict=False, dec_hook=to_path)
        except msgspec.ValidationError as error:
            raise _BadKey(place, str(error).replace(" | null", "")) from None
    try:
        return shape.cls(**settings)
    except WideepError as error:
        raise _BadKey(keys, str(error)) from None


def _choices(shape: inspect.Type) -> list[str]:
    if isinstance(shape, inspect.UnionType):
        return [choice for member in shape.types for choice in _choices(member)]
    return [str(choice) for choice in shape.values] if isinstance(shape, inspect.LiteralType) else []


def _advice(key: str, known: list[str]) -> str:
    if f"{key}_file" in known:
        return f"it does not belong in this file: put it in a file of its own, and name that in `{key}_file`"
    if near := difflib.get_close_matches(key, known, 1):
        return f"no such key; did you mean `{near[0]}`?"
    return f"no such key; the keys here are {', '.join(known)}"


def _line_of(keys: list[str], text: str) -> str:
    """TOML parsers keep no places, so this looks for each key in turn, outside comments."""
    at = 0
    for key in keys:
        found = re.compile(rf"^[^#\n]*?(?<![\w-]){re.escape(key)}[\"']?[ \t]*[=.\]]", re.M).search(text, at)
        if not found:
            return ""
        at = found.start()
    line = text.count("\n", 0, at) + 1
    return f", line {line}" if keys else ""
