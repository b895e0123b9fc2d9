"""A HATS collection: a Parquet file for each HEALPix pixel, and a margin cache of the rows just outside each.

Pixels are as large as a limit on their rows allows. Without the margin, a cross-match that works one pixel
at a time loses the pairs that lie across an edge.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import astropy.units as u
import astropy_healpix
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
from wvsdb.science.sky.cells import CELL_ORDER, neighbours

CATALOG, MARGIN = "catalog", "margin"  # the collection's folders
PARTITION_ROWS = 200_000
MARGIN_ARCSEC = 15  # a margin is one cell wide, which is never less
_INDEX = Column("_healpix_29", "int64", "NESTED HEALPix pixel at order 29.", ucd="pos.healpix")
_INDEX_ORDER = 29
_DEEPEST_ORDER = 8  # a pixel of 14 arcmin, which is never split
_SORTED_ROWS = 131_072


class _Pixel(NamedTuple):
    order: int
    number: int


def write_hats(table: OutputTable, folder: Path, name: str, partition_rows: int = PARTITION_ROWS) -> int:
    """Write the rows that have a position, in `ra` and `dec`; gives their number."""
    indexed = dataclasses.replace(table, columns=[_INDEX, *table.columns], batches=_with_index(table))
    with spooled(indexed, folder.parent) as indexed:
        schema = parquet.described_schema(indexed)
        counts = np.zeros(12 * 4**_DEEPEST_ORDER, np.int64)
        for batch in indexed.batches:
            np.add.at(counts, batch[_INDEX.name].to_numpy() >> 2 * (_INDEX_ORDER - _DEEPEST_ORDER), 1)
        pixels = [each for face in range(12) for each in _tiling(counts, _Pixel(0, face), partition_rows)]
        first_cells = np.array([number << 2 * (CELL_ORDER - order) for order, number in pixels], np.int64)
        described = {"obs_title": table.title, "obs_description": " ".join(table.notes)}
        catalog = {"obs_collection": name, "dataproduct_type": "object", "hats_max_rows": partition_rows}
        margin = {
            "obs_collection": f"{name}_margin",
            "dataproduct_type": "margin",
            "hats_primary_table_url": CATALOG,
            "hats_margin_threshold": MARGIN_ARCSEC,
        }
        for part, place, properties in ((CATALOG, _inside, catalog), (MARGIN, _just_outside, margin)):
            partitions = _distribute(indexed, first_cells, place, folder.parent)
            _write_catalog(
                folder / part, schema, ((pixels[i], rows) for i, rows in partitions), described | properties
            )
    members = {"hats_primary_table_url": CATALOG, "all_margins": MARGIN, "default_margin": MARGIN}
    _write_properties(folder / "collection.properties", {"obs_collection": name} | described | members)
    return int(counts.sum())


def _write_catalog(
    folder: Path, schema: Any, partitions: Iterable[tuple[_Pixel, Any]], properties: Mapping[str, object]
) -> None:
    dataset = folder / "dataset"
    dataset.mkdir(parents=True)
    footers = {}
    for pixel, rows in partitions:
        path = f"Norder={pixel.order}/Dir={pixel.number // 10_000 * 10_000}/Npix={pixel.number}.parquet"
        (dataset / path).parent.mkdir(parents=True, exist_ok=True)
        parquet.write_batches(schema, rows.to_batches(_SORTED_ROWS), dataset / path)
        footers[pixel] = pq.read_metadata(dataset / path)
        footers[pixel].set_file_path(path)
    pq.write_metadata(schema, dataset / "_common_metadata")
    pq.write_metadata(schema, dataset / "_metadata", metadata_collector=list(footers.values()))
    (folder / "partition_info.csv").write_text(
        "Norder,Npix\n" + "".join(f"{order},{number}\n" for order, number in footers), "ascii"
    )
    layout = {
        "hats_nrows": sum(footer.num_rows for footer in footers.values()),
        "hats_col_ra": "ra",
        "hats_col_dec": "dec",
        "hats_col_healpix": _INDEX.name,
        "hats_col_healpix_order": _INDEX_ORDER,
        "hats_npix_suffix": ".parquet",
        "hats_order": max((pixel.order for pixel in footers), default=0),
    }
    for file_name in ("hats.properties", "properties"):  # older readers know only the second
        _write_properties(folder / file_name, {**properties, **layout})


def _write_properties(path: Path, properties: Mapping[str, object]) -> None:
    lines = [
        f"{key}=" + text.escaped(str(value), to_ascii=False).replace("\\", "\\\\") + "\n"
        for key, value in properties.items()
    ]
    path.write_text("".join(lines), "utf-8")


def _with_index(table: OutputTable) -> Iterator[Batch]:
    for batch in table.batches:
        placed = batch.filter(pc.is_valid(batch["ra"]))
        ra, dec = (placed[name].to_numpy() * u.deg for name in ("ra", "dec"))
        index = astropy_healpix.lonlat_to_healpix(ra, dec, 2**_INDEX_ORDER, order="nested")
        yield placed.add_column(0, _INDEX.name, pa.array(index, pa.int64()))


def _tiling(counts: Ints, pixel: _Pixel, most_rows: int) -> Iterator[_Pixel]:
    """The pixel if it has few enough rows, or none; otherwise its parts, in HEALPix order."""
    n_parts = 4 ** (_DEEPEST_ORDER - pixel.order)
    if n_parts > 1 and counts[pixel.number * n_parts : (pixel.number + 1) * n_parts].sum() > most_rows:
        for child in range(4 * pixel.number, 4 * pixel.number + 4):
            yield from _tiling(counts, _Pixel(pixel.order + 1, child), most_rows)
    else:
        yield pixel


def _inside(cells: Ints, first_cells: Ints) -> tuple[Ints, Ints]:
    """Each row's pixel, as its place in the tiling; and the row."""
    return first_cells.searchsorted(cells, "right") - 1, np.arange(len(cells))


def _just_outside(cells: Ints, first_cells: Ints) -> tuple[Ints, Ints]:
    """The same for every other pixel that a row's cell touches, even an empty one."""
    around = neighbours(cells)
    touched = _inside(around, first_cells)[0]
    side, rows = np.nonzero((around >= 0) & (touched != _inside(cells, first_cells)[0]))
    pixels, rows = np.unique([touched[side, rows], rows], axis=1)
    return pixels, rows


def _distribute(
    table: OutputTable, first_cells: Ints, place: Callable[[Ints, Ints], tuple[Ints, Ints]], folder: Path
) -> Iterator[tuple[int, Any]]:
    """Each pixel that gets rows, and those rows sorted by their index, with only one pixel's in memory."""
    schema = arrow_schema(table.columns)
    pieces = defaultdict(list)  # by pixel, the numbers of its batches in the scratch file
    with scratch_file(folder) as path:
        with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, schema) as writer:
            for group in grouped(table.batches, _SORTED_ROWS):
                batch = pa.Table.from_batches(group).combine_chunks()
                cells = batch[_INDEX.name].to_numpy() >> 2 * (_INDEX_ORDER - CELL_ORDER)
                pixels, rows = place(cells, first_cells)
                for pixel in np.unique(pixels).tolist():
                    pieces[pixel].append(writer.stats.num_record_batches)
                    writer.write_table(batch.take(rows[pixels == pixel]))
        with pa.OSFile(str(path)) as file:
            reader = pa.ipc.open_file(file)
            for pixel, numbers in sorted(pieces.items()):
                yield pixel, pa.Table.from_batches(map(reader.get_batch, numbers)).sort_by(_INDEX.name)
