"""`wvsdb init`, `sql`, `status`, `backup` and `restore`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from wvsdb.cli import options
from wvsdb.cli.output import Format, print_rows, tell


def init(url: options.Url = None) -> None:
    """Create or upgrade the schema. Your own tables, views and grants are kept."""
    from wvsdb.workflows.database import initialise

    initialise(url)
    tell("The database is ready.")


def sql(
    query: Annotated[str | None, typer.Argument(help="SQL to run. Default: standard input.")] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="Write the rows to a .fits, .vot, .parquet, .ecsv, .csv or .mrt file."
        ),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file if it exists.")] = False,
    url: options.Url = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """Run SQL and print the rows of its last statement that has any."""
    import psycopg

    from wvsdb.errors import WvsdbError
    from wvsdb.store.connection import go_to_last_rows
    from wvsdb.workflows.database import open_database

    if query is None and sys.stdin.isatty():
        tell("Type SQL, then Ctrl-D. For an interactive session, run `wvsdb server psql`.")
    with open_database(url) as conn:
        conn.add_notice_handler(lambda notice: tell(f"{notice.severity}: {notice.message_primary}"))
        conn.execute("SELECT set_config('search_path', current_setting('search_path') || ', wvsdb', false)")
        query = sys.stdin.read() if query is None else query
        if output:
            from wvsdb.workflows.query_files import write_query

            tell(f"Wrote {write_query(conn, query, output, overwrite=overwrite):,} rows to {output}.")
            return
        try:
            cursor = conn.execute(query)
        except psycopg.Error as error:
            # The rest of a science function's refusal is a traceback inside the server.
            if refusal := (error.diag.message_primary or "").partition("plpy.Error: ")[2]:
                raise WvsdbError(refusal) from error
            raise
        if go_to_last_rows(cursor):
            print_rows([column.name for column in cursor.description or ()], cursor, output_format)
        else:
            tell(cursor.statusmessage or "Nothing to run.")


def status(
    retry: Annotated[
        bool, typer.Option("--retry", help="Try again the sources that were set aside, and failed schedules.")
    ] = False,
    url: options.Url = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """Show what is stored, queued and failed."""
    from wvsdb.store import queue, schedules
    from wvsdb.workflows.database import open_database

    with open_database(url) as conn:
        if retry:
            tell(f"Queued {queue.retry_failed(conn):,} sources again.")
            for name in schedules.failed(conn):
                schedules.make_due(conn, name)
                tell(f"Schedule {name} is due again.")
        print_rows(("topic", "item", "value"), conn.execute("SELECT * FROM wvsdb.status"), output_format)


def backup(file: Annotated[Path, typer.Argument(help="A new file.")], url: options.Url = None) -> None:
    """Save the whole database, your own tables too, in one file. Workers may go on meanwhile."""
    from wvsdb.workflows.backup import backup

    backup(url, file)
    tell(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB).")


def restore(
    file: Annotated[Path, typer.Argument(help="From `wvsdb backup`.")], url: options.Url = None
) -> None:
    """Load a backup into an empty database, whole or not at all."""
    from wvsdb.workflows.backup import restore

    if roles := restore(url, file):
        tell(
            f"A backup holds no logins. These roles have their grants but cannot log in yet: {', '.join(roles)}."
        )
    tell("The database is restored.")
