"""Text tables split by commas, semicolons, tabs, bars or spaces, and ECSV."""

import csv
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from wvsdb.errors import InputError
from wvsdb.formats.table import arrow, roles
from wvsdb.formats.table.arrow import Array
from wvsdb.formats.table.model import Column, Table, columns_named
from wvsdb.formats.table.streams import HEAD_BYTES, damaged, head_lines, line_blocks

_DELIMITERS = "\t;,| "
_MAX_TITLE_LINES = 100
_NUMBER = re.compile(r"[-+]?[\d.,:]*\d\.?([eE][-+]?\d+)?")
_RULE = re.compile(r"[\s,;|+]*[-=]{3}[-=\s,;|+]*")
_UNIT = re.compile(
    r"(?i)|-+|[(\[].*[)\]]|deg(rees?)?|mag|d|days?|h|hours?|min|s|rad|arc(min|sec)|m?jd|[hd]:m:s"
)
_FILLER = ' \t,;|"'

Line = tuple[str, int, int]  # text, offset of its start, offset of the next line


@dataclass(frozen=True, slots=True)
class _Body:
    path: Path
    offset: int
    delimiter: str
    n_cells: int
    header: bytes = b""

    def read(self, columns: list[Column]) -> Iterator[list[Array]]:
        names = [str(index) for index in range(self.n_cells)]
        wanted = [names[column.index] for column in columns]
        # Every column is read as text: guessing types would turn the flag 0000 into 0 and round long ids.
        convert = pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(wanted, pa.binary()), include_columns=wanted
        )
        n_before = 0
        for block in line_blocks(self.path, self.offset, quoted=True):
            if self.header and self.header in block:  # files joined end to end
                block = re.sub(rb"(?m)^(?:\xef\xbb\xbf)?" + re.escape(self.header) + rb"\r?$", b"", block)
            if block.strip():
                arrays = self._parse(
                    _squeezed(block) if self.delimiter == " " else block, names, convert, n_before
                )
                arrays = _without_empty_rows(arrays)
                n_before += len(arrays[0])
                yield arrays

    def _parse(self, block: bytes, names: list[str], convert: Any, n_before: int) -> list[Array]:
        if not block.endswith(b"\n"):
            block += b"\n"
        bad_rows = []

        def on_bad_row(row: Any) -> str:
            if _is_comment(row.text) or not row.text.strip(_FILLER + "\x1a"):
                return "skip"
            bad_rows.append(row)
            return "error"

        def parse(data: bytes, handler: Any) -> list[Array]:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter, newlines_in_values=True, invalid_row_handler=handler
                ),
                convert,
            )
            return [
                column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table
            ]

        try:
            return parse(block, None)
        except pa.ArrowInvalid:
            pass
        try:
            # pyarrow decodes a row before it calls the handler, so the bytes must be valid.
            return parse(block.decode(errors="replace").encode(), on_bad_row)
        except pa.ArrowInvalid:
            if not bad_rows:
                raise
        row = bad_rows[0]
        cure = "Correct it or, if the file is truncated, get it again."
        if self.delimiter == " " and row.actual_columns > self.n_cells:
            cure = "Put quotes around names, positions and dates that hold spaces, or use commas."
        raise InputError(
            f"{self.path}, row {n_before + row.number}: it has {row.actual_columns} cells "
            f"where the table has {self.n_cells}: {row.text[:80]!r}. {cure}"
        )


def open_delimited(path: Path, head: bytes) -> Table:
    """Find the header below any title or comments: it is the line that names the most known columns."""
    lines = _opening_lines(head)
    if not lines:
        raise InputError(f"{path}: it has no table in its first {HEAD_BYTES >> 10} kB.")
    scores = [
        (_header_score(lines, index, delimiter), -index, -_DELIMITERS.index(delimiter), delimiter)
        for index, line in enumerate(lines)
        for delimiter in _delimiters_in(line[0])
    ]
    score, index, _, delimiter = max(scores)
    if not score[1]:
        return _open_without_known_names(path, lines)
    return _table_below(path, lines[-index:], delimiter)


def open_ecsv(path: Path, head: bytes) -> Table:
    """astropy reads the description of the columns; the rows are read as any other text table's."""
    from astropy.table.meta import YamlParseError, get_header_from_yaml

    lines = [line for line in head_lines(head) if line[0].strip()]
    n_comments = sum(1 for _ in itertools.takewhile(lambda line: line[0].startswith("#"), lines))
    try:
        description = get_header_from_yaml(line[0][2:] for line in lines[1:n_comments])
        names = [_scalar(column["name"]) for column in description["datatype"]]
        units = [_scalar(column.get("unit", "")) for column in description["datatype"]]
        delimiter = {" ": " ", ",": ","}[description.get("delimiter", " ")]
        offset = lines[n_comments][2]
    except (YamlParseError, LookupError, TypeError, AttributeError) as error:
        raise damaged(path, "the ECSV header cannot be read") from error
    return Table(path, columns_named(names, units), _Body(path, offset, delimiter, len(names)).read)


def _scalar(value: object) -> str:
    """Through YAML's aliases, a small header can hold a list that takes gigabytes to print."""
    if isinstance(value, list | tuple | dict):
        raise TypeError(type(value))
    return str(value)


