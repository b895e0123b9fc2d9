"""`wvsdb crossmatch`: a list of targets against the catalogue."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from wvsdb.cli import options
from wvsdb.cli.output import Format, print_rows, tell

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
    from wvsdb.workflows import crossmatch as workflow
    from wvsdb.workflows.database import open_database

    if np.isnan(radius):
        raise InputError("--radius is NaN. Give a number of arcseconds.")
    targets = read_positions(file)
    matched = np.zeros(len(targets), bool)

    def counted(rows: Iterable[tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
        for row in rows:
            number, _, _, _, separation_arcsec, *_ = row
            matched[number - 1] = separation_arcsec is not None
            yield row

    columns = SHOWN_COLUMNS if output_format is Format.TABLE else None
    with (
        open_database(url) as conn,
        workflow.crossmatch(conn, targets, radius, mode.value, keep_unmatched, columns) as matches,
    ):
        print_rows([column.name for column in matches.description or ()], counted(matches), output_format)
    tell(f"{matched.sum():,} of {len(targets):,} targets have a source within {radius:g} arcsec.")
    if n_unplaced := np.isnan(targets.ra + targets.dec).sum():
        tell(f"Targets with no position: {n_unplaced:,}.")
