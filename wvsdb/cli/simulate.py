"""`wvsdb simulate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from wvsdb.cli.options import Jobs, OutputFormat, Url
from wvsdb.cli.output import Format, print_rows, progress, tell


class Span(StrEnum):
    FULL = "full"
    CRYOGENIC = "2010"
    NEOWISE = "neowise"


class FileFormat(StrEnum):
    PARQUET = "parquet"
    CSV = "csv"
    IPAC = "tbl"


def simulate(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder to write to.")] = Path("simulated"),
    stars: Annotated[int, typer.Option("--stars", "-n", help="How many stars.")] = 1000,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same stars.")] = 0,
    classes: Annotated[
        str | None, typer.Option(help="Classes or subclasses, such as EA,EW,RRAB. Default: all.")
    ] = None,
    span: Annotated[Span, typer.Option(help="Part of the mission.", case_sensitive=False)] = Span.FULL,
    one_band: Annotated[bool, typer.Option("--one-band", help="W1 only.")] = False,
    w1: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="BRIGHT FAINT", help="Draw W1 evenly in this range. Default: by class."),
    ] = None,
    min_snr: Annotated[
        float, typer.Option(min=0, help="Redraw variables until their variation has this total S/N.")
    ] = 0,
    cone: Annotated[
        tuple[float, float, float] | None,
        typer.Option(metavar="RA DEC RADIUS", help="The field, in degrees. Default: the whole sky."),
    ] = None,
    file_format: Annotated[
        FileFormat, typer.Option(help="Format of the photometry; tbl is an IPAC table.", case_sensitive=False)
    ] = FileFormat.PARQUET,
    recover: Annotated[
        bool,
        typer.Option("--recover", help="Inject the stars into stored cadences and map the share recovered."),
    ] = False,
    url: Url = None,
    jobs: Jobs = None,
    output_format: OutputFormat = Format.TABLE,
) -> None:
    """Write simulated IRSA-format files with their truth, or map completeness with --recover."""
    from wvsdb.science.simulate.field import WHOLE_SKY, FieldDesign
    from wvsdb.science.simulate.photometry import Columns
    from wvsdb.workflows.simulate import write_field

    codes = None if classes is None else classes.replace(",", " ").split()
    design = FieldDesign(codes, span.value, Columns(w2=not one_band), w1, min_snr, cone or WHOLE_SKY)
    if recover:
        from wvsdb.workflows.database import open_database
        from wvsdb.workflows.recover import RECOVERY_COLUMNS, map_recovery, recovery_row

        with open_database(url) as conn, progress("Injecting") as update:
            recovery = map_recovery(conn, folder, stars, seed, design, jobs=jobs, progress=update)
        rows = (recovery_row(each) for each in recovery.by_class())
        print_rows(
            (RECOVERY_COLUMNS[0], *RECOVERY_COLUMNS[4:]), ((row[0], *row[4:]) for row in rows), output_format
        )
        tell(f"These are simulated stars. The map by magnitude, amplitude and period is in {folder}.")
        return
    with progress("Simulating") as update:
        field = write_field(folder, stars, seed, design, file_format=file_format.value, progress=update)
    tell(
        f"Wrote {stars:,} simulated stars ({field.n_exposures:,} exposures) to {field.photometry_folder}, "
        f"and their truth to {field.truth}."
    )
