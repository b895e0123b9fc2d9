"""HATS: a Parquet file for each HEALPix pixel, with pixels as large as a limit on their rows allows."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wvsdb.formats.export import parquet, text
from wvsdb.formats.export.table import (
    Batch,
    Column,
    OutputTable,
    arrow_schema,
    grouped,
    scratch_file,
    spooled,
)
from wvsdb.science.arrays import Ints

PARTITION_ROWS = 200_000
_INDEX = Column("_healpix_29", "int64", "NESTED HEALPix pixel at order 29.", ucd="pos.healpix")
_INDEX_ORDER = 29
_DEEPEST_ORDER = 8  # a pixel of 14 arcmin, which is never split
_SORTED_ROWS = 131_072


def write_hats(table: OutputTable, folder: Path, name: str, partition_rows: int = PARTITION_ROWS) -> int:
    """Write the rows that have a position, in `ra` and `dec`; gives their number."""
    indexed = dataclasses.replace(table, columns=[_INDEX, *table.columns], batches=_with_index(table))
    dataset = folder / "dataset"
    dataset.mkdir(parents=True)
    with spooled(indexed, folder.parent) as indexed:
        schema = parquet.described_schema(indexed)
        counts = np.zeros(12 * 4**_DEEPEST_ORDER, np.int64)
        for batch in indexed.batches:
            np.add.at(counts, batch[_INDEX.name].to_numpy() >> 2 * (_INDEX_ORDER - _DEEPEST_ORDER), 1)
        pixels = [each for pixel in range(12) for each in _partitions(counts, 0, pixel, partition_rows)]
        paths = [
            f"Norder={order}/Dir={pixel // 10_000 * 10_000}/Npix={pixel}.parquet" for order, pixel in pixels
        ]
        starts = np.array([pixel << 2 * (_INDEX_ORDER - order) for order, pixel in pixels], np.int64)
        footers = []
        for rows, path in zip(_distribute(indexed, starts, folder.parent), paths, strict=True):
            (dataset / path).parent.mkdir(parents=True, exist_ok=True)
            parquet.write_batches(schema, rows.to_batches(_SORTED_ROWS), dataset / path)
            footers.append(pq.read_metadata(dataset / path))
            footers[-1].set_file_path(path)
    pq.write_metadata(schema, dataset / "_common_metadata")
    pq.write_metadata(schema, dataset / "_metadata", metadata_collector=footers)
    (folder / "partition_info.csv").write_text(
        "Norder,Npix\n" + "".join(f"{order},{pixel}\n" for order, pixel in pixels), "ascii"
    )
    properties = {
        "obs_collection": name,
        "obs_title": table.title,
        "obs_description": " ".join(table.notes),
        "dataproduct_type": "object",
        "hats_nrows": counts.sum(),
        "hats_col_ra": "ra",
        "hats_col_dec": "dec",
        "hats_col_healpix": _INDEX.name,
        "hats_col_healpix_order": _INDEX_ORDER,
        "hats_npix_suffix": ".parquet",
        "hats_max_rows": max([partition_rows, *(footer.num_rows for footer in footers)]),
        "hats_order": max((order for order, _ in pixels), default=0),
    }
    lines = [
        f"{key}=" + text.escaped(str(value), to_ascii=False).replace("\\", "\\\\") + "\n"
        for key, value in properties.items()
    ]
    for file_name in ("hats.properties", "properties"):  # older readers know only the second
        (folder / file_name).write_text("".join(lines), "utf-8")
    return int(counts.sum())


def _with_index(table: OutputTable) -> Iterator[Batch]:
    from astropy import units
    from astropy_healpix import lonlat_to_healpix

    for batch in table.batches:
        placed = batch.filter(pc.is_valid(batch["ra"]))
        ra, dec = (placed[name].to_numpy() * units.deg for name in ("ra", "dec"))
        index = lonlat_to_healpix(ra, dec, 2**_INDEX_ORDER, order="nested")
        yield placed.add_column(0, _INDEX.name, pa.array(index, pa.int64()))


def _partitions(counts: Ints, order: int, pixel: int, most_rows: int) -> Iterator[tuple[int, int]]:
    """The pixel if it has rows and few enough; otherwise its parts, in HEALPix order."""
    n_cells = 4 ** (_DEEPEST_ORDER - order)
    n_rows = counts[pixel * n_cells : (pixel + 1) * n_cells].sum()
    if n_rows > most_rows and order < _DEEPEST_ORDER:
        for child in range(4 * pixel, 4 * pixel + 4):
            yield from _partitions(counts, order + 1, child, most_rows)
    elif n_rows:
        yield order, pixel


def _distribute(table: OutputTable, starts: Ints, folder: Path) -> Iterator[Any]:
    """Each partition's rows, sorted by their index, with only one partition in memory."""
    schema = arrow_schema(table.columns)
    pieces = defaultdict(list)  # by partition, the numbers of its batches in the scratch file
    with scratch_file(folder) as path:
        with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, schema) as writer:
            for group in grouped(table.batches, _SORTED_ROWS):
                ordered = pa.Table.from_batches(group).sort_by(_INDEX.name).combine_chunks()
                edges = [*np.searchsorted(ordered[_INDEX.name].to_numpy(), starts), len(ordered)]
                for partition in np.flatnonzero(np.diff(edges)).tolist():
                    pieces[partition].append(writer.stats.num_record_batches)
                    writer.write_table(ordered[edges[partition] : edges[partition + 1]])
        with pa.OSFile(str(path)) as file:
            reader = pa.ipc.open_file(file)
            for partition in range(len(starts)):
                yield pa.Table.from_batches(map(reader.get_batch, pieces[partition]), schema).sort_by(
                    _INDEX.name
                )
