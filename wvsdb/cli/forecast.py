"""`wvsdb forecast`: what a light curve will do next, and how well that could be told in the past."""

import json
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from wvsdb.cli import options
from wvsdb.cli.output import Format, print_rows, tell
from wvsdb.columns import Field, Row
from wvsdb.errors import InputError


class Method(StrEnum):
    AUTO = "auto"
    WINDOW = "window"
    PUBLISHED = "published"
    FOLD = "fold"


def forecast(
    file: Annotated[
        Path | None, typer.Argument(help="A Kepler or TESS light curve, a table, or WISE photometry.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(help="A stored source's id or name, in place of a file.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="Which star, in a file of several.")] = None,
    at: Annotated[
        list[str] | None,
        typer.Option(
            help="A time to forecast; repeat for more. A UTC date or MJD, or on a flux file's own axis."
        ),
    ] = None,
    origin: Annotated[str | None, typer.Option(help="Use no data after this time.")] = None,
    horizon: Annotated[float | None, typer.Option(help="Days ahead. Default: one period.")] = None,
    bin_days: Annotated[
        float | None, typer.Option("--bin", help="Days a bin. Default: from the data.")
    ] = None,
    window: Annotated[float | None, typer.Option(help="Days in the window. Default: from the data.")] = None,
    level: Annotated[float, typer.Option(help="Share of the truth that the intervals hold.")] = 0.9,
    after: Annotated[
        str | None, typer.Option(help="List eclipses or maxima from this time. Default: now.")
    ] = None,
    events: Annotated[int, typer.Option(help="How many eclipses or maxima.")] = 10,
    method: Annotated[
        Method, typer.Option(help="window for dense curves, fold for sparse ones; published is Davenport's.")
    ] = Method.AUTO,
    plot: Annotated[Path | None, typer.Option(help="File for a figure: .png, .pdf or .svg.")] = None,
    sources: options.Sources = None,
    url: options.Url = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """Forecast a light curve, with intervals, its period and the back-tested skill."""
    from wvsdb.science.forecast.result import Request
    from wvsdb.workflows import forecast as workflow

    request = Request(
        method.value,
        horizon_days=horizon,
        bin_days=bin_days,
        window_days=window,
        level=level,
        n_events=events,
    )
    question = workflow.Question(request, at or None, origin, after)
    if plot and plot.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"{plot}: --plot takes the name of a .png, .pdf or .svg file.")
    if file is not None and source is None:
        result = workflow.forecast_file(file, question, name, sources)
    elif source is not None and file is None:
        from wvsdb.store.connection import fetcher
        from wvsdb.workflows.database import open_database

        is_id = source.isdecimal() and int(source) < 2**63
        with open_database(url) as conn:
            result = workflow.forecast_source(fetcher(conn), int(source) if is_id else source, question)
    else:
        raise InputError("Give either a file or --source.")
    if plot:
        from wvsdb.plots.forecast import plot_forecast

        plot_forecast(result, plot)

    if output_format is Format.JSON:
        print(json.dumps(workflow.report(result), allow_nan=False))
        return
    fields = workflow.MAG_FIELDS if result.is_magnitude else workflow.FLUX_FIELDS
    _print(fields, workflow.prediction_rows(result), output_format)
    if result.events and output_format is Format.TABLE:
        print()
        _print(workflow.EVENT_FIELDS, workflow.event_rows(result), output_format)
    for message in (*result.notes, _describe(workflow.summary(result)), result.statement):
        tell(message)


def _print(fields: Sequence[Field], rows: list[Row], output_format: Format) -> None:
    names = [field.name for field in fields]
    if output_format is Format.TABLE:  # which is for reading: no empty column, and no time twice
        names = [name for name in names if rows[0][name] is not None]
        names = [name for name in names if not (name == "time" and "mag" in names and "mjd" in names)]
    print_rows(names, ([row[name] for name in names] for row in rows), output_format)


def _describe(summary: Row) -> str:
    text = f"{summary['name']}: no period stands out from red noise."
    if period := summary["period_days"]:
        digits = 8 if summary["period_err_days"] else 4
        text = f"{summary['name']}: the period is {period:.{digits}g} d ({summary['period_verdict']})."
    elif candidate := summary["candidate_period_days"]:
        text += f" The nearest is {candidate:.4g} d (false-alarm probability {summary['false_alarm_probability']:.2g})."
    if summary["bin_days"]:
        text += f" Bins of {summary['bin_days']:.3g} d, in a window of {summary['window_days']:.3g} d."
    return text
