"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from wvsdb.cli.output import Format

Url = Annotated[
    str | None,
    typer.Option(
        "--url",
        envvar="WVSDB_URL",
        help="PostgreSQL server to use. Default: the embedded one in WVSDB_HOME.",
        show_default=False,
    ),
]
OutputFormat = Annotated[Format, typer.Option("--format", help="How to print rows.", case_sensitive=False)]
Jobs = Annotated[
    int | None, typer.Option("--jobs", "-j", min=1, help="Processes to use. Default: one a core.")
]
Paths = Annotated[
    list[Path], typer.Argument(help="Photometry files, or folders of them.", show_default=False)
]
Sources = Annotated[
    Path | None,
    typer.Option("--sources", help="Table of ids, positions and names, for photometry keyed by object id."),
]
Survey = Annotated[
    str | None, typer.Option("--survey", help="Survey name for plain tables that are not WISE.")
]
