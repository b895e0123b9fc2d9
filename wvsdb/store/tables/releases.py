"""Frozen catalogues. `db/70_releases.sql` has the triggers that keep them so."""

from typing import Any

import sqlalchemy as sa

from wvsdb.columns import CATALOG
from wvsdb.store.tables.base import column, metadata, optional, role_name, shared, timestamp

releases = sa.Table(
    "releases",
    metadata,
    column("release_id", int, "Key of the release.", sa.Identity(), primary_key=True),
    shared("release", unique=True),
    column("note", str, "The curator's description.", nullable=True),
    column(
        "selection", dict, "Its `classes`, `thresholds` (beyond the `model_thresholds`) and SQL `condition`."
    ),
    shared("model_version", sa.ForeignKey("model_versions.model_version")),
    shared("feature_version"),
    column("wvsdb_version", str, "The version of wvsdb that made the release."),
    timestamp("created_at", "When its snapshot was taken."),
    role_name("created_by", "Who made it."),
    comment="Every release. Rows are immutable.",
)


def _release_id() -> sa.Column[Any]:
    # The trigger that admits a release's rows checks the key once a statement; a foreign key would for each row.
    return column("release_id", int, "Key of the release.", primary_key=True, autoincrement=False)


release_stars = sa.Table(
    "release_stars",
    metadata,
    _release_id(),
    shared("photometry_version"),
    shared("source_id", primary_key=True, autoincrement=False),
    shared("classification_id"),
    *optional(*(field.name for field in CATALOG if field.name != "source_id"), "iau_name"),
    sa.Index(None, "source_id", "photometry_version"),
    comment="The rows of `catalog` as each release found them; read them through `release_catalog`.",
)

release_omissions = sa.Table(
    "release_omissions",
    metadata,
    _release_id(),
    column("photometry_version", int, "State of the photometry behind its class.", nullable=True),
    shared("source_id", primary_key=True, autoincrement=False),
    *optional("classification_id"),
    column("merged_into", sa.BigInteger, "The source that had absorbed it.", nullable=True),
    *optional("probability", "class", "subclass", "class_origin"),
    column("reason", str, "`class`, `threshold`, `condition`, `not_classified`, `set_aside` or `merged`."),
    comment="The sources that each release left out, and why.",
)

release_counts = sa.Table(
    "release_counts",
    metadata,
    _release_id(),
    column("kind", str, "`class`, `omitted` (by reason) or `flag`.", primary_key=True),
    column("item", str, "The class, reason or flag.", primary_key=True),
    column("n_stars", sa.BigInteger, "Number of stars."),
    comment="Each release's stars counted by class and by flag, and those left out by reason.",
)

release_files = sa.Table(
    "release_files",
    metadata,
    _release_id(),
    column("file_name", str, "Its path in an export.", primary_key=True),
    column("content", sa.LargeBinary, "Its bytes."),
    comment="The acknowledgements, validation report and figures, as they stood when each release was made.",
)

iau_names = sa.Table(
    "iau_names",
    metadata,
    shared("source_id", primary_key=True, autoincrement=False),
    column("coordinates", str, "The name's Jhhmmss.ss+ddmmss.s.", index=True),
    column("place", int, "How many stars had these coordinates in their name before this one."),
    comment="What makes the `iau_name` that a source gets in its first release, and keeps. Append-only.",
)
