"""IPAC tables: keyword lines, up to four header lines split by bars, then fixed-width rows."""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from wvsdb.errors import InputError
from wvsdb.formats.table import arrow
from wvsdb.formats.table.arrow import Array, Bytes
from wvsdb.formats.table.model import CHUNK_ROWS, Column, Table, columns_named
from wvsdb.formats.table.streams import BLOCK_BYTES, damaged, head_lines, line_blocks, refuse_expansion
from wvsdb.science.arrays import Mask

_KEYWORD = re.compile(r"\\(\w+)\s*=(.*)")
_USUAL_NULLS = ("", "null", "nul")
_SPACE, _NEWLINE = ord(" "), ord("\n")


@dataclass(frozen=True, slots=True)
class _Body:
    path: Path
    header: tuple[str, ...]
    offset: int
    head: bytes

    def __call__(self, columns: list[Column]) -> Iterator[list[Array]]:
        return (_cut([(rows, self.header)], columns) for rows in self.matrices())

    def matrices(self) -> Iterator[Bytes]:
        return _row_matrices(self.path, line_blocks(self.path, self.offset, head=self.head), self.header)


def read_joined(tables: Sequence[Table], columns: list[Column]) -> tuple[list[Array], list[int]] | None:
    """Columns of these small tables, and each one's number of rows. None unless all are IPAC tables."""
    bodies = [table.read for table in tables if isinstance(table.read, _Body)]
    if len(bodies) < len(tables):
        return None
    if len({tuple(_parsed_header(body.header)[2]) for body in bodies}) > 1:
        return None
    by_table = [[(rows, body.header) for rows in body.matrices()] for body in bodies]
    if not all(len(own) == 1 for own in by_table):
        return None
    return _cut([own[0] for own in by_table], columns), [len(own[0][0]) for own in by_table]


def _cut(matrices: list[tuple[Bytes, tuple[str, ...]]], columns: list[Column]) -> list[Array]:
    """The columns of several matrices, each with its header, end to end."""
    with_bars = [(rows, _parsed_header(header)[0]) for rows, header in matrices]
    nulls = _parsed_header(matrices[0][1])[2]
    return [
        _column([rows[:, bars[k] + 1 : bars[k + 1]] for rows, bars in with_bars], nulls[k])
        for k in (column.index for column in columns)
    ]


def open_ipac(path: Path, head: bytes) -> Table | None:
    """The table, or None if the file does not begin as an IPAC table does."""
    keywords: dict[str, str] = {}
    header: list[str] = []
    offset = 0
    for line, _, end in head_lines(head):
        if line.startswith("|") and len(header) < 4:
            header.append(line.rstrip())
            offset = end
        elif line.strip() and (header or not line.startswith(("\\", "#"))):
            break
        elif keyword := _KEYWORD.match(line):
            keywords[keyword[1].lower()] = keyword[2].strip(" '\"")
    if not header:
        if keywords:
            raise damaged(path, "an IPAC table's keywords, but no column names")
        return None
    if not all(line.endswith("|") and line.count("|") == header[0].count("|") > 1 for line in header):
        raise damaged(path, "the IPAC header lines do not have the same columns")

    body = _Body(path, tuple(header), offset, head)
    return Table(path, _parsed_header(body.header)[1], body, keywords)


@functools.lru_cache(maxsize=256)
def _parsed_header(header: tuple[str, ...]) -> tuple[list[int], list[Column], list[str]]:
    """The places of the bars, the columns, and what each writes for no value."""
    cells = [[cell.strip() for cell in line.split("|")[1:-1]] for line in header]
    names, _, units, nulls = cells + [[""] * len(cells[0])] * (4 - len(cells))
    bars = [bar.start() for bar in re.finditer(r"\|", header[0])]
    return bars, columns_named([name.strip("-") for name in names], units), nulls


def _column(cells: list[Bytes], null: str) -> Array:
    text = arrow.from_fixed_width(cells)
    if null in _USUAL_NULLS:
        return text
    is_null = pc.is_in(pc.ascii_trim_whitespace(text), value_set=arrow.from_texts([null]))
    return arrow.with_nulls(text, arrow.is_true(is_null))


def _row_matrices(path: Path, blocks: Iterator[bytes], header: tuple[str, ...]) -> Iterator[Bytes]:
    bars, n_before = _parsed_header(header)[0], 0
    for block in blocks:
        uniform = _uniform_rows(block, bars[-1])
        for rows in _padded_rows(path, block, bars, header) if uniform is None else [uniform]:
            if (misaligned := _misaligned(rows, bars)).any():
                row = n_before + 1 + np.argmax(misaligned)
                raise InputError(
                    f"{path}, row {row}: its values do not lie between the bars of the IPAC header. "
                    "Realign it, or download the table again."
                )
            n_before += len(rows)
            yield rows


def _misaligned(rows: Bytes, bars: list[int]) -> Mask:
    under_bars, beyond = rows[:, bars[:-1]] != _SPACE, rows[:, bars[-1] :] > _SPACE
    if not (under_bars.any() or beyond.any()):
        return np.zeros(len(rows), bool)
    misaligned: Mask = under_bars.any(axis=1) | beyond.any(axis=1)
    return misaligned


def _uniform_rows(block: bytes, width: int) -> Bytes | None:
    """The block as a matrix, without a copy, if it is as IRSA writes it: ASCII lines of one length."""
    length = block.find(b"\n") + 1
    if length <= width or len(block) % length or not block.isascii() or b"\\" in block or b"|" in block:
        return None
    rows = np.frombuffer(block, np.uint8).reshape(-1, length)
    last_byte = length - 1 - block.endswith(b"\r\n")
    whole = (rows[:, -1] == _NEWLINE).all() and np.count_nonzero(rows == _NEWLINE) == len(rows)
    return rows if whole and last_byte >= width and (rows.max(axis=1) > _SPACE).all() else None


def _padded_rows(path: Path, block: bytes, bars: list[int], header: Sequence[str]) -> Iterator[Bytes]:
    """The rows of an edited table: trimmed lines, blank lines, or several replies joined."""
    text = block.decode(errors="replace").encode("ascii", errors="replace")
    repeated = {line.encode("ascii", errors="replace") for line in header}
    trimmed = (line.rstrip() for line in text.splitlines())
    lines = [line for line in trimmed if line and not line.startswith(b"\\") and line not in repeated]
    if not block.endswith((b"\n", b"\r")):
        last = text.splitlines()[-1]
        if len(last) < min(map(len, lines[:-1]), default=bars[-2] + 2):
            raise damaged(path, "the last row is incomplete")
    width = bars[-1] + 1
    refuse_expansion(path, len(block), len(lines) * width)
    remaining = iter(lines)
    while batch := list(itertools.islice(remaining, min(CHUNK_ROWS, BLOCK_BYTES // width))):
        padded = b"".join(
            line[: width - 1].ljust(width - 1) + (line[width - 1 :][-1:] or b" ") for line in batch
        )
        yield np.frombuffer(padded, np.uint8).reshape(-1, width)
