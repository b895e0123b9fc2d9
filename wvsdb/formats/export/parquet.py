"""Parquet, with its columns described for pyarrow, for astropy, and by the IVOA's VOParquet convention."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from wvsdb.formats.export import text
from wvsdb.formats.export.delimited import yaml_header
from wvsdb.formats.export.table import Batch, OutputTable, arrow_schema, grouped, spooled
from wvsdb.formats.export.votable import without_data

_GROUP_ROWS = 65_536


def write_parquet(table: OutputTable, path: Path) -> None:
    with spooled(table, path.parent) as table:
        write_batches(described_schema(table), table.batches, path)


def described_schema(table: OutputTable) -> Any:
    """The schema of a table that is `spooled`."""
    # astropy needs the length of each text column, and reads a null there as "None".
    lengths = {column.name: len("None") for column in table.columns if column.kind == "string"}
    for batch in table.batches:
        lengths = {name: max(length, text.longest(batch[name])) for name, length in lengths.items()}
    fields = [
        field.with_metadata(
            {key: value for key in ("unit", "ucd", "description") if (value := getattr(column, key))}
        )
        for field, column in zip(arrow_schema(table.columns), table.columns, strict=True)
    ]
    metadata = {
        "description": "\n".join(table.remarks),
        "table_meta_yaml": "\n".join(yaml_header(table)),
        **{f"table::len::{name}": str(length) for name, length in lengths.items()},
        "IVOA.VOTable-Parquet.version": "1.0",
        "IVOA.VOTable-Parquet.content": without_data(table),
    }
    return pa.schema(fields, metadata)


def write_batches(schema: Any, batches: Iterable[Batch], path: Path) -> None:
    # Measured numbers hardly repeat, so a dictionary of them would only cost time.
    texts = [field.name for field in schema if pa.types.is_string(field.type)]
    with pq.ParquetWriter(path, schema, use_dictionary=texts) as writer:
        for group in grouped(batches, _GROUP_ROWS):
            writer.write_table(pa.Table.from_batches(group, schema))
