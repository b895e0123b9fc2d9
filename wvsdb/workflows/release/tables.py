"""A release's tables, as an export has them."""

import dataclasses
import re
from collections.abc import Iterable

from psycopg import sql

from wvsdb.columns import CATALOG, PROBABILITY_CLASSES, distinct_names, probability_field
from wvsdb.formats.export import Column, OutputTable
from wvsdb.store.connection import Connection, scalar
from wvsdb.store.releases import SIMULATED_WARNING, Release
from wvsdb.store.streaming import stream_rows
from wvsdb.workflows.query_files import output_table

# CSV has no place for a remark, so every table of such a release has this column.
_SIMULATED = Column("simulated_model", "bool", SIMULATED_WARNING, ucd="meta.code")
_BOOKKEEPING = ("release", "series_band", "photometry_version", "feature_version")


def catalog(conn: Connection, release: Release) -> OutputTable:
    """The columns of `catalog` and `iau_name`, with a column for each class in place of `probabilities`."""
    names = [field.name for field in CATALOG if field.name != "probabilities"]
    names.insert(names.index("name") + 1, "iau_name")
    model_classes = scalar(
        conn, "SELECT classes FROM wvsdb.model_versions WHERE model_version = %s", [release.model_version]
    )
    codes = [code for code in model_classes if code not in PROBABILITY_CLASSES]
    fields = [probability_field(code) for code in codes]
    labels = distinct_names([*names, *(re.sub("[^a-z0-9_]", "_", field.name) for field in fields)])[
        len(names) :
    ]
    values = [sql.SQL("(probabilities -> {})::float8").format(code) for code in codes]
    computed = [
        (value, Column(label, "float64", field.doc, ucd=field.ucd))
        for value, label, field in zip(values, labels, fields, strict=True)
    ]
    return _table(conn, release, "catalog", "release_stars", names, "source_id", computed)


def features(conn: Connection, release: Release) -> OutputTable:
    return _table(
        conn, release, "features", "release_features", _columns(conn, "release_features"), "source_id"
    )


def light_curves(conn: Connection, release: Release) -> OutputTable:
    order = "source_id, survey, series_band, mjd, frame_id, mag"
    return _table(conn, release, "light_curves", "release_epochs", _columns(conn, "release_epochs"), order)


def _columns(conn: Connection, view: str) -> list[str]:
    description = conn.execute(f"SELECT * FROM wvsdb.{view} LIMIT 0").description or ()
    return [column.name for column in description if column.name not in _BOOKKEEPING]


def _table(
    conn: Connection,
    release: Release,
    name: str,
    view: str,
    stored: Iterable[str],
    order: str,
    computed: Iterable[tuple[sql.Composable, Column]] = (),
) -> OutputTable:
    extras = [*computed, *([(sql.SQL("true"), _SIMULATED)] if release.simulated else [])]
    values = [
        *map(sql.Identifier, stored),
        *(sql.SQL("{} AS {}").format(value, sql.Identifier(column.name)) for value, column in extras),
    ]
    # The catalogue is read by its key, in order. Through a view's join, the server would sort it.
    key, value = (
        ("release_id", release.release_id) if view == "release_stars" else ("release", release.release)
    )
    query = sql.SQL(f"SELECT {{}} FROM wvsdb.{view} WHERE {key} = {{}} ORDER BY {order}").format(
        sql.SQL(", ").join(values), value
    )
    table = output_table(stream_rows(conn, query.as_string(conn)))
    described = {column.name: column for _, column in extras}
    return dataclasses.replace(
        table,
        columns=[described.get(column.name, column) for column in table.columns],
        name=name,
        title=release.title,
        notes=[*release.warnings, f"Model: {release.model_version}.", *filter(None, [release.note])],
    )
