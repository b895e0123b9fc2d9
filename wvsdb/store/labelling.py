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


def require_same_star(conn: Connection, source_id: int, name: str) -> None:
    """An id from another database, or from a column sorted on its own, would label the wrong star."""
    query = """SELECT (SELECT name FROM wvsdb.sources WHERE source_id = wvsdb.resolve(%(id)s)),
        (SELECT bool_or(source_id = wvsdb.resolve(%(id)s)) FROM wvsdb.lookup(%(name)s))"""
    [(own_name, agrees)] = conn.execute(query, {"id": source_id, "name": name})
    if own_name and agrees is False:  # NULL for a name that a spreadsheet has mangled
        raise InputError(f"Source {source_id} is {own_name!r}; {name!r} is another star.")


def answer(
    conn: Connection,
    source_id: int,
    class_code: str | None,
    period_days: float | None,
    note: str | None,
    author: str | None,
) -> str:
    """Label or skip a star, unless that answer stands already; gives "labelled", "skipped" or "unchanged"."""
    author = author or default_author(conn)
    if (class_code or "").lower() == SKIP:
        if period_days is not None or note:
            raise InputError("A skip keeps no period or note. Leave them out, or give a class.")
        query = "SELECT EXISTS (SELECT FROM wvsdb.skipped_sources WHERE source_id = wvsdb.resolve(%s))"
        if scalar(conn, query, [source_id]):
            return "unchanged"
        skip(conn, source_id)
        return "skipped"
    if note and class_code is None and period_days is None:
        raise InputError("A note is kept with a label. Give a class or a period too.")
    query = """SELECT (origin, upper(class), period_days, note)
            IS NOT DISTINCT FROM (%s::text, upper(%s), %s::float8, %s::text)
        FROM wvsdb.matched_labels WHERE source_id = wvsdb.resolve(%s) AND kind = 'person'
        ORDER BY label_id DESC LIMIT 1"""
    if _call(conn, query, [author, class_code, period_days, note, source_id]):
        return "unchanged"
    label(conn, source_id, class_code, period_days, note, author)
    return "labelled"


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
