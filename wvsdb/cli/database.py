"""`wvsdb init`, `sql` and `status`."""

import sys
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
    url: options.Url = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """Run SQL and print the rows of its last statement that has any."""
    from wvsdb.workflows.database import open_database

    if query is None and sys.stdin.isatty():
        tell("Type SQL, then Ctrl-D. For an interactive session, run `wvsdb server psql`.")
    with open_database(url) as conn:
        conn.add_notice_handler(lambda notice: tell(f"{notice.severity}: {notice.message_primary}"))
        conn.execute("SELECT set_config('search_path', current_setting('search_path') || ', wvsdb', false)")
        cursor = conn.execute(sys.stdin.read() if query is None else query)
        with_rows = [place for place, result in enumerate(cursor.results()) if result.description]
        if not with_rows:
            tell(cursor.statusmessage or "Nothing to run.")
            return
        cursor.set_result(with_rows[-1])
        print_rows([column.name for column in cursor.description or ()], cursor, output_format)


def status(
    retry: Annotated[
        bool, typer.Option("--retry", help="Queue again the sources that were set aside.")
    ] = False,
    url: options.Url = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """Show what is stored, queued and failed."""
    from wvsdb.store import queue
    from wvsdb.workflows.database import open_database

    with open_database(url) as conn:
        if retry:
            tell(f"Queued {queue.retry_failed(conn):,} sources again.")
        print_rows(("topic", "item", "value"), conn.execute("SELECT * FROM wvsdb.status"), output_format)
