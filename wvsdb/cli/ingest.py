"""`wvsdb ingest` and `wvsdb work`."""

import signal
import time
from typing import Annotated

import typer

from wvsdb.cli import options
from wvsdb.cli.output import Format, print_rows, progress, tell

_REPORT_COLUMNS = ("file", "outcome", "kind", "rows", "sources", "new_sources", "new_exposures", "set_aside")


def ingest(
    paths: options.Paths,
    sources: options.Sources = None,
    survey: options.Survey = None,
    dataset: Annotated[
        str | None,
        typer.Option(
            help="Name of the data set in which ids without positions are unique. Default: their folder."
        ),
    ] = None,
    replaces: Annotated[
        bool,
        typer.Option("--replace", help="Let these magnitudes replace the stored ones at the same times."),
    ] = False,
    watched: Annotated[
        bool,
        typer.Option("--watched", help="Pass over files seen before, and leave those still being written."),
    ] = False,
    quiet_seconds: Annotated[
        float, typer.Option(min=0, help="With --watched: how long a file must have been unchanged.")
    ] = 30,
    url: options.Url = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """Load photometry or WISE catalogue files. A bad file is refused whole, and the others still load."""
    from wvsdb.formats import find_files
    from wvsdb.workflows.database import open_database
    from wvsdb.workflows.ingest import ingest
    from wvsdb.workflows.watch import ingest_new

    files = [] if watched else find_files(paths, leave_out=sources)
    reports = []
    with open_database(url) as conn, progress("Loading files") as show:
        for report in (
            ingest_new(
                conn,
                paths,
                sources,
                quiet_seconds=quiet_seconds,
                survey=survey,
                dataset=dataset,
                replaces=replaces,
            )
            if watched
            else ingest(conn, files, sources, survey=survey, dataset=dataset, replaces=replaces)
        ):
            reports.append(report)
            show(len(reports), len(files) or None)
    rows = []
    for report in reports:
        counts = report.counts
        for message in report.messages:
            tell(f"Refused: {message}" if report.outcome == "refused" else message)
        numbers = (counts.n_rows, counts.n_sources, counts.n_new_sources, counts.n_new_exposures)
        rows.append((str(report.path), report.outcome, counts.kind, *numbers, sum(counts.set_aside.values())))
    print_rows(_REPORT_COLUMNS, rows, output_format)
    if any(report.outcome == "refused" for report in reports):
        raise typer.Exit(1)


def work(
    until_idle: Annotated[bool, typer.Option("--until-idle", help="Stop when the queue is empty.")] = False,
    jobs: options.Jobs = None,
    url: options.Url = None,
) -> None:
    """Measure and classify the sources that are new or out of date, and run due schedules."""
    from wvsdb.cli import run
    from wvsdb.cores import available_cores
    from wvsdb.workflows.work import work

    signal.signal(
        signal.SIGTERM, signal.default_int_handler
    )  # a service manager's stop is as clean as Ctrl-C
    started = time.monotonic()
    try:
        with progress("Classifying") as show:
            summary = work(
                url, jobs or available_cores(), until_idle=until_idle, runner=run, on_progress=show
            )
    except KeyboardInterrupt:
        tell("Stopped. What is left stays queued.")
        raise typer.Exit(130 if until_idle else 0) from None
    tell(f"Classified {summary.n_classified:,} sources in {time.monotonic() - started:.1f} s.")
    if summary.n_failed:
        tell(f"{summary.n_failed:,} sources are set aside; `wvsdb status` shows why.")
