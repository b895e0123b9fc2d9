"""`wvsdb schedule`: commands on a timetable, which `wvsdb work` runs."""

import shlex
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from wvsdb.cli import options
from wvsdb.cli.app import make_app
from wvsdb.cli.output import Format, print_rows, tell
from wvsdb.errors import InputError

app = typer.Typer(
    no_args_is_help=True, help="Watch a folder, fetch, refresh labels or release on a timetable."
)

SCHEDULABLE = ("ingest", "fetch", "scan", "labels fetch", "labels import", "release create", "backup")
Name = Annotated[str, typer.Argument(help="The schedule's name.")]


@app.command(context_settings={"allow_interspersed_args": False})
def add(
    name: Name,
    cron: Annotated[
        str, typer.Argument(help="Five cron fields in UTC, quoted; or @hourly, @daily, @weekly, @monthly.")
    ],
    command: Annotated[
        list[str],
        typer.Argument(
            help=f"One of: {', '.join(SCHEDULABLE)}; with its arguments. {{date}} and {{time}} are filled in."
        ),
    ],
    url: options.Url = None,
) -> None:
    """Add a schedule, such as: inbox '*/5 * * * *' ingest /data/inbox"""
    from wvsdb.workflows.database import open_database
    from wvsdb.workflows.schedule import add_schedule

    words = _checked(command, cron)
    with open_database(url) as conn:
        first_run_at = add_schedule(conn, name, cron, words)
    tell(
        f"`wvsdb {shlex.join(words)}` is first due at {first_run_at:%Y-%m-%d %H:%M} UTC. `wvsdb work` runs it."
    )


@app.command("list")
def list_schedules(url: options.Url = None, output_format: options.OutputFormat = Format.TABLE) -> None:
    """Show each schedule, when it is next due and how its last run ended."""
    from wvsdb.workflows.database import open_database

    with open_database(url) as conn:
        cursor = conn.execute("SELECT * FROM wvsdb.timetable ORDER BY name")
        print_rows([column.name for column in cursor.description or ()], cursor, output_format)


@app.command()
def run(name: Name, url: options.Url = None) -> None:
    """Make a schedule due now."""
    from wvsdb.store import schedules
    from wvsdb.workflows.database import open_database

    with open_database(url) as conn:
        schedules.make_due(conn, name)
    tell(f"{name} is due. `wvsdb work` runs it.")


@app.command()
def remove(name: Name, url: options.Url = None) -> None:
    """Remove a schedule and the record of its runs."""
    from wvsdb.store import schedules
    from wvsdb.workflows.database import open_database

    with open_database(url) as conn:
        schedules.remove(conn, name)
    tell(f"Removed {name}.")


def _checked(words: list[str], cron: str) -> list[str]:
    """The command as it is stored. Its arguments are parsed now, so that a slip does not wait for the night."""
    words = words[1:] if words[0] == "wvsdb" else words
    path = next((each.split() for each in SCHEDULABLE if words[: len(each.split())] == each.split()), None)
    if path is None:
        raise InputError(f"`{shlex.join(words)}` cannot be scheduled. Choose from: {', '.join(SCHEDULABLE)}.")
    if any(word.partition("=")[0] == "--url" for word in words):
        raise InputError(
            "A scheduled command uses its worker's database. Put --url before the schedule's name."
        )
    command: Any = typer.main.get_command(make_app(path[0]))
    for word in path:
        command = command.commands[word]
    given = command.make_context(f"wvsdb {' '.join(path)}", words[len(path) :]).params
    _require_runnable(" ".join(path), given, cron)
    return [*words, "--watched"] if path == ["ingest"] and "--watched" not in words else words


def _require_runnable(command: str, given: dict[str, Any], cron: str) -> None:
    """Refuse what parses, but would fail at every run or at all but the first."""
    from wvsdb.cli.fetch import check_request
    from wvsdb.formats.labels.catalogues import catalogue_named
    from wvsdb.workflows.fetch_targets import check_cone_radius
    from wvsdb.workflows.release.create import check_name
    from wvsdb.workflows.schedule import filled_in, require_new_each_time

    if command == "fetch":
        check_request(*(given[name] for name in ("names", "targets", "cone", "truth", "per_class", "radius")))
    if given.get("cone"):
        check_cone_radius(given["cone"][2])
    if command == "release create":
        check_name(filled_in(given["name"], datetime.now(UTC)))
    for name in given.get("catalogues") or ():
        catalogue_named(name)
    for path in filter(None, [*given.get("paths", ()), *map(given.get, ("sources", "targets", "location"))]):
        if "{" not in str(path) and "://" not in str(path) and not Path(path).exists():
            raise InputError(f"There is no file or folder {path}.")
    for output in {"backup": ["file"], "release create": ["name", "export_to"]}.get(command, ()):
        if given[output]:
            require_new_each_time(str(given[output]), cron)
