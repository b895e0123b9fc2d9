"""The list of commands."""

import importlib
from typing import Annotated

import typer

import wvsdb

# Each command's module, which holds a function of that name or else a group of commands as `app`.
_MODULES = {
    "classify": "classify",
    "demo": "demo",
    "init": "database",
    "ingest": "ingest",
    "fetch": "fetch",
    "scan": "scan",
    "work": "ingest",
    "crossmatch": "crossmatch",
    "sql": "database",
    "status": "database",
    "serve": "serve",
    "review": "review",
    "schedule": "schedule",
    "backup": "database",
    "restore": "database",
    "labels": "labels",
    "release": "release",
    "server": "server",
    "simulate": "simulate",
    "forecast": "forecast",
    "train": "train",
    "evaluate": "train",
    "models": "models",
}


def make_app(command: str = "") -> typer.Typer:
    """Every command; or only the one named, which spares it the time to set up the others."""
    app = typer.Typer(
        no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback()(_describe)
    for name in [command] if command in _MODULES else _MODULES:
        module = importlib.import_module(f"wvsdb.cli.{_MODULES[name]}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command()(getattr(module, name))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"wvsdb {wvsdb.__version__}")
        raise typer.Exit


def _describe(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """The WISE Variable Star Database: periods, features and classes in PostgreSQL."""
