"""Classes, and the models that assign them."""

import sqlalchemy as sa

from wvsdb.store.tables.base import column, metadata, optional, role_name, shared, timestamp

classes = sa.Table(
    "classes",
    metadata,
    column("code", str, "Short name, as `catalog` shows it.", primary_key=True),
    column(
        "parent", str, "The class of which this is a subclass.", sa.ForeignKey("classes.code"), nullable=True
    ),
    column("description", str, "What stars belong to it."),
    column("periodic", bool, "Whether its stars have a period.", server_default="true"),
    column("built_in", bool, "False for a class that a user added.", server_default="false"),
    comment="Classes and subclasses. Add a row to define your own.",
)

model_versions = sa.Table(
    "model_versions",
    metadata,
    column(
        "model_version", str, "The model's name, which ends in a digest of its content.", primary_key=True
    ),
    column("simulated", bool, "Whether it was trained on simulated stars."),
    column("is_starter", bool, "Whether it came with wvsdb.", server_default="false"),
    column("classes", list, "The classes that it knows."),
    shared("feature_version"),
    column("feature_names", list, "Its inputs, in order."),
    column("metadata", dict, "How it was trained: settings, counts and library versions."),
    timestamp("created_at", "When it was stored."),
    role_name("created_by", "Who stored it."),
    comment="Every model. Rows are immutable.",
)

model_files = sa.Table(
    "model_files",
    metadata,
    shared("model_version", sa.ForeignKey("model_versions.model_version"), primary_key=True),
    column("content", sa.LargeBinary, "The model file: trees and training matrix."),
    comment="Each model's file. Rows are immutable.",
)

model_saves = sa.Table(
    "model_saves",
    metadata,
    column(
        "save_id", int, "Key of the save; the highest is the newest model.", sa.Identity(), primary_key=True
    ),
    shared("model_version", sa.ForeignKey("model_versions.model_version")),
    timestamp("saved_at", "When it was trained or imported."),
    comment="Each time that a model was trained or imported, also if it was stored already. Append-only.",
)

model_promotions = sa.Table(
    "model_promotions",
    metadata,
    column(
        "promotion_id", int, "Key of the promotion; the highest is in force.", sa.Identity(), primary_key=True
    ),
    shared("model_version", sa.ForeignKey("model_versions.model_version")),
    timestamp("promoted_at", "When it became the current model."),
    role_name("promoted_by", "Who promoted it."),
    comment="Which model was current, and since when. Append-only.",
)

model_samples = sa.Table(
    "model_samples",
    metadata,
    shared("model_version", sa.ForeignKey("model_versions.model_version"), primary_key=True),
    shared("source_id", primary_key=True),
    column("sample", str, "`train` or `test`."),
    column("training_row", int, "The star's row in the training matrix.", nullable=True),
    shared("label"),
    shared("label_id", sa.ForeignKey("labels.label_id"), nullable=True),
    *optional("photometry_version"),
    sa.CheckConstraint("sample IN ('train', 'test')", name="sample"),
    comment="The stars and labels with which each model was trained and tested. Append-only.",
)

splits = sa.Table(
    "splits",
    metadata,
    shared("source_id", primary_key=True, autoincrement=False),
    column("sample", str, "`train` or `test`."),
    sa.CheckConstraint("sample IN ('train', 'test')", name="sample"),
    comment="The side of the split that a star keeps in every model. Append-only.",
)
