"""Commands on a timetable. The command line, which knows how to run them, passes a `Runner`."""

import contextlib
import io
import os
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cronsim import CronSim, CronSimError

from wvsdb.errors import InputError
from wvsdb.store import schedules
from wvsdb.store.connection import Connection, storable

# Runs a wvsdb command in this process, and gives its exit status.
Runner = Callable[[Sequence[str]], int]

MAX_DEATHS = 3
_OUTPUT_CHARACTERS = 4000
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


def next_time(cron: str, after: datetime) -> datetime:
    fields = _NICKNAMES.get(cron.lower(), cron)
    try:
        if len(fields.split()) > 5:  # cronsim would take the first for seconds
            raise CronSimError("too many fields")
        return next(CronSim(fields, after.astimezone(UTC)))
    except (CronSimError, StopIteration, ValueError) as error:
        raise InputError(
            f"Cannot use the timetable {cron!r}: {str(error) or 'it never comes'}. Give five quoted fields, "
            f"such as '30 2 * * mon', or one of {', '.join(_NICKNAMES)}."
        ) from error


def filled_in(word: str, due_at: datetime) -> str:
    due_at = due_at.astimezone(UTC)
    return word.replace("{date}", f"{due_at:%Y-%m-%d}").replace("{time}", f"{due_at:%H%M%S}")


def require_new_each_time(name: str, cron: str) -> None:
    """Refuse the name of something that is never overwritten, if two runs would both use it."""
    first = next_time(cron, datetime.now(UTC).replace(hour=0, minute=0, second=0) - timedelta(seconds=1))
    if "{date}" not in name or filled_in(name, first) == filled_in(name, next_time(cron, first)):
        lacking = "{time}" if "{date}" in name else "{date}"
        raise InputError(f"A later run would find that {name} exists already. Put {lacking} in the name.")


def add_schedule(conn: Connection, name: str, cron: str, command: Sequence[str]) -> datetime:
    """Store a command to be run from the present folder; gives the time of its first run."""
    if not name.strip():
        raise InputError("A schedule needs a name.")
    first_run_at = next_time(cron, schedules.now(conn))
    schedules.add(conn, name, cron, command, str(Path.cwd()), first_run_at)
    return first_run_at


def run_if_due(conn: Connection, url: str, schedule_id: int, runner: Runner) -> None:
    """Run a due schedule once, however many of its times have passed, unless another process is at it.

    A run that is interrupted, or that loses the server, stays due. The command runs in this process, so it
    cannot outlive the lock.
    """
    with schedules.claim(conn, schedule_id) as run:
        if run is None:
            return
        run_id = schedules.begin_run(conn, run)
        try:
            status, output = _execute(run, url, runner)
        except KeyboardInterrupt:
            schedules.end_run(conn, run, run_id, "interrupted", "", run.due_at)
            raise
        outcome = "failed" if status else "done"
        schedules.end_run(conn, run, run_id, outcome, output, next_time(run.cron, schedules.now(conn)))


def _execute(run: schedules.DueRun, url: str, runner: Runner) -> tuple[int, str]:
    if run.n_deaths >= MAX_DEATHS:
        return 1, f"Its process died in each of {run.n_deaths} tries."
    command = [filled_in(word, run.due_at) for word in run.command]
    if run.n_tries and command[:2] == ["release", "create"]:
        command.insert(2, "--resume")  # the release may be there, without its export
    os.environ["WVSDB_URL"] = url
    rows, messages = io.StringIO(), io.StringIO()
    try:
        with (
            contextlib.chdir(run.folder),
            contextlib.redirect_stdout(rows),
            contextlib.redirect_stderr(messages),
        ):
            status = runner(command)
    except Exception as error:
        return 1, storable(repr(error))
    return status, storable((rows.getvalue() + messages.getvalue()).strip()[-_OUTPUT_CHARACTERS:])
