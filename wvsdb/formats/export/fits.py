"""A FITS binary table. astropy writes the headers; it cannot stream the rows."""

import textwrap
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvsdb.errors import InputError
from wvsdb.formats.export import text
from wvsdb.formats.export.table import Array, Column, OutputTable, spooled

_BLOCK_BYTES = 2880
_MAX_COLUMNS = 999
_COMMENT_CHARACTERS = 72
_FORMS = {"bool": "L", "int16": "I", "int32": "J", "int64": "K", "float32": "E", "float64": "D"}


@dataclass
class _Layout:
    """What the header must say of a column before its first row."""

    column: Column
    width: int = 1
    has_escapes: bool = False
    has_nulls: bool = False
    lowest: int = 0
    highest: int = 0

    def include(self, values: Array) -> None:
        self.has_nulls |= values.null_count > 0
        if self.column.kind == "string":
            printable = text.escaped_column(values, to_ascii=True)
            self.has_escapes |= printable is not values
            self.width = max(self.width, text.longest(printable))
        elif self.column.kind.startswith("int"):
            extremes = pc.min_max(values).as_py()
            self.lowest = min(self.lowest, extremes["min"] or 0)
            self.highest = max(self.highest, extremes["max"] or 0)

    @property
    def dtype(self) -> np.dtype[np.generic]:
        if self.column.kind in ("string", "bool"):
            return np.dtype(f"S{self.width}")
        return np.dtype(self.column.kind).newbyteorder(">")

    @property
    def null_integer(self) -> int | None:
        if not (self.has_nulls and self.column.kind.startswith("int")):
            return None
        limits = np.iinfo(self.column.kind)
        if self.lowest == limits.min and self.highest == limits.max:
            raise InputError(
                f"Column {self.column.name} holds both extremes of its type, which leaves FITS no value for "
                "NULL. Choose another format."
            )
        return int(limits.min if self.lowest > limits.min else limits.max)

    def encode(self, values: Array) -> np.ndarray:
        if self.column.kind == "bool":
            values = pc.if_else(values, "T", "F")
        if pa.types.is_string(values.type):
            printable = text.escaped_column(values, to_ascii=True).fill_null("")
            return text.characters(pc.ascii_rpad(printable, self.width, "\0")).view(self.dtype)
        if self.null_integer is not None:
            values = values.fill_null(self.null_integer)
        return np.asarray(values.to_numpy(zero_copy_only=False))  # a null float becomes NaN, as FITS asks


def write_fits(table: OutputTable, path: Path) -> None:
    if len(table.columns) > _MAX_COLUMNS:
        raise InputError(
            f"FITS holds {_MAX_COLUMNS} columns, not {len(table.columns):,}. Choose another format."
        )
    with spooled(table, path.parent) as table, path.open("wb") as file:
        layouts = [_Layout(column) for column in table.columns]
        for batch in table.batches:
            for layout, values in zip(layouts, batch.columns, strict=True):
                layout.include(values)
        row = np.dtype([(f"f{place}", layout.dtype) for place, layout in enumerate(layouts)])
        file.write(_headers(table, layouts, row.itemsize))
        for batch in table.batches:
            rows = np.empty(len(batch), row)
            for place, (layout, values) in enumerate(zip(layouts, batch.columns, strict=True)):
                rows[f"f{place}"] = layout.encode(values)
            file.write(rows.view(np.uint8).data)
        file.write(bytes(-file.tell() % _BLOCK_BYTES))


def _headers(table: OutputTable, layouts: list[_Layout], row_bytes: int) -> bytes:
    from astropy.io import fits

    primary = fits.Header({"SIMPLE": True, "BITPIX": 8, "NAXIS": 0, "EXTEND": True})
    cards: dict[str, object] = {
        "XTENSION": "BINTABLE",
        **{"BITPIX": 8, "NAXIS": 2, "NAXIS1": row_bytes, "NAXIS2": table.n_rows, "PCOUNT": 0, "GCOUNT": 1},
        **{"TFIELDS": len(layouts), "EXTNAME": table.name.upper(), "LONGSTRN": "OGIP 1.0"},
    }
    for number, (name, layout) in enumerate(zip(table.plain_names, layouts, strict=True), 1):
        column = layout.column
        details = {
            "TTYPE": name,
            "TFORM": _FORMS.get(column.kind, f"{layout.width}A"),
            "TUNIT": column.unit_as("fits"),
            "TNULL": layout.null_integer,
            "TUCD": column.ucd,
            "TCOMM": text.escaped(column.description, to_ascii=True),
        }
        cards |= {f"{keyword}{number}": value for keyword, value in details.items() if value}
    extension = fits.Header(cards)
    escapes = [text.ESCAPES_NOTE] if any(layout.has_escapes for layout in layouts) else []
    for remark in (*table.remarks, *escapes):
        for line in textwrap.wrap(text.escaped(remark, to_ascii=True), _COMMENT_CHARACTERS):
            primary.add_comment(line)
            extension.add_comment(line)
    return str(primary.tostring() + extension.tostring()).encode("ascii")
