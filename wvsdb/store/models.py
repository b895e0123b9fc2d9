"""Storing and promoting models."""

import json
import logging
from typing import Any

from wvsdb.errors import ModelError
from wvsdb.science.classes import BUILT_IN_CLASSES, VariableClass, top_level
from wvsdb.science.classification import Model
from wvsdb.store.connection import Connection, fetcher, scalar
from wvsdb.store.reading import read_model

log = logging.getLogger(__name__)


def save(conn: Connection, model: Model, *, is_starter: bool = False) -> bool:
    """Store a model under its name; False if it was there already."""
    with conn.transaction():
        is_new = conn.execute(
            """INSERT INTO wvsdb.model_versions
                (model_version, simulated, is_starter, classes, feature_version, feature_names, metadata)
            VALUES (%s, %s, %s, %s, %s, %s, %s::jsonb) ON CONFLICT DO NOTHING""",
            [
                model.name,
                model.simulated,
                is_starter,
                list(model.classes),
                model.feature_version,
                list(model.feature_names),
                json.dumps(model.metadata),
            ],
        ).rowcount
        if is_new:
            conn.execute("INSERT INTO wvsdb.model_files VALUES (%s, %b)", [model.name, model.to_bytes()])
        if not is_starter:
            conn.execute("INSERT INTO wvsdb.model_saves (model_version) VALUES (%s)", [model.name])
    return bool(is_new)


def current(conn: Connection) -> str:
    return str(scalar(conn, "SELECT model_version FROM wvsdb.current_model"))


def find(conn: Connection, reference: str | None) -> str:
    """The name of a stored model, from the name, its start or `current`; by default the newest."""
    if reference is None:
        newest = scalar(conn, "SELECT model_version FROM wvsdb.model_saves ORDER BY save_id DESC LIMIT 1")
        return str(newest or current(conn))
    if reference == "current":
        return current(conn)
    query = "SELECT model_version FROM wvsdb.model_versions WHERE starts_with(model_version, %s) ORDER BY 1"
    names: list[str] = [name for (name,) in conn.execute(query, [reference])]
    if reference in names:
        return reference
    if len(names) > 1:
        raise ModelError(f"{reference!r} could be any of {', '.join(names)}. Give more of the name.")
    if not names:
        raise ModelError(f"There is no model {reference!r}. `wvsdb models list` shows those stored.")
    return names[0]


LISTING_COLUMNS = (
    "model_version",
    "current",
    "simulated",
    "classes",
    "features",
    "train",
    "test",
    "created_at",
)


def listing(conn: Connection) -> list[tuple[Any, ...]]:
    """`LISTING_COLUMNS` of every model, the newest last. The counts are of this database's stars."""
    return conn.execute(
        """SELECT model_version, model_version IN (SELECT model_version FROM wvsdb.current_model), simulated, classes,
            cardinality(feature_names), counts.*, date_trunc('second', created_at)
        FROM wvsdb.model_versions AS v, LATERAL (
            SELECT count(*) FILTER (WHERE sample = 'train') AS train, count(*) FILTER (WHERE sample = 'test') AS test
            FROM wvsdb.model_samples WHERE model_version = v.model_version
        ) AS counts
        ORDER BY (SELECT max(save_id) FROM wvsdb.model_saves WHERE model_version = v.model_version) NULLS FIRST,
            created_at"""
    ).fetchall()


def read_classes(conn: Connection) -> list[VariableClass]:
    """The built-in classes in their usual order, then the users' own."""
    rows = conn.execute(
        'SELECT code, description, parent, periodic FROM wvsdb.classes WHERE NOT built_in ORDER BY code COLLATE "C"'
    )
    return [*BUILT_IN_CLASSES, *(VariableClass(*row) for row in rows)]


def add_classes(conn: Connection, model: Model) -> None:
    """Define those of a model's classes that the database lacks, and refuse any that it defines otherwise."""
    known = read_classes(conn)
    parents = {code: code for code in model.classes}
    parents |= {label: model.classes[i] for label, i in zip(model.labels, model.label_classes, strict=True)}
    for code, parent in parents.items():
        if all(entry.code != code for entry in known):
            conn.execute(
                "INSERT INTO wvsdb.classes (code, parent, description, periodic) VALUES (%s, nullif(%s, %s), %s, %s)",
                [code, parent, code, f"From model {model.name}", parent in model.periodic_classes],
            )
        elif top_level(code, known) != parent:
            raise ModelError(
                f"Model {model.name} has {code} in class {parent}, but this database has it in class "
                f"{top_level(code, known)}. Import the model into another database."
            )


def promote(conn: Connection, model_version: str) -> None:
    """Make a stored model the current one, which queues a sweep of the stored classes."""
    conn.execute(
        """INSERT INTO wvsdb.model_promotions (model_version)
        SELECT %s EXCEPT SELECT model_version FROM wvsdb.current_model""",
        [find(conn, model_version)],
    )


def install_starter(conn: Connection, starter: Model) -> None:
    """Store the model that comes with wvsdb. It replaces an earlier starter, and a model that cannot run."""
    query = "SELECT model_version, is_starter FROM wvsdb.current_model JOIN wvsdb.model_versions USING (model_version)"
    name, is_starter = conn.execute(query).fetchone() or (None, True)
    is_new = save(conn, starter, is_starter=True)
    if is_new and is_starter:
        promote(conn, starter.name)
        return
    try:
        read_model(fetcher(conn), name).inputs([])
    except ModelError as error:
        # Workers would stop, and only they can measure the stars for its successor.
        promote(conn, starter.name)
        log.warning(
            "%s Until then, classes come from %s, which was trained on simulated stars.", error, starter.name
        )
