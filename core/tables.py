"""Reads CSV as people save it, and writes CSV whose text stays text in a spreadsheet."""

import csv
import gzip
import io
import re
import sys
import unicodedata
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from wideep.core.arrays import Bools, Doubles, Indices, Labels
from wideep.core.atomic import write_atomically
from wideep.core.errors import WideepError
from wideep.core.numerals import read_numerals

MAX_BYTES = 1 << 30  # after unpacking
MAX_COLUMNS = 16_384
MAX_CELLS = 250_000_000
MAX_TEXT = 128  # characters in a name or label
MAX_TITLE_LINES = 50
SEPARATORS = ",;\t|"

_UNIT = re.compile(r"(?<=.)_(m|cm|mm|ft|s|ms|us|ns|dbm|db|deg|utc)$")
_FORMULA = r"[=+\-@\t\r]"


def column_key(name: str) -> str:
    """A header without its letter case, punctuation and unit: "Device ID" is device_id, "X (m)" is x."""
    return _UNIT.sub("", _words(name))


def column_unit(name: str) -> str:
    unit = _UNIT.search(_words(name))
    return unit[1] if unit else ""


def _words(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", name.casefold()))


@dataclass(frozen=True)
class Table:
    """The rows under a file's header, as text. Empty rows are gone."""

    name: str
    cells: pl.DataFrame
    lines: Indices  # of each row, in the file
    separator: str

    @property
    def columns(self) -> list[str]:
        return self.cells.columns

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, *keys: str) -> str | None:
        """The column that has the first of these keys that any has."""
        for key in keys:
            found = [name for name in self.columns if key[0] in name.casefold() and column_key(name) == key]
            if len(found) > 1:
                raise WideepError(
                    f"{self.name}: columns {found[0]!r} and {found[1]!r} mean the same: keep one"
                )
            if found:
                return found[0]
        return None

    def where(self, row: int) -> str:
        return f"{self.name}, line {self.lines[row]}"

    def refuse(self, column: str, faulty: Bools, fault: str) -> None:
        """Raises, for the first of the faulty rows if there is one."""
        if faulty.any():
            row = int(faulty.argmax())
            found = self.cells[row, column]
            shown = "empty" if found is None else repr(found[:40])
            raise WideepError(f"{self.where(row)}: {column} is {shown}, {fault}")

    def distinct(self, column: str) -> tuple[Labels, Indices]:
        """A column's texts, trimmed, in order of first use; and which of them each row has."""
        written = self.cells[column].fill_null("")
        texts = written.unique(maintain_order=True)
        number = written.cast(pl.Enum(texts)).to_physical().to_numpy().astype(np.intp)
        texts = texts.str.strip_chars().str.replace(f"^'({_FORMULA})", "$1")
        too_long, control = texts.str.len_chars() > MAX_TEXT, texts.str.contains(r"\p{Cc}")
        self.refuse(column, too_long.to_numpy()[number], f"which is over {MAX_TEXT} characters long")
        self.refuse(column, control.to_numpy()[number], "which holds a control character")
        return np.array([unicodedata.normalize("NFC", text) for text in texts], np.str_), number

    def text(self, column: str) -> Labels:
        texts, number = self.distinct(column)
        return texts[number]

    def numbers(self, column: str) -> Doubles:
        """NaN where the cell is empty."""
        numbers = self.as_numbers([column], pl.Float64)[column]
        unread = numbers.is_null() & self.cells[column].is_not_null()
        self.refuse(column, unread.to_numpy(), "which is not clearly a number: write it as in 1234.5")
        return numbers.to_numpy(writable=True)

    def as_numbers(self, columns: Sequence[str], dtype: type[pl.DataType]) -> pl.DataFrame:
        """Null where a cell is empty, and where it holds no number."""
        texts = pl.DataFrame([self.cells[name] for name in columns])
        numbers = texts.cast(dtype, strict=False)
        odd = [one for one in texts if numbers[one.name].null_count() > one.null_count()]
        if not odd:
            return numbers
        spellings = pl.concat([one.unique() for one in odd]).unique().drop_nulls()
        values = read_numerals(spellings, comma_is_usual=self.separator == ";").cast(dtype)
        read = {one.name: one.replace_strict(spellings, values, default=None) for one in odd}
        return pl.DataFrame([read.get(one.name, one) for one in numbers])


def read_content(path: str | Path) -> bytes:
    """A text file's bytes: unpacked, without a byte-order mark, and known to be UTF-8."""
    try:
        with gzip.open(path) if str(path).lower().endswith(".gz") else Path(path).open("rb") as file:
            content = b"".join(_blocks(file, path)).removeprefix(b"\xef\xbb\xbf")
        content.decode()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise WideepError(f"{path} is not a whole gzip file ({error}): copy it again") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise WideepError(f'{path}, line {line}: this is not UTF-8 text: save it as "CSV UTF-8"') from None
    return content if b"\n" in content else content.replace(b"\r", b"\n")


def _blocks(file: io.BufferedIOBase, path: str | Path) -> Iterator[bytes]:
    size, unpacked = Path(path).stat().st_size, 0
    while max(size, unpacked) <= MAX_BYTES:
        if not (block := file.read(1 << 20)):
            return
        unpacked += len(block)
        yield block
    raise WideepError(f"{path} holds over {MAX_BYTES >> 20:,} MiB of text: split it")


def read_table(path: str | Path, expect: Collection[str] = ()) -> Table:
    """`expect` has keys of columns that the header may hold, which tell it from a title above it."""
    return parse_table(read_content(path), str(path), expect)


