"""What people and catalogues say the stars are."""

import sqlalchemy as sa

from wvsdb.store.tables.base import column, metadata, optional, role_name, shared, timestamp

labels = sa.Table(
    "labels",
    metadata,
    shared("label_id", sa.Identity(), primary_key=True),
    column("kind", str, "Who made it: `person`, `catalogue` or `model`.", server_default="person"),
    role_name("origin", "The person, catalogue or model."),
    column("source_id", sa.BigInteger, "The source, if named outright.", nullable=True, index=True),
    *optional("ra", "dec"),
    column("class", str, "Class or subclass code.", sa.ForeignKey("classes.code"), nullable=True),
    column("period_days", float, "The period that it gives.", unit="d", nullable=True),
    column("note", str, "Free text.", nullable=True),
    column(
        "supersedes",
        sa.BigInteger,
        "The label that this one replaces.",
        sa.ForeignKey("labels.label_id"),
        nullable=True,
        unique=True,
    ),
    timestamp("created_at", "When it was added."),
    role_name("created_by", "The role that added it."),
    sa.CheckConstraint("kind IN ('person', 'catalogue', 'model')", name="kind"),
    sa.CheckConstraint("period_days > 0 AND period_days < 'Infinity'", name="positive_period"),
    comment="Every label ever given. Append-only: a correction is a new row.",
)

source_labels = sa.Table(
    "source_labels",
    metadata,
    shared("source_id", primary_key=True, autoincrement=False),
    shared("label_id", sa.ForeignKey("labels.label_id")),
    *optional("label"),
    shared("label_origin"),
    column("by_person", bool, "Whether a person gave it, so that it outranks the model."),
    column("period_days", float, "The period that the label gives.", unit="d", nullable=True),
    comment="The label in force for each source, kept by `wvsdb.refresh_labels`.",
)
