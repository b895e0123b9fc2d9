"""Storing and promoting models."""

import json

from wvsdb.errors import ModelError
from wvsdb.science.classification import Model
from wvsdb.store.connection import Connection, scalar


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
    return bool(is_new)


def promote(conn: Connection, model_version: str) -> None:
    """Make a stored model the current one, which queues a sweep of the stored classes."""
    if not scalar(
        conn, "SELECT count(*) FROM wvsdb.model_versions WHERE model_version = %s", [model_version]
    ):
        raise ModelError(f"There is no model {model_version!r}. `wvsdb models list` shows those stored.")
    conn.execute(
        """INSERT INTO wvsdb.model_promotions (model_version)
        SELECT %s EXCEPT SELECT model_version FROM wvsdb.current_model""",
        [model_version],
    )


def install_starter(conn: Connection, starter: Model) -> None:
    """Store the model that comes with wvsdb. It replaces an earlier starter, but never a user's model."""
    has_own_model = scalar(
        conn, "SELECT NOT is_starter FROM wvsdb.current_model JOIN wvsdb.model_versions USING (model_version)"
    )
    if save(conn, starter, is_starter=True) and not has_own_model:
        promote(conn, starter.name)
