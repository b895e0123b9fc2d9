"""`wvsdb demo`: a simulated field through the whole pipeline."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from wvsdb.cli import options
from wvsdb.cli.output import Format, print_rows, progress, tell


def demo(
    stars: Annotated[int, typer.Option(min=1, help="Simulated stars in the field.")] = 300,
    url: options.Url = None,
) -> None:
    """Simulate a field, load it, classify it and query it, in a database of its own."""
    from wvsdb.store.connection import connect
    from wvsdb.workflows.demo import QUERIES, fill_demo_database

    with progress("Classifying") as show:
        demo_url = fill_demo_database(url, stars, show)
    with connect(demo_url) as conn:
        for question, query in QUERIES:
            print(f"\n-- {question}\n{query};\n")
            cursor = conn.execute(query)
            print_rows([column.name for column in cursor.description or ()], cursor, Format.TABLE)
    command = "wvsdb" if shutil.which("wvsdb") else shlex.quote(str(Path(sys.executable).with_name("wvsdb")))
    option = (
        f"--url {'URL_OF_wvsdb_demo' if url else shlex.quote(demo_url)}"  # a given URL may hold a password
    )
    tell(
        "\nThese stars are simulated, and are kept apart from your own, in the database wvsdb_demo. To see them:\n"
        f"  {command} serve {option}\n  {command} sql {option} 'SELECT * FROM wvsdb.catalog'"
    )
