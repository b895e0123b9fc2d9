"""`wvsdb scan`."""

import signal
from typing import Annotated

import typer

from wvsdb.cli import options
from wvsdb.cli.output import Format, print_rows, progress, tell

_COLUMNS = ("pixel", "outcome", "n_rows", "n_sources", "n_candidates", "error")


def scan(
    location: Annotated[
        str,
        typer.Argument(
            help="A folder or s3:// address with healpix_k5=N folders below it.", show_default=False
        ),
    ],
    pixels: Annotated[
        str | None,
        typer.Option(help="Order-5 NESTED pixels, such as 1986,2000-2010. Default: all that it has."),
    ] = None,
    min_score: Annotated[
        float, typer.Option(min=0, help="The variability score that makes a candidate; 0 keeps every source.")
    ] = 1.0,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="A Dask scheduler. Default: workers on this machine."),
    ] = None,
    jobs: options.Jobs = None,
    classify: Annotated[
        bool, typer.Option(help="Classify the candidates at the end, or leave them to `wvsdb work`.")
    ] = True,
    s3_url: Annotated[
        str | None, typer.Option(envvar="WVSDB_S3_URL", help="The S3 endpoint. Default: Amazon's.")
    ] = None,
    url: options.Url = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """Find, store and classify the variables in IRSA's bulk Parquet copy. Run it again to resume."""
    from wvsdb.archives.bulk import BulkCopy
    from wvsdb.cores import available_cores
    from wvsdb.workflows.scan import parse_pixels, scan
    from wvsdb.workflows.work import work

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    n_workers = jobs or available_cores()
    try:
        with progress("Scanning pixels") as show:
            report = scan(
                url,
                BulkCopy.at(location, s3_url),
                pixels=None if pixels is None else parse_pixels(pixels),
                min_score=min_score,
                scheduler=scheduler,
                n_workers=n_workers,
                on_progress=show,
            )
        if classify:
            with progress("Classifying") as show:
                work(url, n_workers, until_idle=True, on_progress=show)
    except KeyboardInterrupt:
        tell("Stopped. Run the same command again to go on.")
        raise

    records = report.records
    print_rows(_COLUMNS, ([getattr(record, name) for name in _COLUMNS] for record in records), output_format)
    n_left = sum(record.outcome != "done" for record in records)
    tell(
        f"{len(records) - n_left:,} of {len(records):,} pixels are done ({report.n_done_before:,} were already): "
        f"{sum(r.n_candidates for r in records):,} candidates among {sum(r.n_sources for r in records):,} sources."
    )
    if n_left:
        tell(
            f"{next(r.error for r in records if r.error)}\nRun the same command again to retry the other {n_left:,}."
        )
        raise typer.Exit(1)
