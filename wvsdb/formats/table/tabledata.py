"""The rows of a plain VOTable, as archives send them, cut out with array operations instead of an XML parser."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvsdb.formats.table import arrow
from wvsdb.formats.table.arrow import Array

_OPENING, _CLOSING, _ROW_END = b"<TABLEDATA>", b"</TABLEDATA>", b"</TR>"
_BLOCK_BYTES = 16_000_000
_NUMBERS = {"short": "int16", "int": "int32", "long": "int64", "float": "float32", "double": "float64"}


def without_rows(document: bytes) -> bytes | None:
    """The rest of a document, from before its first `TABLEDATA` row and after its last; None if it has none."""
    start, stop = _span(document)
    return document[:start] + document[stop:] if len(_OPENING) <= start <= stop else None


def plain_rows(document: bytes, fields: Sequence[Any]) -> list[list[Array]] | None:
    """Blocks of columns. None if a cell or a field needs more than plain ASCII numbers and text."""
    is_text = [
        field.datatype in ("char", "unicodeChar") and "x" not in (field.arraysize or "") for field in fields
    ]
    is_number = [field.datatype in _NUMBERS and not field.arraysize for field in fields]
    if not all(np.logical_or(is_text, is_number)):
        return None
    start, stop = _span(document)
    blocks = []
    while start < stop:
        found = document.find(_ROW_END, start + _BLOCK_BYTES, stop)
        end = stop if found < 0 else found + len(_ROW_END)
        cells = _cells(document[start:end], len(fields))
        if cells is None:
            return None
        try:
            blocks.append([_typed(text, field) for text, field in zip(cells, fields, strict=True)])
        except pa.ArrowInvalid:
            return None
        start = end
    return blocks


def _span(document: bytes) -> tuple[int, int]:
    return document.find(_OPENING) + len(_OPENING), document.rfind(_CLOSING)


def _cells(block: bytes, n_columns: int) -> list[Array] | None:
    block = block.replace(b"<TD/>", b"<TD></TD>")
    if b"&" in block or not block.isascii():
        return None
    data = np.frombuffer(block + bytes(5), np.uint8)
    starts = np.flatnonzero(data == ord("<"))
    row = [b"<TR>", *[b"<TD>", b"</TD>"] * n_columns, _ROW_END]
    if len(starts) % len(row):
        return None
    tags = starts.reshape(-1, len(row))
    for place in range(1, 5):
        expected = np.array([tag[min(place, len(tag) - 1)] for tag in row], np.uint8)
        if (data[tags + np.array([min(place, len(tag) - 1) for tag in row])] != expected).any():
            return None
    # Seen as one text array, the block alternates between markup and cells.
    tags[:, 1:-1:2] += len(b"<TD>")
    offsets = np.append(tags, len(block)).astype(np.int32)
    pieces = pa.StringArray.from_buffers(tags.size, pa.py_buffer(offsets), pa.py_buffer(block))
    return [
        pc.ascii_trim_whitespace(
            pc.take(pieces, arrow.from_numpy(np.arange(1 + 2 * column, tags.size, len(row))))
        )
        for column in range(n_columns)
    ]


def _typed(text: Array, field: Any) -> Array:
    if field.datatype not in _NUMBERS:
        return text
    kind = _NUMBERS[field.datatype]
    numbers = pc.cast(arrow.with_nulls(text, np.diff(arrow.text_offsets(text)) == 0), kind)
    values = arrow.values(numbers, kind)
    return arrow.from_numpy(
        values, ~arrow.is_valid(numbers) | np.isnan(values) | (values == field.values.null)
    )
