"""The first table of a VOTable, which is also how archives report errors and truncation."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from wvsdb.errors import InputError
from wvsdb.formats.table import tabledata
from wvsdb.formats.table.arrow import Array
from wvsdb.formats.table.fits import strictly_through_astropy, to_arrow
from wvsdb.formats.table.model import CHUNK_ROWS, Column, Table, columns_named, refuse_too_wide
from wvsdb.formats.table.streams import BLOCK_BYTES, open_bytes

MAX_BYTES = 500_000_000  # astropy parses the whole document in memory
MAX_TAGS = 50_000


class RowLimitError(InputError):
    """The archive cut its reply at its row limit."""


def open_votable(path: Path) -> Table:
    document = _whole_document(path)
    _refuse_huge_description(path, document)
    # astropy would follow the link, to any address or local file.
    if re.search(rb"<!ENTITY|<!ATTLIST|<(\w+:)?STREAM\b[^<]*\bhref\s*=", document):
        raise InputError(f"{path}: this VOTable refers to data outside itself. Save it with its rows inside.")
    with strictly_through_astropy(path):
        blocks = None
        if outline := tabledata.without_rows(document):
            table = _first_table(path, outline)
            blocks = tabledata.plain_rows(document, table.fields) if outline.count(b"</TABLE>") == 1 else None
        if blocks is None:
            table = _first_table(path, document)
        names = [str(field.name or field.ID) for field in table.fields]
        units = [str(field.unit or "") for field in table.fields]

    def read(columns: list[Column]) -> Iterator[list[Array]]:
        for block in blocks or ():
            yield [block[column.index] for column in columns]
        for start in range(0, len(table.array), CHUNK_ROWS):
            rows = table.array[start : start + CHUNK_ROWS]
            cells = [rows[rows.dtype.names[column.index]] for column in columns]
            yield [
                to_arrow(path, column, values.data, np.ma.getmaskarray(values))
                for column, values in zip(columns, cells, strict=True)
            ]

    return Table(path, columns_named(names, units), read)


def _whole_document(path: Path) -> bytes:
    held = io.BytesIO()
    with open_bytes(path) as stream:
        while path.stat().st_size <= MAX_BYTES and held.tell() <= MAX_BYTES:
            if not held.write(stream.read(BLOCK_BYTES)):
                return held.getvalue()
    raise InputError(
        f"{path}: a VOTable may have at most {MAX_BYTES // 10**6} MB. Convert it to Parquet or CSV, "
        "which have no limit."
    )


def _refuse_huge_description(path: Path, document: bytes) -> None:
    rows = re.search(rb"<(\w+:)?(TABLEDATA|STREAM)\b", document)
    end = rows.start() if rows else len(document)
    if document.count(b"<", 0, end) > MAX_TAGS:
        raise InputError(f"{path}: it has over {MAX_TAGS:,} tags before its rows, the limit. Save it as CSV.")
    refuse_too_wide(path, len(re.findall(rb"<(?:\w+:)?FIELD\b", document[:end])))


def _first_table(path: Path, document: bytes) -> Any:
    from astropy.io import votable

    # astropy would set aside memory for as many rows as the table claims.
    unsized = re.sub(
        rb"(TABLE\s[^<>]{0,999}?)\bnrows\s*=\s*[\"']\d+[\"']", rb"\1", document.lstrip(), count=1
    )
    parsed = votable.parse(io.BytesIO(unsized), verify="ignore")
    _refuse_failed_query(path, parsed)
    table = next(parsed.iter_tables(), None)
    if table is None:
        raise InputError(f"{path}: this VOTable holds no table. Run the query again.")
    return table


def _refuse_failed_query(path: Path, parsed: Any) -> None:
    for info in parsed.iter_info():
        name, value = (info.name or "").upper(), (info.value or "").upper()
        if name == "ERROR" or (name, value) == ("QUERY_STATUS", "ERROR"):
            said = " ".join((info.content or info.value or "").split())[:300]
            raise InputError(
                f"{path}: it is an archive's error reply, not a table: {said} Correct the query."
            )
        if (name, value) == ("QUERY_STATUS", "OVERFLOW"):
            raise RowLimitError(
                f"{path}: the archive truncated this reply at its row limit (OVERFLOW). "
                "Run the query again with a higher MAXREC, or in parts."
            )
