"""Searches of the catalogue whose cost follows the rows that they give, not the rows that are stored.

Run them with sequential scans turned off, as `wvsdb.sources_within` asks.
"""

from dataclasses import dataclass
from typing import Any, Literal

from psycopg import sql

from wvsdb.columns import Row
from wvsdb.store.connection import Connection, scalar
from wvsdb.store.records import records

PAGE_ROWS = 50
MAX_POINTS = 1000
_SAMPLED_ROWS = 10_000
_FEWEST_SAMPLED = 100  # with fewer matches in the sample, the indexes find them all sooner

Order = Literal["source", "period", "-period", "-probability"]
_SORT_COLUMNS = {"period": "period_days", "probability": "probability"}
_POINT = 'source_id, name, ra, "dec", class, period_days, amplitude_mag'


@dataclass(frozen=True, slots=True)
class Cone:
    ra_deg: float
    dec_deg: float
    radius_arcsec: float

    @property
    def sources(self) -> sql.Composed:
        """A FROM item of `source_id` and `separation_arcsec`, nearest first."""
        return sql.SQL(
            """(SELECT * FROM wvsdb.sources_within({}::float8, {}::float8, {}::float8)
            ORDER BY separation_arcsec, source_id OFFSET 0)"""
        ).format(self.ra_deg % 360 % 360, self.dec_deg, self.radius_arcsec)


@dataclass(frozen=True, slots=True)
class Search:
    """Conditions that a star must all meet. None is no condition."""

    source_ids: tuple[int, ...] | None = None
    cone: Cone | None = None
    class_code: str | None = None
    subclass: str | None = None
    min_period_days: float | None = None
    max_period_days: float | None = None
    min_probability: float | None = None
    max_probability: float | None = None
    verdict: str | None = None
    order: Order = "source"  # in a cone, nearest first. A star with no value to sort by is left out.

    @property
    def sort_column(self) -> str:
        return _SORT_COLUMNS.get(self.order.lstrip("-"), "separation_arcsec" if self.cone else "source_id")


@dataclass(frozen=True, slots=True)
class Points:
    """Stars to plot: `source_id`, `name`, `ra`, `dec`, `class`, `period_days` and `amplitude_mag`."""

    rows: tuple[tuple[Any, ...], ...]
    kind: Literal["all", "sample", "first"]
    n_matches: int | None  # an estimate for a sample; None where only the first were read


def read_page(conn: Connection, search: Search, after: tuple[float, int] | None) -> tuple[list[Row], bool]:
    """The rows that follow a value of the sort column and a source id, and whether there are more."""
    rows = records(conn, ordered_query(search, after=after, limit=PAGE_ROWS + 1))
    return rows[:PAGE_ROWS], len(rows) > PAGE_ROWS


def ordered_query(
    search: Search, columns: str = "*", after: tuple[float, int] | None = None, limit: int | None = None
) -> sql.Composed:
    """Columns of `catalog`, and in a cone `separation_arcsec`."""
    key = sql.Identifier(search.sort_column)
    direction, beyond = ("DESC", "<") if search.order.startswith("-") else ("ASC", ">")
    conditions = _conditions(search)
    if after and search.sort_column == "source_id":
        conditions += sql.SQL(" AND source_id > {}").format(after[1])
    elif after:
        conditions += sql.SQL(
            f" AND {{key}} {beyond}= {{0}}::float8 AND ({{key}}, source_id) {beyond} ({{0}}::float8, {{1}})"
        ).format(*after, key=key)
    return sql.SQL(
        f"SELECT {columns} FROM {{}} WHERE {{}} ORDER BY {{}} {direction}, source_id {direction} LIMIT {{}}"
    ).format(_stars(search), conditions, key, limit)


