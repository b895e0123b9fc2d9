"""What the writers take: described columns, and rows that arrive in batches."""

import dataclasses
import re
import tempfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from wvsdb.columns import distinct_names

Batch = Any  # pyarrow.RecordBatch
Array = Any  # pyarrow.Array


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    kind: str  # bool, int16, int32, int64, float32, float64 or string
    description: str = ""
    unit: str = ""  # as astropy.units spells it
    ucd: str = ""

    def unit_as(self, standard: str) -> str:
        """The unit in the spelling of `fits`, `vounit` or `cds`."""
        from astropy import units

        return str(units.Unit(self.unit).to_string(standard)) if self.unit else ""


@dataclass(frozen=True, slots=True)
class OutputTable:
    columns: Sequence[Column]
    batches: Iterable[Batch]  # of `arrow_schema(columns)`; read once, unless `spooled`
    name: str = "result"
    title: str = ""
    notes: Sequence[str] = ()

    @property
    def n_rows(self) -> int:
        """Of a table that is `spooled`."""
        return self.batches.n_rows if isinstance(self.batches, _Spool) else sum(map(len, self.batches))

    def close(self) -> None:
        """End batches that are not read to the end. Until then a query's would block its connection."""
        if isinstance(self.batches, Generator):
            self.batches.close()

    @property
    def remarks(self) -> list[str]:
        return [text for text in (self.title, *self.notes) if text]

    @property
    def plain_names(self) -> list[str]:
        """The columns' names in ASCII letters, digits and underscores, distinct in any letter case."""
        names = [re.sub(r"[^A-Za-z0-9_]", "_", column.name)[:60] for column in self.columns]
        lowered = distinct_names([name.lower() for name in names])
        return [name + distinct[len(name) :] for name, distinct in zip(names, lowered, strict=True)]


def grouped(batches: Iterable[Batch], n_rows: int) -> Iterator[list[Batch]]:
    """Consecutive batches, in lists that each just reach `n_rows`."""
    group: list[Batch] = []
    for batch in batches:
        group.append(batch)
        if sum(map(len, group)) >= n_rows:
            yield group
            group = []
    if group:
        yield group


def arrow_schema(columns: Sequence[Column]) -> Any:
    return pa.schema([(column.name, pa.type_for_alias(column.kind)) for column in columns])


@dataclass(frozen=True, slots=True)
class _Spool:
    path: Path
    n_rows: int

    def __iter__(self) -> Iterator[Batch]:
        with pa.OSFile(str(self.path)) as file:  # not mapped, which would count as memory
            yield from pa.ipc.open_stream(file)


@contextmanager
def scratch_file(folder: Path) -> Iterator[Path]:
    """Beside the output: the system's temporary folder may be small, or in memory."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".wvsdb-") as scratch:
        yield Path(scratch, "rows")


@contextmanager
def spooled(table: OutputTable, folder: Path) -> Iterator[OutputTable]:
    """The table with batches that can be read again and again, from a file in `folder`."""
    if isinstance(table.batches, _Spool | Sequence):
        yield table
        return
    n_rows = 0
    with scratch_file(folder) as path:
        with (
            closing(table),
            pa.OSFile(str(path), "wb") as file,
            pa.ipc.new_stream(file, arrow_schema(table.columns)) as writer,
        ):
            for batch in table.batches:
                writer.write_batch(batch)
                n_rows += len(batch)
        yield dataclasses.replace(table, batches=_Spool(path, n_rows))
