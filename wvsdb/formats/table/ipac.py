"""IPAC tables: keyword lines, up to four header lines split by bars, then fixed-width rows."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from wvsdb.errors import InputError
from wvsdb.formats.table import arrow
from wvsdb.formats.table.arrow import Array, Bytes
from wvsdb.formats.table.model import CHUNK_ROWS, Column, Table, columns_named
from wvsdb.formats.table.streams import BLOCK_BYTES, damaged, head_lines, line_blocks

_KEYWORD = re.compile(r"\\(\w+)\s*=(.*)")
_USUAL_NULLS = ("", "null", "nul")
_SPACE, _NEWLINE = ord(" "), ord("\n")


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

    bars = [bar.start() for bar in re.finditer(r"\|", header[0])]
    cells = [[cell.strip() for cell in line.split("|")[1:-1]] for line in header]
    names, _, units, nulls = cells + [[""] * len(cells[0])] * (4 - len(cells))

    def read(columns: list[Column]) -> Iterator[list[Array]]:
        for rows in _row_matrices(path, offset, bars, header):
            yield [_column(rows[:, bars[c.index] + 1 : bars[c.index + 1]], nulls[c.index]) for c in columns]

    return Table(path, columns_named([name.strip("-") for name in names], units), read, keywords)


def _column(cells: Bytes, null: str) -> Array:
    text = arrow.from_fixed_width(cells)
    if null in _USUAL_NULLS:
        return text
    is_null = pc.is_in(pc.ascii_trim_whitespace(text), value_set=arrow.from_texts([null]))
    return arrow.with_nulls(text, arrow.is_true(is_null))


def _row_matrices(path: Path, offset: int, bars: list[int], header: list[str]) -> Iterator[Bytes]:
    n_before = 0
    for block in line_blocks(path, offset):
        uniform = _uniform_rows(block, bars[-1])
        for rows in _padded_rows(path, block, bars, header) if uniform is None else [uniform]:
            under_bars = rows[:, bars[:-1]] != _SPACE
            beyond = rows[:, bars[-1] :] > _SPACE
            if under_bars.any() or beyond.any():
                row = n_before + 1 + np.argmax(under_bars.any(axis=1) | beyond.any(axis=1))
                raise InputError(
                    f"{path}, row {row}: its values do not lie between the bars of the IPAC header. "
                    "Realign it, or download the table again."
                )
            n_before += len(rows)
            yield rows


def _uniform_rows(block: bytes, width: int) -> Bytes | None:
    """The block as a matrix, without a copy, if it is as IRSA writes it: ASCII lines of one length."""
    length = block.find(b"\n") + 1
    if length <= width or len(block) % length or not block.isascii() or b"\\" in block or b"|" in block:
        return None
    rows = np.frombuffer(block, np.uint8).reshape(-1, length)
    last_byte = length - 1 - block.endswith(b"\r\n")
    whole = (rows[:, -1] == _NEWLINE).all() and np.count_nonzero(rows == _NEWLINE) == len(rows)
    return rows if whole and last_byte >= width and (rows.max(axis=1) > _SPACE).all() else None


def _padded_rows(path: Path, block: bytes, bars: list[int], header: list[str]) -> Iterator[Bytes]:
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
    remaining = iter(lines)
    while batch := list(itertools.islice(remaining, min(CHUNK_ROWS, BLOCK_BYTES // width))):
        padded = b"".join(
            line[: width - 1].ljust(width - 1) + (line[width - 1 :][-1:] or b" ") for line in batch
        )
        yield np.frombuffer(padded, np.uint8).reshape(-1, width)
