"""`wvsdb crossmatch`: a list of targets against the catalogue."""

import sys
from contextlib import closing
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wvsdb.cli import options
from wvsdb.cli.output import Format, print_rows, tell

if TYPE_CHECKING:
    from wvsdb.store.connection import Connection

_ROWS_PER_FETCH = 10_000
# A table is for reading; CSV and JSON hold every column. Both begin with the same five.
SHOWN_COLUMNS = (
    "input_number", "input_id", "input_ra", "input_dec", "separation_arcsec",
    "name", "class", "probability", "period_days", "w1_mag", "flags",
)  # fmt: skip


class Mode(StrEnum):
    NEAREST = "nearest"
    BRIGHTEST = "brightest"
    ALL = "all"


def crossmatch(
    file: Annotated[Path, typer.Argument(help="Table of positions, with ids or names if it has any.")],
    radius: Annotated[float, typer.Option(min=0, help="Match radius in arcseconds.")] = 2.5,
    mode: Annotated[
        Mode, typer.Option(case_sensitive=False, help="Which sources within the radius to give.")
    ] = Mode.NEAREST,
    keep_unmatched: Annotated[
        bool, typer.Option("--keep-unmatched", help="Also give a row for each target with no match.")
    ] = False,
    url: options.Url = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """Find the stored sources at the positions in a file."""
    import numpy as np

    from wvsdb.errors import InputError
    from wvsdb.formats import read_positions
    from wvsdb.workflows.crossmatch import matches_query
    from wvsdb.workflows.database import open_database

    if np.isnan(radius):
        raise InputError("--radius is NaN. Give a number of arcseconds.")
    targets = read_positions(file)
    columns = SHOWN_COLUMNS if output_format is Format.TABLE else None
    with (
        open_database(url) as conn,
        matches_query(conn, targets, radius, mode.value, keep_unmatched, columns) as query,
    ):
        matched = (
            _print_csv(conn, query)
            if output_format is Format.CSV
            else _print_rows(conn, query, output_format)
        )
    tell(f"{len(matched):,} of {len(targets):,} targets have a source within {radius:g} arcsec.")
    if n_unplaced := np.isnan(targets.ra + targets.dec).sum():
        tell(f"Targets with no position: {n_unplaced:,}.")


def _print_rows(conn: "Connection", query: str, output_format: Format) -> set[int]:
    """Gives the numbers of the targets that have a match."""
    matched: set[int] = set()

    def counted(row: tuple[Any, ...]) -> tuple[Any, ...]:
        number, _, _, _, separation_arcsec, *_ = row
        if separation_arcsec is not None:
            matched.add(number)
        return row

    with conn.cursor("matches") as matches:
        matches.itersize = _ROWS_PER_FETCH
        matches.execute(query)
        print_rows(
            [column.name for column in matches.description or ()], map(counted, matches), output_format
        )
    return matched


def _print_csv(conn: "Connection", query: str) -> set[int]:
    """The same a column at a time, as CSV files are written, which is several times sooner."""
    from wvsdb.formats.export.delimited import csv_blocks
    from wvsdb.store.streaming import stream_rows
    from wvsdb.workflows.query_files import output_table

    matched: set[int] = set()

    def counted(batch: Any) -> Any:
        matched.update(batch["input_number"].filter(batch["separation_arcsec"].is_valid()).to_pylist())
        return batch

    with closing(output_table(stream_rows(conn, query))) as table:
        sys.stdout.buffer.writelines(csv_blocks(replace(table, batches=map(counted, table.batches))))
    return matched
