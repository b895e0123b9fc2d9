"""What people and catalogues say the stars are."""

import sqlalchemy as sa

from wvsdb.store.tables.base import column, metadata, optional, role_name, shared, timestamp

label_imports = sa.Table(
    "label_imports",
    metadata,
    column("import_id", int, "Key of the import.", sa.Identity(), primary_key=True),
    column("origin", str, "The person, catalogue or model."),
    column("credit", str, "What to cite for its labels.", nullable=True),
    column("path", str, "The file, or the archive's address and table."),
    column("sha256", str, "Checksum of the file's bytes; NULL for a download.", nullable=True),
    timestamp("imported_at", "When it was imported."),
    role_name("imported_by", "Who imported it."),
    comment="Every file or download that added labels.",
)

labels = sa.Table(
    "labels",
    metadata,
    shared("label_id", sa.Identity(), primary_key=True),
    column("kind", str, "Who made it: `person`, `catalogue` or `model`.", server_default="person"),
    role_name("origin", "The person, catalogue or model."),
    column("source_id", sa.BigInteger, "The source, if named outright.", nullable=True),
    column("object_id", str, "The table's id for the star, or its name if it gives no id.", nullable=True),
    column("star_name", str, "The table's name for the star, if it gives an id too.", nullable=True),
    *optional("ra", "dec"),
    column("type", str, "The variability type, as the table wrote it.", nullable=True),
    column("class", str, "Class or subclass code.", sa.ForeignKey("classes.code"), nullable=True),
    column("doubt", str, "`uncertain` or `ambiguous`, if the type says so.", nullable=True),
    column(
        "allowed_classes",
        list,
        "For a type with no class: those that it allows; NULL for all.",
        nullable=True,
    ),
    column("period_days", float, "The period that it gives.", unit="d", nullable=True),
    column("note", str, "Free text.", nullable=True),
    column("radius_arcsec", sa.REAL, "How far a source may be to match.", unit="arcsec", nullable=True),
    column("dataset", str, "The data set in which `object_id` is an id.", nullable=True),
    column("id_key", str, "`object_id` as `wvsdb.name_key` simplifies it.", nullable=True, index=True),
    column("star_name_key", str, "The same for `star_name`.", nullable=True),
    column("import_id", int, "Key of the import.", sa.ForeignKey("label_imports.import_id"), nullable=True),
    column(
        "supersedes",
        sa.BigInteger,
        "The label that this one replaces; with no class, type or period, withdraws.",
        sa.ForeignKey("labels.label_id"),
        nullable=True,
    ),
    timestamp("created_at", "When it was added."),
    role_name("created_by", "The role that added it."),
    sa.CheckConstraint("kind IN ('person', 'catalogue', 'model')", name="kind"),
    sa.CheckConstraint("doubt IN ('uncertain', 'ambiguous')", name="doubt"),
    sa.CheckConstraint("period_days > 0 AND period_days < 'Infinity'", name="positive_period"),
    sa.CheckConstraint("radius_arcsec > 0 AND radius_arcsec <= 30", name="radius"),
    sa.CheckConstraint("num_nonnulls(source_id, object_id, ra, supersedes) > 0", name="names_a_star"),
    sa.CheckConstraint("num_nonnulls(class, type, period_days, supersedes) > 0", name="says_something"),
    sa.Index("labels_q3c_idx", sa.text('q3c_ang2ipix(ra, "dec")')),
    # Partial, since an imported catalogue leaves these NULL in millions of rows.
    *(
        sa.Index(None, name, unique=name == "supersedes", postgresql_where=sa.text(f"{name} IS NOT NULL"))
        for name in ("source_id", "star_name_key", "supersedes")
    ),
    comment="Every label ever given. Append-only: a correction is a new row.",
)

label_matches = sa.Table(
    "label_matches",
    metadata,
    shared("label_id", primary_key=True, autoincrement=False),
    shared("source_id", index=True),
    column(
        "outcome",
        str,
        "`kept`, or why not: `uncertain`, `ambiguous`, `no_class`, `overruled`, `conflicting`, `duplicate`.",
        nullable=True,
    ),
    comment="The source of each label that is not superseded, kept by `wvsdb.refresh_labels`.",
)

source_labels = sa.Table(
    "source_labels",
    metadata,
    shared("source_id", primary_key=True, autoincrement=False),
    *optional("label_id", "label", "label_origin"),
    column("by_person", bool, "Whether a person gave the class, so that it outranks the model."),
    column("period_days", float, "A person's period, which outranks the model.", unit="d", nullable=True),
    column("period_origin", str, "The person who gave that period.", nullable=True),
    comment="The label in force for each source, kept by `wvsdb.refresh_labels`.",
)
