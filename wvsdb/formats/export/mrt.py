"""Fixed-width ASCII: the journals' machine-readable table, and CDS's data file with its ReadMe."""

import re
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from wvsdb.formats.export import text
from wvsdb.formats.export.table import Array, Column, OutputTable, spooled
from wvsdb.formats.table import Table, model

_LINE_CHARACTERS = 80
_SIGNIFICANT_DIGITS = 17
_NARROWEST_DOUBLE = 12  # STILTS reads a narrower column in single precision
_LONGEST_LINE = 100_000
_COLUMN_LINE = re.compile(rb" *(?:(?P<first>\d+)- *)?(?P<last>\d+) [AEFI][\d.]+ +\S+ +(?P<label>\w+) ")
_THIN_RULE, _THICK_RULE = "-" * _LINE_CHARACTERS, "=" * _LINE_CHARACTERS


@dataclass
class _Layout:
    """A column's width, found in a first pass. Floats line up on their points unless some need an exponent."""

    column: Column
    longest: int = 1
    whole_digits: int = 1
    decimals: int = 1
    has_exponents: bool = False
    has_nulls: bool = False
    has_escapes: bool = False

    @property
    def is_fixed_point(self) -> bool:
        return self.column.kind.startswith("float") and not self.has_exponents

    @property
    def width(self) -> int:
        needed = self.whole_digits + 1 + self.decimals if self.is_fixed_point else self.longest
        return max(needed, _NARROWEST_DOUBLE) if self.column.kind == "float64" else needed

    @property
    def fortran_format(self) -> str:
        if self.column.kind.startswith("float"):
            decimals = self.decimals if self.is_fixed_point else min(self.decimals, _SIGNIFICANT_DIGITS - 1)
            return f"{'F' if self.is_fixed_point else 'E'}{self.width}.{decimals}"
        return f"{'A' if self.column.kind == 'string' else 'I'}{self.width}"

    def include(self, values: Array) -> None:
        cells = _cells(values)
        self.longest = max(self.longest, text.longest(cells))
        self.has_nulls |= cells.null_count > 0
        if self.column.kind == "string":
            self.has_escapes |= cells is not values
            self.has_nulls |= pc.min(pc.binary_length(cells)).as_py() == 0
        elif self.column.kind.startswith("float"):
            points = pc.find_substring(cells, ".")
            self.has_exponents |= bool((text.characters(cells) > ord("9")).any())
            self.whole_digits = max(self.whole_digits, pc.max(points).as_py() or 0)
            after_points = pc.max(pc.subtract(pc.binary_length(cells), points)).as_py() or 0
            self.decimals = max(self.decimals, min(after_points, self.longest) - 1)

    def encode(self, values: Array) -> Array:
        cells = _cells(values)
        if self.is_fixed_point:
            indents = pc.subtract(self.width - self.decimals - 1, pc.find_substring(cells, "."))
            cells = text.join(pc.binary_repeat(" ", indents), cells)
        pad = pc.ascii_rpad if self.is_fixed_point or self.column.kind == "string" else pc.ascii_lpad
        return pad(cells.fill_null(""), self.width)


@dataclass(frozen=True, slots=True)
class MachineReadableTable:
    """A file that `write_mrt` wrote."""

    table: OutputTable
    path: Path
    layouts: Sequence[_Layout]
    n_rows: int
    header_bytes: int


def write_mrt(table: OutputTable, path: Path) -> MachineReadableTable:
    with spooled(table, path.parent) as table, path.open("wb") as file:
        layouts = [_Layout(column) for column in table.columns]
        for batch in table.batches:
            for layout, values in zip(layouts, batch.columns, strict=True):
                layout.include(values)
        header = [
            *_paragraph(table.title, "Title: "),
            "Authors:",
            *_paragraph(" ".join([f"{table.name}.", *table.notes]), "Table: "),
            _THICK_RULE,
            *_byte_by_byte(table, layouts, f"{table.name}.mrt"),
        ]
        header_bytes = file.write(_ascii(header))
        for batch in table.batches:
            cells = [layout.encode(values) for layout, values in zip(layouts, batch.columns, strict=True)]
            file.write(text.lines(cells, " "))
    return MachineReadableTable(table, path, layouts, table.n_rows, header_bytes)


