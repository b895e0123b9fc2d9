"""Parquet files, read a few pages at a time whatever the size of their row groups."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from wvsdb.formats.table.arrow import Array
from wvsdb.formats.table.model import CHUNK_ROWS, Column, Table, columns_named
from wvsdb.formats.table.streams import refuse_expansion, unpacked

_BUFFER_BYTES = 1 << 20
_SAMPLE_ROWS = 4096


def open_parquet(path: Path) -> Table:
    import pyarrow.parquet as pq

    with unpacked(path) as plain, pq.ParquetFile(plain) as file:
        metadata, fields = file.metadata, list(file.schema_arrow)
        texts = [column.path for column in file.schema if column.physical_type == "BYTE_ARRAY"]
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    refuse_expansion(path, path.stat().st_size, sum(group.total_byte_size for group in groups))

    def batches(plain: Path, names: list[str], as_indices: list[str], n_rows: int) -> Iterator[Any]:
        with pq.ParquetFile(
            plain,
            metadata=metadata,
            read_dictionary=as_indices,
            buffer_size=_BUFFER_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
        ) as file:
            for batch in file.iter_batches(n_rows, columns=names, use_threads=False):
                batch.validate(full=True)
                yield batch

    def read(columns: list[Column]) -> Iterator[list[Array]]:
        names = [fields[column.index].name for column in columns]
        # Ids and flags are far quicker to read as indices than as text, unless each row has its own.
        # A sample tells: pyarrow aborts the process if asked for the metadata of a damaged column.
        as_indices = [name for name in names if name in texts]
        with unpacked(path) as plain:
            if as_indices and metadata.num_rows > CHUNK_ROWS:
                sample = next(batches(plain, as_indices, as_indices, _SAMPLE_ROWS), None)
                as_indices = [name for name in as_indices if sample and _repeats(sample.column(name))]
            for batch in batches(plain, names, as_indices, CHUNK_ROWS):
                yield [_bounded(path, batch.column(name)) for name in names]

    units = [(field.metadata or {}).get(b"unit", b"").decode(errors="replace") for field in fields]
    return Table(path, columns_named([field.name for field in fields], units), read)


def _repeats(array: Array) -> bool:
    return pa.types.is_dictionary(array.type) and len(pc.unique(array.indices)) < 0.9 * len(array)


def _bounded(path: Path, array: Array) -> Array:
    """A long text that is stored once may stand in every row."""
    if pa.types.is_dictionary(array.type) and array.dictionary.type in (pa.string(), pa.binary()):
        lengths = pc.take(pc.binary_length(array.dictionary), array.indices)
        refuse_expansion(path, array.nbytes, pc.sum(lengths).as_py() or 0)
    return array
