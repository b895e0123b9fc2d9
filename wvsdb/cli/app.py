"""The list of commands."""

from typing import Annotated

import typer

import wvsdb
from wvsdb.cli import (
    classify,
    crossmatch,
    database,
    demo,
    fetch,
    forecast,
    ingest,
    labels,
    models,
    release,
    review,
    scan,
    schedule,
    serve,
    server,
    simulate,
    train,
)

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"wvsdb {wvsdb.__version__}")
        raise typer.Exit


@app.callback()
def describe(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """The WISE Variable Star Database: periods, features and classes in PostgreSQL."""


app.command()(classify.classify)
app.command()(demo.demo)
app.command()(database.init)
app.command()(ingest.ingest)
app.command()(fetch.fetch)
app.command()(scan.scan)
app.command()(ingest.work)
app.command()(crossmatch.crossmatch)
app.command()(database.sql)
app.command()(database.status)
app.command()(serve.serve)
app.add_typer(review.app, name="review")
app.add_typer(schedule.app, name="schedule")
app.command()(database.backup)
app.command()(database.restore)
app.add_typer(labels.app, name="labels")
app.add_typer(release.app, name="release")
app.add_typer(server.app, name="server")
app.command()(simulate.simulate)
app.command()(forecast.forecast)
app.command()(train.train)
app.command()(train.evaluate)
app.add_typer(models.app, name="models")