def write_cds(written: Sequence[MachineReadableTable], folder: Path, paragraphs: Sequence[str]) -> None:
    """The same tables as CDS takes them: `NAME.dat` without a header, and one `ReadMe` for all."""
    summary = [f"{'ReadMe':<18}{_LINE_CHARACTERS:>5}{'.':>12}  This file"]
    descriptions = []
    for each in written:
        name = f"{each.table.name}.dat"
        with each.path.open("rb") as source, (folder / name).open("wb") as data:
            source.seek(each.header_bytes)
            shutil.copyfileobj(source, data)
        record_length = sum(layout.width + 1 for layout in each.layouts) - 1
        summary.append(
            f"{name:<18}{record_length:>5}{each.n_rows:>12}  {each.table.name.replace('_', ' ').capitalize()}"
        )
        descriptions += ["", *_byte_by_byte(each.table, each.layouts, name)]
    title = _paragraph(written[0].table.title, "")
    readme = [
        *(*title, _THICK_RULE, *title, _THICK_RULE),
        *("ADC_Keywords: Stars, variable", "", "Description:"),
        *(line for paragraph in paragraphs for line in (*_paragraph(paragraph, "    "), "")),
        *("File Summary:", _THIN_RULE, f"{' FileName':<18}{'Lrecl':>5}{'Records':>12}  Explanations"),
        *(_THIN_RULE, *summary, _THIN_RULE),
        *(*descriptions, _THICK_RULE, "(End)"),
    ]
    (folder / "ReadMe").write_bytes(_ascii(readme))


def open_mrt(path: Path) -> Table:
    """Read back a file that `write_mrt` wrote."""
    spans, header_bytes = {}, 0
    with path.open("rb") as file:
        for line in iter(lambda: file.readline(_LONGEST_LINE), b""):
            if found := _COLUMN_LINE.match(line):
                spans[found["label"].decode()] = slice(
                    int(found["first"] or found["last"]) - 1, int(found["last"])
                )
            elif spans and not line.startswith((b" " * 10, b"Note (G1)", _THIN_RULE.encode())):
                break
            header_bytes = file.tell()

    def read(columns: Sequence[model.Column]) -> Iterator[list[Array]]:
        with path.open("rb") as file:
            file.seek(header_bytes)
            while lines := file.readlines(_LONGEST_LINE * 100):
                yield [
                    pa.array([line[spans[column.name]] for line in lines], pa.string()) for column in columns
                ]

    return Table(path, model.columns_named(list(spans)), read)


def _byte_by_byte(table: OutputTable, layouts: Sequence[_Layout], file_name: str) -> list[str]:
    labels = table.plain_names
    label_width = min(max(5, *map(len, labels)), 24)
    lines = [
        f"Byte-by-byte Description of file: {file_name}",
        _THIN_RULE,
        f"   Bytes  Format Units  {'Label':<{label_width}} Explanations",
        _THIN_RULE,
    ]
    first = 1
    for label, layout in zip(labels, layouts, strict=True):
        last = first + layout.width - 1
        span = f"{first:>4}-{last:>4}" if last > first else f"{last:>9}"
        unit = layout.column.unit_as("cds") or "---"
        explanation = f"{'? ' if layout.has_nulls else ''}{layout.column.description or label}"
        lines += _paragraph(
            explanation, f"{span} {layout.fortran_format:<6} {unit:<6} {label:<{label_width}} "
        )
        first = last + 2
    lines.append(_THIN_RULE)
    if any(layout.has_escapes for layout in layouts):
        lines += [*_paragraph(text.ESCAPES_NOTE, "Note (G1): "), _THIN_RULE]
    return lines


def _paragraph(content: str, start: str) -> list[str]:
    """Wrapped lines. A number stays with the word before it: at the start of a line it would read as a column."""
    words = text.escaped(content, to_ascii=True).split()
    glued = "".join(("\0" if word[0].isdigit() else " ") + word for word in words)[1:]
    width = max(_LINE_CHARACTERS - len(start), 20)
    wrapped = textwrap.wrap(glued, width, break_on_hyphens=False) or [""]
    indents = [start, *[" " * len(start)] * (len(wrapped) - 1)]
    return [
        (indent + line.replace("\0", " ")).rstrip() for indent, line in zip(indents, wrapped, strict=True)
    ]


def _ascii(lines: Sequence[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode("ascii")


def _cells(values: Array) -> Array:
    if pa.types.is_string(values.type):
        return text.escaped_column(values, to_ascii=True)
    if pa.types.is_boolean(values.type):
        values = values.cast(pa.int8())
    if not pa.types.is_floating(values.type):
        return text.number_text(values)
    cells = text.number_text(pc.if_else(pc.is_nan(values), None, values))
    # Without a point, Fortran would take a number's last digits for its decimals.
    if pc.all(pc.match_substring(cells, "."), min_count=0).as_py():
        return cells
    return pc.replace_substring_regex(cells, r"^(-?\d+)(e.*)?$", r"\1.0\2")
