"""A file's bytes, gzipped or not."""

import contextlib
import gzip
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, cast

import pyarrow as pa

from wvsdb.errors import InputError

HEAD_BYTES = 1 << 18  # a text table's header must end within this
BLOCK_BYTES = 1 << 23  # also the longest line
MAX_EXPANSION = 200  # tables shrink 5 to 50 times when compressed
_ANY_EXPANSION_BYTES = 32_000_000

_GZIP = b"\x1f\x8b"
_LINE = re.compile(rb"([^\r\n]*)(?:\r*\n|\r|\Z)")


@contextlib.contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """Turn what the system and the libraries raise about a file into an `InputError`."""
    try:
        yield
    except MemoryError:
        raise InputError(f"{path}: reading it needs more memory than there is. Split it.") from None
    except (OSError, EOFError, UnicodeError, zlib.error, pa.ArrowException) as error:
        if isinstance(error, OSError) and error.strerror and error.errno:
            raise InputError(f"{path}: it cannot be read: {error.strerror}.") from error
        raise damaged(path, error) from error


def damaged(path: Path, cause: object) -> InputError:
    detail = " ".join(str(cause).split())[:200]
    return InputError(f"{path}: it is truncated or damaged ({detail}). Download or export it again.")


def refuse_expansion(path: Path, stored_bytes: int, expanded_bytes: int) -> None:
    if expanded_bytes > _ANY_EXPANSION_BYTES + MAX_EXPANSION * stored_bytes:
        raise InputError(
            f"{path}: it expands to over {MAX_EXPANSION} times its size, the limit. "
            "If it is a real table, save it as plain CSV."
        )


class _Unpacking(gzip.GzipFile):
    def __init__(self, path: Path, packed: BinaryIO) -> None:
        super().__init__(fileobj=packed)
        self._path, self._packed = path, packed

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        refuse_expansion(self._path, self._packed.tell(), self.tell())
        return data


@contextlib.contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    with path.open("rb") as stream:
        yield cast(BinaryIO, _Unpacking(path, stream)) if stream.peek(2).startswith(_GZIP) else stream


@contextlib.contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """A path with the uncompressed bytes, for formats that are not read from front to back."""
    with open_bytes(path) as stream:
        if not isinstance(stream, _Unpacking):
            yield path
            return
        with tempfile.NamedTemporaryFile(prefix="wvsdb-") as plain:
            shutil.copyfileobj(stream, plain)
            plain.flush()
            yield Path(plain.name)


def head_lines(head: bytes) -> Iterator[tuple[str, int, int]]:
    """Each whole line at the start of a file, with the offsets of its start and of the next line's."""
    for line in _LINE.finditer(head):
        if line.end() > line.start() and line.end() < HEAD_BYTES:
            yield line[1].decode(errors="replace").lstrip("\ufeff"), line.start(), line.end()


def line_blocks(path: Path, offset: int, *, quoted: bool = False, head: bytes = b"") -> Iterator[bytes]:
    """The file from `offset` on, in blocks of whole lines. If `quoted`, a cell may span lines."""
    if offset < len(head) < min(HEAD_BYTES, BLOCK_BYTES):  # it is the whole file
        yield head[offset:]
        return
    with open_bytes(path) as stream:
        stream.seek(offset)
        block = stream.read(BLOCK_BYTES)
        while more := stream.read(BLOCK_BYTES):
            end = _last_line_end(block, quoted)
            if end == 0:
                raise InputError(f"{path}: a line is longer than {BLOCK_BYTES >> 20} MB, so it is no table.")
            yield block[:end]
            block = block[end:] + more
        if block:
            yield block


def _last_line_end(block: bytes, quoted: bool) -> int:
    newline = b"\n" if b"\n" in block else b"\r"
    last = end = block.rfind(newline) + 1
    if quoted and b'"' in block:
        n_quotes = block.count(b'"', 0, end)
        while n_quotes % 2 and end > 0:
            previous = block.rfind(newline, 0, end - 1) + 1
            n_quotes -= block.count(b'"', previous, end)
            end = previous
    # A quote that stays open for long is a mark for arcseconds, not the start of a cell.
    return end if end and last - end < HEAD_BYTES else last
