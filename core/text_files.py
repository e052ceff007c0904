"""Opens a text file, plain or .gz, within a limit of size."""

import gzip
import io
import zlib
from pathlib import Path

from wideep.core.errors import WideepError

MAX_BYTES = 1 << 30  # after unpacking


def is_packed(path: str | Path) -> bool:
    return str(path).lower().endswith(".gz")


def read_content(path: str | Path) -> bytes:
    """The file's bytes: unpacked, without a byte-order mark, and known to be UTF-8."""
    size, unpacked = Path(path).stat().st_size, io.BytesIO()
    try:
        with gzip.open(path) if is_packed(path) else Path(path).open("rb") as file:
            while size <= MAX_BYTES and unpacked.write(file.read(1 << 18)):
                size = unpacked.tell()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise WideepError(f"{path} is not a whole gzip file ({error}): copy it again") from None
    if size > MAX_BYTES:
        raise WideepError(f"{path} holds over {MAX_BYTES >> 20:,} MiB of text: split it")
    content = unpacked.getvalue().removeprefix(b"\xef\xbb\xbf")
    try:
        if not content.isascii():
            content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise WideepError(f'{path}, line {line}: this is not UTF-8 text: save it as "CSV UTF-8"') from None
    return content if b"\n" in content else content.replace(b"\r", b"\n")
