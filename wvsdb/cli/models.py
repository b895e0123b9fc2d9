"""`wvsdb models`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from wvsdb.cli import options
from wvsdb.cli.output import Format, print_rows, tell

app = typer.Typer(
    no_args_is_help=True, help="List, promote, export and import models.", rich_markup_mode=None
)

ModelName = Annotated[
    str | None,
    typer.Argument(help="A model's name, its start, or `current`. Default: the newest.", show_default=False),
]


@app.command("list")
def list_models(url: options.Url = None, output_format: options.OutputFormat = Format.TABLE) -> None:
    """Show the stored models, the newest last."""
    from wvsdb.store import models
    from wvsdb.workflows.database import open_database

    with open_database(url) as conn:
        print_rows(models.LISTING_COLUMNS, models.listing(conn), output_format)


@app.command()
def promote(
    model: ModelName = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only compare the two models.")] = False,
    unless_worse: Annotated[
        bool, typer.Option("--unless-worse", help="Refuse a model that is worse, or lacks a class in use.")
    ] = False,
    url: options.Url = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """Compare a model with the current one on the same test stars, and use it.

    At a terminal, it asks first if the catalogue would be the worse for it.
    """
    from wvsdb.errors import WvsdbError
    from wvsdb.store import models
    from wvsdb.workflows.database import open_database
    from wvsdb.workflows.models import COMPARISON_COLUMNS, compare, load, refuse_if_harmful

    with open_database(url) as conn:
        new = load(conn, model)
        new.inputs([])  # refuses a model whose features are no longer measured
        if new.name == models.current(conn):
            tell(f"{new.name} is the current model already.")
            return
        tell(f"Current: {models.current(conn)}\nNew:     {new.name}")
        try:
            comparison = compare(conn, load(conn, "current"), new)
        except WvsdbError as error:
            if unless_worse:
                raise
            tell(f"The two cannot be compared: {error}")
        else:
            print_rows(COMPARISON_COLUMNS, comparison.rows, output_format)
            tell("\n".join(comparison.notes))
            if unless_worse:
                refuse_if_harmful(new, comparison)
            elif comparison.harm and sys.stdin.isatty() and not dry_run:
                typer.confirm("Promote it all the same?", abort=True, err=True)
        if not dry_run:
            models.promote(conn, new.name)
            tell(f"Promoted {new.name}. `wvsdb work` reclassifies the stored sources with it.")


@app.command()
def export(
    model: ModelName = None,
    path: Annotated[
        Path | None, typer.Argument(help="File or folder. Default: NAME.model here.", show_default=False)
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
    url: options.Url = None,
) -> None:
    """Write a model as one file."""
    from wvsdb.workflows.database import open_database
    from wvsdb.workflows.models import export_model, load

    if path is None and model and ("/" in model or model.endswith(".model")):  # no model has such a name
        path, model = Path(model), None
    with open_database(url) as conn:
        loaded = load(conn, model)
    tell(f"Wrote {loaded.name} to {export_model(loaded, path, overwrite=overwrite)}.")


@app.command("import")
def import_file(
    path: Annotated[Path, typer.Argument(help="A file from `wvsdb models export`.", show_default=False)],
    url: options.Url = None,
) -> None:
    """Store the model in a file. It keeps its name, and is not promoted."""
    from wvsdb.workflows.database import open_database
    from wvsdb.workflows.models import import_model

    with open_database(url) as conn:
        model, is_new = import_model(conn, path)
    tell(
        f"{'Imported' if is_new else 'Already stored:'} {model.name}. To use it: wvsdb models promote {model.name}"
    )
