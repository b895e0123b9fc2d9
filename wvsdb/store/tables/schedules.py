"""Timetables, and what their runs have done."""

import sqlalchemy as sa

from wvsdb.store.tables.base import column, metadata, role_name, timestamp

_TIME = sa.DateTime(timezone=True)

schedules = sa.Table(
    "schedules",
    metadata,
    column("schedule_id", int, "Key of the schedule.", sa.Identity(), primary_key=True),
    column("name", str, "Its name.", unique=True),
    column("cron", str, "When it runs: minute, hour, day of month, month and day of week, in UTC."),
    column("command", list, "The wvsdb command that it runs, word by word."),
    column("folder", str, "The folder in which the command runs."),
    column("next_run_at", _TIME, "When it is next due; in the past while it waits or runs."),
    role_name("created_by", "Who added it."),
    comment="Commands that `wvsdb work` runs on a timetable.",
)

schedule_runs = sa.Table(
    "schedule_runs",
    metadata,
    column("run_id", sa.BigInteger, "Key of the run.", sa.Identity(), primary_key=True),
    column("schedule_id", int, "Its schedule.", sa.ForeignKey("schedules.schedule_id", ondelete="CASCADE")),
    column("due_at", _TIME, "When it was due."),
    timestamp("started_at", "When it started."),
    column("finished_at", _TIME, "When it ended; NULL if it is running or its process died.", nullable=True),
    column("outcome", str, "`done`, `failed` or `interrupted`; NULL until it ends.", nullable=True),
    column("output", str, "The end of what it printed.", nullable=True),
    sa.Index(None, "schedule_id", "run_id"),
    comment="The latest thousand runs of each schedule.",
)

watched_files = sa.Table(
    "watched_files",
    metadata,
    column("path", str, "A file that a watched folder held.", primary_key=True),
    column("signature", str, "Its size and times, and how it was loaded. A change makes it new again."),
    comment="Files that a watched folder need not read again.",
)