def parse_table(content: bytes, name: str, expect: Collection[str] = ()) -> Table:
    top = list(islice(io.BytesIO(content[: 4 << 20]), MAX_TITLE_LINES + 1))
    index, separator, header = _find_header(top, name, expect)
    names = _column_names(header, name)
    if (content.count(b"\n") - index) * len(names) > MAX_CELLS:
        raise WideepError(f"{name} has over {MAX_CELLS:,} cells: split it")
    # One column more than the header has catches the rows that are too long.
    numbered = separator.join(map(str, range(len(names) + 1))).encode()
    body = memoryview(content)[sum(map(len, top[: index + 1])) :]
    try:
        cells = pl.read_csv(
            b"\n".join([numbered, body]), separator=separator, infer_schema=False, truncate_ragged_lines=True
        )
    except pl.exceptions.PolarsError:
        line = next(
            (n for n, text in enumerate(io.BytesIO(content), 1) if b'"' in text and _misquoted(text)), 0
        )
        place = f"{name}, line {line}" if line else name
        raise WideepError(f"{place}: a quotation mark is out of place: double it, or take it out") from None
    lines = np.arange(len(cells)) + index + 2
    beyond = _filled(cells.drop_in_place(cells.columns[-1]))
    if beyond.any():
        raise WideepError(
            f"{name}, line {lines[beyond.argmax()]}: more cells than the header's {len(names)}: "
            f"put quotes round a value that holds {separator!r}"
        )
    cells.columns = names
    wanted = _holds_data(cells, header)
    if not wanted.all() and not any(column_key(one) in expect for one in names):
        # With no column that says what a row is, a row of empty cells is a row; an empty line is not.
        texts = content.split(b"\n")
        for row in np.flatnonzero(~wanted):
            wanted[row] = texts[lines[row] - 1].strip(b" \r") == separator.encode() * (len(names) - 1) != b""
    return Table(name, cells if wanted.all() else cells.filter(wanted), lines[wanted], separator)


def _find_header(top: list[bytes], name: str, expect: Collection[str]) -> tuple[int, str, list[str]]:
    """Of the lines that are about as wide as the widest, the one with the most known keys, then words."""
    best: tuple[int, str, list[str]] = 0, ",", []
    best_rank = 0, 0
    for separator in SEPARATORS:
        if separator != "," and not any(separator.encode() in line for line in top):
            continue
        rows = [_split(line, separator, name) for line in top]
        filled = [len(row) - row.count("") for row in rows]
        for index, row in enumerate(rows):
            if 2 * filled[index] > max(filled):
                words = [cell for cell in set(row) if re.search(r"[^\W\d_]|:", cell)]
                rank = sum(column_key(word) in expect for word in words), len(words)
                if rank > best_rank:
                    best, best_rank = (index, separator, row), rank
    if not best[2]:
        raise WideepError(f"{name} has no header: its first row must name the columns")
    return best


def _split(line: bytes, separator: str, name: str) -> list[str]:
    if line.count(separator.encode()) >= MAX_COLUMNS:
        raise WideepError(f"{name} has over {MAX_COLUMNS:,} columns")
    try:
        return next(
            csv.reader([line.decode(errors="ignore")], delimiter=separator, skipinitialspace=True), []
        )
    except csv.Error:
        return []


def _column_names(header: list[str], name: str) -> list[str]:
    names = [
        re.sub(f"^'({_FORMULA})", r"\1", cell.strip()) or f"column {j}" for j, cell in enumerate(header, 1)
    ]
    seen: set[str] = set()
    for one in names:
        if len(one) > MAX_TEXT or not one.replace("\xa0", " ").isprintable():
            raise WideepError(f'{name}: {one[:40]!r} is not a column\'s name: save the file as "CSV UTF-8"')
        if one in seen:
            raise WideepError(f"{name}: two columns are named {one!r}: keep one")
        seen.add(one)
    return names


def _misquoted(line: bytes) -> bool:
    return b'"' in re.sub(rb'(?<![^,;\t|])"(?:[^"]|"")*"(?![^,;\t|\r\n])', b"", line)


def _filled(column: pl.Series) -> Bools:
    return (column.str.strip_chars().fill_null("") != "").to_numpy(writable=True)


def _holds_data(cells: pl.DataFrame, header: list[str]) -> Bools:
    """False for an empty row, and for the header again, where files were joined end to end."""
    first, *others = cells.get_columns()
    filled = _filled(first)
    if others and not filled.all():
        filled |= (
            pl.select(pl.any_horizontal(one.fill_null("") != "" for one in others)).to_series().to_numpy()
        )
    repeats = first.str.strip_chars_start("\ufeff").eq_missing(header[0])
    if others:
        repeats &= others[0].eq_missing(header[1])
    return filled & ~repeats.to_numpy()


def csv_bytes(columns: Mapping[str, ArrayLike | pl.Series]) -> bytes:
    """NaN and "" are written as empty cells. Text that a spreadsheet would run gets an apostrophe first."""
    frame = pl.DataFrame([_writable(name, values) for name, values in columns.items()])
    written = io.BytesIO()
    frame.write_csv(written, float_scientific=False)
    return written.getvalue()


def _writable(name: str, values: ArrayLike | pl.Series) -> pl.Series:
    column = pl.Series(re.sub(f"^{_FORMULA}", r"'\g<0>", name), values)
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype != pl.String:
        return column
    is_formula = column.str.contains(f"^{_FORMULA}") & ~column.str.contains(r"^[-+]?[\d.,]+$")
    return ("'" + column).zip_with(is_formula, column).replace("", None).alias(column.name)


def write_table(path: str | Path | None, columns: Mapping[str, ArrayLike | pl.Series]) -> None:
    """To standard output if there is no path, and packed if it ends in .gz."""
    content = csv_bytes(columns)
    if path is None:
        sys.stdout.buffer.write(content)
    else:
        write_atomically(path, gzip.compress(content, 6) if str(path).lower().endswith(".gz") else content)