def read_points(conn: Connection, search: Search) -> Points:
    """Every match if there are few, and otherwise a sample, or the first that the index gives."""
    if search.cone is None and search.source_ids is None:
        share = min(_SAMPLED_ROWS / (scalar(conn, "SELECT max(source_id) FROM wvsdb.sources") or 1), 1)
        table = "sources" if search == Search() else "current_results"
        sampled = sql.SQL(
            f"(SELECT source_id FROM wvsdb.{table} TABLESAMPLE SYSTEM ({{}}) REPEATABLE (0) WHERE {{}})"
        ).format(100 * share, _conditions(search))
        rows, n_found = _some_of(conn, sampled)
        if share == 1 or n_found >= _FEWEST_SAMPLED:
            is_all = share == 1 and n_found == len(rows)
            return Points(rows, "all" if is_all else "sample", round(n_found / share))
    query = sql.SQL(f"SELECT {_POINT} FROM {{}} WHERE {{}} LIMIT {MAX_POINTS + 1}")
    rows = tuple(conn.execute(query.format(_stars(search), _conditions(search)), binary=True))
    return Points(rows, "all", len(rows)) if len(rows) <= MAX_POINTS else Points(rows[:-1], "first", None)


def _some_of(conn: Connection, ids: sql.Composed) -> tuple[tuple[tuple[Any, ...], ...], int]:
    query = sql.SQL(
        f"""SELECT c.*, n_found
        FROM (
            SELECT source_id AS id, count(*) OVER () AS n_found FROM {{}} AS ids
            ORDER BY hashint8(source_id) LIMIT {MAX_POINTS}) AS chosen,
            LATERAL (SELECT {_POINT} FROM wvsdb.catalog WHERE source_id = id OFFSET 0) AS c"""
    ).format(ids)
    rows = conn.execute(query, binary=True).fetchall()
    return tuple(row[:-1] for row in rows), rows[0][-1] if rows else 0


def _stars(search: Search) -> sql.Composable:
    if search.cone is None:
        return sql.SQL("wvsdb.catalog")
    return sql.SQL(
        """{} AS near (id, separation_arcsec),
        LATERAL (SELECT * FROM wvsdb.catalog WHERE source_id = near.id OFFSET 0) AS c"""
    ).format(search.cone.sources)


def _conditions(search: Search) -> sql.Composed:
    tests = {
        "source_id = ANY ({}::bigint[])": None if search.source_ids is None else list(search.source_ids),
        "class = {}": search.class_code,
        "subclass = {}": search.subclass,
        "period_days >= {}::float8": search.min_period_days,
        "period_days <= {}::float8": search.max_period_days,
        "probability >= {}::float8": search.min_probability,
        "probability <= {}::float8": search.max_probability,
        "period_verdict = {}": search.verdict,
    }
    conditions: list[sql.Composable] = [
        sql.SQL(test).format(value) for test, value in tests.items() if value is not None
    ]
    if search.order != "source":
        conditions.append(sql.SQL("{} IS NOT NULL").format(sql.Identifier(search.sort_column)))
    if search.class_code is None and (search.min_probability, search.max_probability) != (None, None):
        # Always true, but the index on probability starts with the class.
        conditions.append(sql.SQL("class = ANY (ARRAY(SELECT code FROM wvsdb.classes))"))
    return sql.SQL(" AND ").join(conditions or [sql.SQL("true")])


def named(conn: Connection, name: str) -> list[Row]:
    """The sources with this name or alias or, failing that, this `source_id`."""
    found = records(conn, 'SELECT source_id, name, ra, "dec" FROM wvsdb.lookup(%s)', [name])
    if found or not (name.isascii() and name.isdigit() and len(name) < 19):
        return found
    query = 'SELECT source_id, name, ra, "dec" FROM wvsdb.sources WHERE source_id = wvsdb.resolve(%s::bigint)'
    return records(conn, query, [name])


def names_starting(conn: Connection, start: str, limit: int) -> list[Row]:
    """Some of the sources with an alias that starts so."""
    query = """SELECT DISTINCT source_id, name
        FROM (
            SELECT source_id, alias_key FROM wvsdb.source_aliases WHERE alias_key >= wvsdb.name_key(%(start)s)
            ORDER BY alias_key LIMIT %(limit)s) AS following
        JOIN wvsdb.sources USING (source_id)
        WHERE starts_with(alias_key, wvsdb.name_key(%(start)s)) ORDER BY name"""
    return records(conn, query, {"start": start, "limit": limit})


def parse_position(conn: Connection, text: str) -> tuple[float, float] | None:
    [(ra_deg, dec_deg)] = conn.execute("SELECT * FROM wvsdb.parse_position(%s)", [text])
    return None if ra_deg is None else (ra_deg, dec_deg)
