"""`wvsdb server`: the embedded PostgreSQL."""

import os
from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from wvsdb.cli.options import OutputFormat
from wvsdb.cli.output import Format, print_rows, tell

if TYPE_CHECKING:
    from wvsdb.server import EmbeddedServer

app = typer.Typer(no_args_is_help=True, help="Manage the embedded PostgreSQL in WVSDB_HOME.")


def _server() -> "EmbeddedServer":
    from wvsdb.server import EmbeddedServer

    return EmbeddedServer()


def _ready_url() -> str:
    """The embedded database's URL, with its schema in place, whatever WVSDB_URL says."""
    from wvsdb.workflows.database import database_url

    os.environ.pop("WVSDB_URL", None)
    return database_url()


@app.command()
def start() -> None:
    """Start the server and set up its database. Other commands do so when they need it."""
    tell(f"The server is running at {_ready_url()}")


@app.command()
def stop() -> None:
    """Disconnect the clients and shut the server down."""
    tell("The server has stopped." if _server().stop() else "The server was not running.")


@app.command()
def status(output_format: OutputFormat = Format.TABLE) -> None:
    """Show whether the server runs, and where its files are."""
    state = asdict(_server().status())
    if output_format is Format.TABLE:
        print_rows(["item", "value"], state.items(), output_format)
    else:
        print_rows(list(state), [list(state.values())], output_format)


@app.command()
def url() -> None:
    """Print the URL for psql and other clients, starting the server if need be."""
    print(_ready_url())


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def psql(context: typer.Context) -> None:
    """Run psql on the server. Further arguments go to psql."""
    address, installation = _ready_url(), _server().installation()
    program = str(installation.program("psql"))
    os.execve(program, [program, address, *context.args], {**os.environ, **installation.library_path()})


@app.command()
def install() -> None:
    """Get PostgreSQL, q3c and PL/Python: as root the system's packages, otherwise a private copy."""
    installation = _server().install()
    tell(f"PostgreSQL {installation.major}, q3c and PL/Python are in {installation.program('').parent}")