def _opening_lines(head: bytes) -> list[Line]:
    """The lines that may be the header, and a few rows. Of a run of comments only the last can be."""
    lines: list[Line] = []
    n_numeric = 0
    for line in head_lines(head):
        if not line[0].strip(_FILLER + "#"):
            continue
        if lines and _is_comment(line[0]) and _is_comment(lines[-1][0]) and len(lines) > _MAX_TITLE_LINES / 2:
            lines.pop()
        lines.append(line)
        mostly_digits = 3 * len(re.findall(r"\d", line[0][:200])) > len(line[0][:200].replace(" ", ""))
        n_numeric = n_numeric + 1 if mostly_digits and not _is_comment(line[0]) else 0
        if n_numeric > 5 or len(lines) > _MAX_TITLE_LINES:
            break
    return lines


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", "%", "//"))


def _delimiters_in(line: str) -> str:
    return "".join(mark for mark in _DELIMITERS if mark in line.strip().replace("\t", "\t ")) or ","


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        line = " ".join(line.split())
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:
        return [line]


def _names(line: str, delimiter: str) -> list[str]:
    return _cells(line.lstrip(" #%") or line, delimiter)


def _rows_below(lines: list[Line], index: int = 0) -> list[Line]:
    return [line for line in lines[index + 1 :] if not _is_comment(line[0]) and not _RULE.fullmatch(line[0])]


def _header_score(lines: list[Line], index: int, delimiter: str) -> tuple[bool, int, bool]:
    """Higher for a line with more known names, whose cells match the next row's."""
    names = _names(lines[index][0], delimiter)
    if any(_NUMBER.fullmatch(name) for name in names[:3]):
        return False, 0, False
    n_known = len({roles.key_and_unit(name[:100])[0] for name in names} & roles.KNOWN)
    if not n_known:
        return False, 0, False
    fits = True
    for row, _, _ in _rows_below(lines, index)[:1]:
        cells = _cells(row, delimiter)
        continues_below = row.count('"') % 2 == 1
        fits = len(_trimmed(cells, 1)) <= len(names) and (
            len(cells) >= len(_trimmed(names, 1)) or continues_below
        )
    is_prose = delimiter == " " and any(_NUMBER.fullmatch(name) for name in names)
    return fits and n_known > 1 and not is_prose, n_known, fits and not _is_comment(lines[index][0])


def _trimmed(cells: list[str], keep: int) -> list[str]:
    """Without the empty cells that a delimiter at the end of a line leaves, down to `keep` cells."""
    n_cells = len(cells)
    while n_cells > keep and not cells[n_cells - 1]:
        n_cells -= 1
    return cells[:n_cells]


def _table_below(path: Path, lines: list[Line], delimiter: str) -> Table:
    header, _, offset = lines[0]
    names = _trimmed(_names(header, delimiter), 1)
    units: list[str] = []
    rows = _rows_below(lines)
    # VizieR, among others, puts units and a rule between the names and the rows.
    for position, (line, _, end) in enumerate(lines[1:3], 1):
        cells = _cells(line, delimiter)
        above_rule = position == 1 and len(lines) > 2 and bool(_RULE.fullmatch(lines[2][0]))
        above_rule = above_rule and not any(_NUMBER.fullmatch(cell) for cell in cells)
        if _RULE.fullmatch(line):
            offset = end
        elif position == 1 and (above_rule or all(_UNIT.fullmatch(cell) for cell in cells)):
            units, offset, rows = cells if len(cells) >= len(names) else [], end, rows[1:]
        else:
            break
    first_row = _cells(rows[0][0], delimiter) if rows else names
    n_cells = len(first_row) if len(_trimmed(first_row, len(names))) == len(names) else len(names)
    return Table(
        path, columns_named(names, units), _Body(path, offset, delimiter, n_cells, header.encode()).read
    )


def _open_without_known_names(path: Path, lines: list[Line]) -> Table:
    rows = [line for line in lines if not _is_comment(line[0])] or lines
    last = rows[-1][0]
    marks = _delimiters_in(last)
    # In "1,5 2,5" the commas are decimal; in "1.5, 2.5" they separate.
    delimiter = (
        " "
        if marks == ", " and re.fullmatch(r"[-+\d]+(,\d+)?( +[-+\d]+(,\d+)?)+", last.strip())
        else marks[0]
    )
    n_cells = len(_cells(last, delimiter))
    first = next(index for index, row in enumerate(rows) if len(_cells(row[0], delimiter)) == n_cells)
    if not any(
        _NUMBER.fullmatch(word) for cell in _cells(rows[first][0], delimiter) for word in cell.split()
    ):
        return _table_below(path, rows[first:], delimiter)
    columns = columns_named([f"col{number + 1}" for number in range(n_cells)])
    return Table(path, columns, _Body(path, rows[0][1], delimiter, n_cells).read, has_header=False)


def _squeezed(block: bytes) -> bytes:
    """Columns aligned with spaces or tabs, as cells with one space between them."""
    data = np.frombuffer(b"\n" + block.replace(b"\t", b" ") + b"\n", np.uint8)
    data = data[1:][(data[1:] != ord(" ")) | (data[:-1] > ord(" "))]
    return bytes(data[:-1][(data[:-1] != ord(" ")) | (data[1:] > ord(" "))])


def _without_empty_rows(arrays: list[Array]) -> list[Array]:
    """A spreadsheet saves an empty row as a line of delimiters."""
    has_text = np.zeros(len(arrays[0]), bool)
    for array in arrays:
        if has_text.all():
            return arrays
        has_text |= np.diff(arrow.text_offsets(array)) > 0
    rows = arrow.from_numpy(np.flatnonzero(has_text))
    return [pc.take(array, rows) for array in arrays]
