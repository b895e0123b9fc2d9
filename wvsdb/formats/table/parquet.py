"""Parquet files, read a few pages at a time whatever the size of their row groups."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wvsdb.formats.table.arrow import Array
from wvsdb.formats.table.model import CHUNK_ROWS, Column, Table, columns_named
from wvsdb.formats.table.streams import unpacked

_BUFFER_BYTES = 1 << 20
_REPETITIVE_BYTES_PER_VALUE = 3


def open_parquet(path: Path) -> Table:
    import pyarrow.parquet as pq

    with unpacked(path) as plain, pq.ParquetFile(plain) as file:
        metadata, fields = file.metadata, list(file.schema_arrow)

    def read(columns: list[Column]) -> Iterator[list[Array]]:
        names = [fields[column.index].name for column in columns]
        with (
            unpacked(path) as plain,
            pq.ParquetFile(
                plain,
                metadata=metadata,
                read_dictionary=_repetitive_text(metadata),
                buffer_size=_BUFFER_BYTES,
                pre_buffer=False,
                page_checksum_verification=True,
            ) as file,
        ):
            for batch in file.iter_batches(CHUNK_ROWS, columns=names, use_threads=False):
                batch.validate(full=True)
                yield [batch.column(name) for name in names]

    units = [(field.metadata or {}).get(b"unit", b"").decode(errors="replace") for field in fields]
    return Table(path, columns_named([field.name for field in fields], units), read)


def _repetitive_text(metadata: Any) -> list[str]:
    """Columns such as ids and flags, which are far quicker to read as indices than as text."""
    if metadata.num_row_groups == 0:
        return []
    columns = map(metadata.row_group(0).column, range(metadata.num_columns))
    return [
        column.path_in_schema
        for column in columns
        if column.physical_type == "BYTE_ARRAY"
        and column.total_uncompressed_size < _REPETITIVE_BYTES_PER_VALUE * column.num_values
    ]
