"""`wvsdb classify`: files to classes, with no database."""

from pathlib import Path
from typing import Annotated

import typer

from wvsdb.cli import options
from wvsdb.cli.output import Format, print_rows, progress, tell

# A table is for reading; CSV and JSON hold every column.
SHOWN_COLUMNS = (
    "name", "class", "subclass", "probability", "period_days", "period_err_days", "period_verdict",
    "rival_period_days", "amplitude_mag", "w1_mag", "n_epochs", "flags",
)  # fmt: skip


def classify(
    paths: options.Paths,
    sources: options.Sources = None,
    survey: options.Survey = None,
    model: Annotated[
        Path | None,
        typer.Option(help="A file from `wvsdb models export`. Default: the simulated starter model."),
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Folder for a figure of each star.")] = None,
    jobs: options.Jobs = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """Find the period and class of each star in some files. Needs no database."""
    from wvsdb.columns import CATALOG
    from wvsdb.workflows.classify_files import classify_files

    with progress("Classifying") as show:
        outcome = classify_files(
            paths, sources, survey=survey, model_path=model, plot_folder=plot, jobs=jobs, on_progress=show
        )
    for message in (*outcome.notes, *(f"Error: {error}" for error in outcome.errors)):
        tell(message)
    columns = SHOWN_COLUMNS if output_format is Format.TABLE else [field.name for field in CATALOG]
    if outcome.rows or not outcome.errors:
        print_rows(columns, ([row[name] for name in columns] for row in outcome.rows), output_format)
    if outcome.errors:
        raise typer.Exit(1)
