"""CSV for spreadsheets and scripts, and ECSV, which also describes its columns."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from wvsdb.cells import FORMULA_STARTS, spreadsheet_text
from wvsdb.formats.export import text
from wvsdb.formats.export.table import Array, OutputTable

_FORMULA = f"^([{re.escape(''.join(FORMULA_STARTS))}])"


def write_csv(table: OutputTable, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(csv_blocks(table))


def csv_blocks(table: OutputTable) -> Iterator[bytes | memoryview]:
    """UTF-8. Null is an empty cell; empty text is two quotes."""
    names = [spreadsheet_text(column.name) for column in table.columns]
    header = [name if name.isidentifier() else _quoted(pa.array([name]))[0].as_py() for name in names]
    yield f"{','.join(header)}\n".encode()
    for batch in table.batches:
        cells = [
            _quoted(pc.replace_substring_regex(values, _FORMULA, r"'\1"))
            if pa.types.is_string(values.type)
            else text.number_text(values)
            for values in batch.columns
        ]
        # Readers skip a blank line, which a lone null would be.
        yield text.lines(cells, ",", null='""' if len(cells) == 1 else "")


def write_ecsv(table: OutputTable, path: Path) -> None:
    names = _quoted(pa.array([text.escaped(column.name, to_ascii=False) for column in table.columns]))
    header = "".join(f"# {line}\n" for line in ("%ECSV 1.0", "---", *yaml_header(table)))
    with path.open("wb") as file:
        file.write(f"{header}{' '.join(names.to_pylist())}\n".encode())
        for batch in table.batches:
            file.write(text.lines([_ecsv_cells(values) for values in batch.columns], " ", null='""'))


def yaml_header(table: OutputTable) -> list[str]:
    """The lines of ECSV's header. Their values are JSON, which is YAML."""
    lines = ["datatype:"]
    for column in table.columns:
        entry = {
            "name": text.escaped(column.name, to_ascii=False),
            "datatype": column.kind,
            "unit": column.unit,
            "description": text.escaped(column.description, to_ascii=False),
            "meta": column.ucd and {"ucd": column.ucd},
        }
        lines.append(
            f"- {json.dumps({key: value for key, value in entry.items() if value}, ensure_ascii=False)}"
        )
    if remarks := [text.escaped(remark, to_ascii=False) for remark in table.remarks]:
        lines.append(f"meta: {json.dumps({'comments': remarks}, ensure_ascii=False)}")
    return lines


def _quoted(strings: Array) -> Array:
    return text.join('"', pc.replace_substring(strings, '"', '""'), '"')


def _ecsv_cells(values: Array) -> Array:
    if pa.types.is_boolean(values.type):
        return pc.if_else(values, "True", "False")
    if pa.types.is_string(values.type):
        return _quoted(text.escaped_column(values, to_ascii=False))
    return text.number_text(values)
