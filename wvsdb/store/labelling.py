"""A person's labels, skips and classes. The page, the command line and SQL all use the functions of `db/`."""

import getpass
import re
from collections.abc import Sequence
from typing import Any

import psycopg

from wvsdb.errors import InputError
from wvsdb.science.classes import UNKNOWN
from wvsdb.store.connection import Connection, scalar

SKIP = "skip"
_CLASS_CODE = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,19}")


def open_round(conn: Connection) -> int | None:
    round_id: int | None = scalar(conn, "SELECT round_id FROM wvsdb.review_rounds WHERE closed_at IS NULL")
    return round_id


def default_author(conn: Connection) -> str:
    """The login role, or the person's own account where they share the superuser, as on the embedded server."""
    return getpass.getuser() if conn.info.parameter_status("is_superuser") == "on" else conn.info.user


def find_star(conn: Connection, name: str) -> int:
    """The one source that has this name or alias, or the id written as `#123`."""
    if given := re.fullmatch(r"#([0-9]{1,18})", name):
        return int(given[1])
    found = (
        [row[0] for row in conn.execute("SELECT source_id FROM wvsdb.lookup(%s)", [name])]
        if name.strip()
        else []
    )
    if len(found) != 1:
        raise InputError(f"{len(found) or 'No'} stars are named {name!r}. Give a source_id, as '#123'.")
    return int(found[0])


def is_last_word(
    conn: Connection, source_id: int, class_code: str | None, period_days: float | None, author: str
) -> bool:
    """Whether the last label that anyone gave the star is this one, from this author."""
    query = """SELECT (origin, upper(class), period_days) IS NOT DISTINCT FROM (%s::text, upper(%s), %s::float8)
        FROM wvsdb.matched_labels WHERE source_id = %s AND kind = 'person' ORDER BY label_id DESC LIMIT 1"""
    return bool(scalar(conn, query, [author, class_code, period_days, source_id]))


def label(
    conn: Connection,
    source_id: int,
    class_code: str | None = None,
    period_days: float | None = None,
    note: str | None = None,
    author: str | None = None,
) -> int:
    arguments = [source_id, class_code, period_days, note, author or default_author(conn)]
    return int(_call(conn, "SELECT wvsdb.label_star(%s, %s, %s, %s, %s)", arguments))


def skip(conn: Connection, source_id: int) -> None:
    _call(conn, "SELECT wvsdb.skip_star(%s)", [source_id])


def undo(conn: Connection, source_id: int, author: str | None = None) -> str:
    """Take back the author's last label or skip of a star; gives "label" or "skip"."""
    return str(_call(conn, "SELECT wvsdb.undo_star(%s, %s)", [source_id, author or default_author(conn)]))


def add_class(conn: Connection, code: str, description: str, parent: str | None, *, periodic: bool) -> None:
    parents: dict[str, str | None] = dict(
        conn.execute(
            "SELECT upper(code), CASE WHEN parent IS NULL THEN code END FROM wvsdb.classes"
        ).fetchall()
    )
    if not _CLASS_CODE.fullmatch(code) or code.lower() in (UNKNOWN, SKIP):
        raise InputError(
            f"{code!r} cannot be a class. Use up to 20 letters, digits, - and _, starting with a letter."
        )
    if code.upper() in parents:
        raise InputError(f"There is a class {code} already.")
    if parent is not None and not parents.get(parent.upper()):
        raise InputError(
            f"The parent must be one of {', '.join(filter(None, parents.values()))}; not {parent!r}."
        )
    conn.execute(
        "INSERT INTO wvsdb.classes (code, description, parent, periodic) VALUES (%s, %s, %s, %s)",
        [code, description, parent and parents[parent.upper()], periodic],
    )


def _call(conn: Connection, query: str, arguments: Sequence[Any]) -> Any:
    try:
        return scalar(conn, query, arguments)
    except (psycopg.DataError, psycopg.IntegrityError) as error:
        raise InputError(error.diag.message_primary or str(error)) from error
