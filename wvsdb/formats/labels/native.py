"""Catalogues in their authors' own layouts, which have no header, as tables with VizieR's column names."""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from wvsdb.errors import InputError
from wvsdb.formats.table import Column, Table, arrow, open_table
from wvsdb.formats.table.model import columns_named
from wvsdb.formats.table.opening import read_head
from wvsdb.formats.table.streams import head_lines, line_blocks

_MAX_TITLE_LINES = 20
_PACKED = re.compile(r"(\d\d)(\d\d)([\d. ]*)([-+]\d\d)(\d\d)([\d. ]*)")
_PERIOD = re.compile(r"\s*([<>(]?)\s*([\d.]*)(.*)")


@dataclass(frozen=True, slots=True)
class _Layout:
    title: str
    row: re.Pattern[str]
    names: tuple[str, ...]
    cells: Callable[[re.Match[str]], tuple[str, ...]] = lambda row: row.groups("")


def _gcvs_cells(row: re.Match[str]) -> tuple[str, ...]:
    name, position, kind, period = row.groups()
    ra = dec = ""
    if packed := _PACKED.match(position):
        ra, dec = (":".join(part.strip(". ") or "0" for part in packed.groups()[k : k + 3]) for k in (0, 3))
    elif position.strip():
        ra = position  # to be refused as no angle
    flagged = _PERIOD.match(period.replace("|", " "))
    return name, ra, dec, kind, *(flagged.groups() if flagged else ())


def _asas_cells(row: re.Match[str]) -> tuple[str, ...]:
    name, period, kind = row.groups()
    return name, f"{name[:2]}:{name[2:4]}:{name[4:6]}", f"{name[6:9]}:{name[9:]}", period, kind


_LAYOUTS = (
    # The authors' edition and CDS's differ by a byte after the type; bytes 111-131 hold the period of both.
    _Layout(
        "GCVS",
        re.compile(r"\d{6}.[| ](.{10}).[| ]([-+\d. ]{19}).[| ](.{10})[| ].{58}(.{21})"),
        ("GCVS", "RAJ2000", "DEJ2000", "VarType", "l_Period", "Period", "u_Period"),
        _gcvs_cells,
    ),
    _Layout(
        "VSX",
        re.compile(
            r"([ \d]{7}\d)[| ](.{30})[| ]([0-3])[| ]([ \d]{3}\.\d{5})[| ]([-+ \d]{3}\.\d{5})[| ](.{30})[| ]"
            r".{63}(.)[| ](.{19})[| ](.)"
        ),
        ("OID", "Name", "V", "RAdeg", "DEdeg", "Type", "l_Period", "Period", "u_Period"),
    ),
    _Layout(
        "ASAS",
        re.compile(r"\s*(\d{6}[-+]\d{4}\.\d)\s+([\d.]+)\s+[-\d.]+\s+[-\d.]+\s+[-\d.]+\s+([A-Za-z]\S*)"),
        ("ASAS", "RAJ2000", "DEJ2000", "Per", "Class"),
        _asas_cells,
    ),
    _Layout(
        "Catalina",
        re.compile(r"\s*(3\d{12})\s+([\d.]+)\s+(-[\d.]+)\s+([\d.]+)\s+[\d.]+\s+\d+\s+[\d.]+\s+(\d+)(?: |$)"),
        ("Catalina number", "RAJ2000", "DEJ2000", "Per", "Class"),
    ),
)
_PADDED_WIDTH = 180  # editors and CDS drop the spaces that end a line


def open_label_table(path: Path) -> Table:
    """A catalogue in its native layout, or any other table."""
    first_row = None
    for line, offset, _ in itertools.islice(head_lines(read_head(path)), _MAX_TITLE_LINES):
        if first_row is None and re.match(r"\s*\d", line):  # so that a damaged row does not pass for a title
            first_row = offset
        for layout in _LAYOUTS:
            if layout.row.match(line.ljust(_PADDED_WIDTH)):
                return _native_table(path, offset if first_row is None else first_row, layout)
    return open_table(path)


def _native_table(path: Path, offset: int, layout: _Layout) -> Table:
    def read(columns: list[Column]) -> Iterator[list[arrow.Array]]:
        number = 0
        for block in line_blocks(path, offset):
            lines = [line.decode(errors="replace").lstrip("\ufeff") for line in block.splitlines()]
            lines = [line for line in lines if line.strip(" -\x1a") and not line.startswith("#")]
            # A last line with no line end, shorter than all the others, may have lost digits.
            is_cut = (
                not block.endswith((b"\n", b"\r"))
                and len(lines) > 1
                and len(lines[-1]) < min(map(len, lines[:-1]))
            )
            rows = []
            for line in lines:
                number += 1
                row = layout.row.match(line.ljust(_PADDED_WIDTH))
                if row is None or (is_cut and line is lines[-1] and len(line) <= row.end()):
                    raise InputError(
                        f"{path}, row {number}: {line[:60]!r} is not a whole row of the {layout.title} catalogue. "
                        "If the file is truncated, download it again."
                    )
                rows.append(layout.cells(row))
            yield [arrow.from_texts([cells[column.index] for cells in rows]) for column in columns]

    return Table(path, columns_named(layout.names), read)
