"""VOTable 1.4, as TABLEDATA."""

from collections.abc import Collection
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import pyarrow as pa
import pyarrow.compute as pc

from wvsdb.formats.export import text
from wvsdb.formats.export.table import Array, Column, OutputTable, spooled

_DATATYPES = {
    "bool": "boolean",
    "int16": "short",
    "int32": "int",
    "int64": "long",
    "float32": "float",
    "float64": "double",
    "string": "char",
}
_END = "</TABLE>\n</RESOURCE>\n</VOTABLE>\n"


def write_votable(table: OutputTable, path: Path) -> None:
    with spooled(table, path.parent) as table, path.open("wb") as file:
        not_ascii = {
            place
            for batch in table.batches
            for place, values in enumerate(batch.columns)
            if pa.types.is_string(values.type) and not text.is_printable_ascii(values)
        }
        file.write(f"{_start(table, not_ascii)}<DATA><TABLEDATA>\n".encode())
        for batch in table.batches:
            file.write(
                text.lines([_cells(each) for each in batch.columns], "</TD><TD>", "<TR><TD>", "</TD></TR>\n")
            )
        file.write(f"</TABLEDATA></DATA>\n{_END}".encode())


def without_data(table: OutputTable) -> str:
    """A document that only describes the table, whose text may be in any script."""
    return _start(table, range(len(table.columns))) + _END


def _start(table: OutputTable, not_ascii: Collection[int]) -> str:
    fields = "".join(_field(column, place in not_ascii) for place, column in enumerate(table.columns))
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<VOTABLE version="1.4" xmlns="http://www.ivoa.net/xml/VOTable/v1.3">\n'
        '<RESOURCE type="results">\n<COOSYS ID="icrs" system="ICRS"/>\n'
        f"<TABLE name={quoteattr(table.name)}>\n{_description(*table.remarks)}\n{fields}"
    )


def _field(column: Column, not_ascii: bool) -> str:
    is_text = column.kind == "string"
    attributes = {
        "name": text.escaped(column.name, to_ascii=False),
        "datatype": "unicodeChar" if is_text and not_ascii else _DATATYPES[column.kind],
        "arraysize": "*" if is_text else "",
        "unit": column.unit_as("vounit"),
        "ucd": column.ucd,
        "ref": "icrs" if column.ucd.startswith("pos.eq.") else "",
    }
    listed = " ".join(f"{key}={quoteattr(value)}" for key, value in attributes.items() if value)
    return f"<FIELD {listed}>{_description(column.description)}</FIELD>\n"


def _description(*paragraphs: str) -> str:
    content = "\n".join(escape(text.escaped(each, to_ascii=False)) for each in paragraphs)
    return content and f"<DESCRIPTION>{content}</DESCRIPTION>"


def _cells(values: Array) -> Array:
    if pa.types.is_boolean(values.type):
        return pc.if_else(values, "T", "F")
    if pa.types.is_string(values.type):
        values = text.escaped_column(values, to_ascii=False)
        content = text.characters(values).tobytes()
        for character in "&<>":
            if character.encode() in content:
                values = pc.replace_substring(values, character, escape(character))
        return values
    cells = text.number_text(values)
    if pa.types.is_floating(values.type) and pc.any(pc.is_inf(values)).as_py():
        cells = pc.replace_substring(pc.replace_substring(cells, "-Infinity", "-Inf"), "Infinity", "+Inf")
    return cells
