"""Searches of the catalogue whose cost follows the rows that they give, not the rows that are stored.

Run them with sequential scans turned off, as `wvsdb.sources_within` asks.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal

from psycopg import sql

from wvsdb.columns import Row
from wvsdb.store.connection import Connection, scalar
from wvsdb.store.records import records

PAGE_ROWS = 50
MAX_POINTS = 1000
_SAMPLED_ROWS = 10_000
_FEWEST_SAMPLED = 100  # with fewer matches in the sample, the indexes find them all sooner
_TRIAL_IDS = 10_000
_TRIAL_SHARES = (1 / 64, 1 / 16, 1 / 4)  # of a cone's radius
_NARROWEST_TRIAL_ARCSEC = 120

Order = Literal["source", "period", "-period", "-probability"]
_SORT_COLUMNS = {"period": "period_days", "probability": "probability"}
_POINT = 'source_id, name, ra, "dec", class, period_days, amplitude_mag'
_ROW_OF_ID = "LATERAL (SELECT * FROM wvsdb.catalog WHERE source_id = id OFFSET 0) AS c"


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
    max_source_id: int | None = None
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
    rows = _first_rows(conn, search, "*", after, PAGE_ROWS + 1)
    return rows[:PAGE_ROWS], len(rows) > PAGE_ROWS


def _first_rows(
    conn: Connection, search: Search, columns: str, after: tuple[float, int] | None, limit: int
) -> list[Row]:
    """Where matches are plentiful, a small part of the search fills the limit, and the rest need not be sorted."""
    for part in _leading_parts(search, after):
        if len(rows := records(conn, ordered_query(part, columns, after, limit))) == limit:
            return rows
    return records(conn, ordered_query(search, columns, after, limit))


def _leading_parts(search: Search, after: tuple[float, int] | None) -> list[Search]:
    if search.order != "source":
        return []
    if search.cone is None:
        return [replace(search, max_source_id=(after[1] if after else 0) + _TRIAL_IDS)]
    start_arcsec = after[0] if after else 0
    widths = (share * (search.cone.radius_arcsec - start_arcsec) for share in _TRIAL_SHARES)
    return [
        replace(search, cone=replace(search.cone, radius_arcsec=start_arcsec + width))
        for width in widths
        if width > _NARROWEST_TRIAL_ARCSEC
    ]


def ordered_query(
    search: Search, columns: str = "*", after: tuple[float, int] | None = None, limit: int | None = None
) -> sql.Composed:
    """Columns of `catalog`, and in a cone `separation_arcsec`."""
    key = search.sort_column
    direction, beyond = ("DESC", "<") if search.order.startswith("-") else ("ASC", ">")
    # The planner takes class, period and probability to be independent, so it would walk the whole key for a rare
    # mixture of them. Adding 0 makes it use their indexes.
    is_rare = limit and search.max_source_id is None and _table(search) != "wvsdb.sources"
    source_id = "source_id + 0" if is_rare else "source_id"
    order = (
        f"ORDER BY {source_id}"
        if key == "source_id"
        else f"ORDER BY {key} {direction}, source_id {direction}"
    )
    conditions = _conditions(search)
    if after and key == "source_id":
        conditions += sql.SQL(f" AND {source_id} > {{}}").format(after[1])
    elif after:
        conditions += sql.SQL(
            f" AND {key} {beyond}= {{0}}::float8 AND ({key}, source_id) {beyond} ({{0}}::float8, {{1}})"
        ).format(*after)
    chosen = sql.SQL(f"WHERE {{}} {order} LIMIT {{}}").format(conditions, limit)
    if search.cone:
        template = f"SELECT {columns} FROM {{}} AS near (id, separation_arcsec), {_ROW_OF_ID} {{}}"
        return sql.SQL(template).format(search.cone.sources, chosen)
    if limit is None:
        return sql.SQL(f"SELECT {columns} FROM wvsdb.catalog {{}}").format(chosen)
    # From one table first: a merge join would read the others from their start for every page.
    ids = f"(SELECT source_id AS id FROM {_table(search)} {{}}) AS ids"
    return sql.SQL(f"SELECT {columns} FROM {ids}, {_ROW_OF_ID} {order}").format(chosen)


def read_points(conn: Connection, search: Search) -> Points:
    """Every match if there are few, and otherwise a sample, or the first that the index gives."""
    if search.cone:
        rows = tuple(tuple(row.values()) for row in _first_rows(conn, search, _POINT, None, MAX_POINTS + 1))
    else:
        share = min(_SAMPLED_ROWS / (scalar(conn, "SELECT max(source_id) FROM wvsdb.sources") or 1), 1)
        sample = f"TABLESAMPLE SYSTEM ({100 * share}) REPEATABLE (0)"
        rows, n_found = _some_of(conn, search, sample, None)
        if share == 1 and n_found == len(rows):
            return Points(rows, "all", n_found)
        if n_found >= _FEWEST_SAMPLED:
            return Points(rows[:MAX_POINTS], "sample", round(n_found / share))
        rows, _ = _some_of(conn, search, "", MAX_POINTS + 1)
    return Points(rows, "all", len(rows)) if len(rows) <= MAX_POINTS else Points(rows[:-1], "first", None)


def _some_of(
    conn: Connection, search: Search, sample: str, limit: int | None
) -> tuple[tuple[tuple[Any, ...], ...], int]:
    """A random choice from up to `limit` matches in a sample of the table, and how many matched."""
    query = sql.SQL(
        f"""SELECT {_POINT}, n_found
        FROM (
            SELECT source_id AS id, count(*) OVER () AS n_found
            FROM (SELECT source_id FROM {_table(search)} {sample} WHERE {{}} LIMIT {{}}) AS found
            ORDER BY hashint8(source_id) LIMIT {{}}) AS chosen,
            {_ROW_OF_ID}"""
    ).format(_conditions(search), limit, limit or MAX_POINTS)
    rows = conn.execute(query, binary=True).fetchall()
    return tuple(row[:-1] for row in rows), rows[0][-1] if rows else 0


def _table(search: Search) -> str:
    """A source that has no result yet meets no condition but its id."""
    return (
        "wvsdb.sources"
        if search == Search(search.source_ids, search.max_source_id)
        else "wvsdb.current_results"
    )


def _conditions(search: Search) -> sql.Composed:
    tests = {
        "source_id = ANY ({}::bigint[])": None if search.source_ids is None else list(search.source_ids),
        "source_id <= {}": search.max_source_id,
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
    # The next two change no result, but let an index serve.
    if search.verdict:
        conditions.append(
            sql.SQL("period_days IS NULL" if search.verdict == "none" else "period_days IS NOT NULL")
        )
    if search.class_code is None and (search.min_probability, search.max_probability) != (None, None):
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
