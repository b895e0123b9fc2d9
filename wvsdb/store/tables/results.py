"""Features, classifications, and the queue of work that makes them."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

from wvsdb.store.tables.base import column, metadata, optional, shared, timestamp

_PERIOD_COLUMNS = ("period_days", "period_err_days", "rival_period_days", "second_period_days", "epoch_bjd")

installation = sa.Table(
    "installation",
    metadata,
    column("only_row", bool, "Always true.", primary_key=True, server_default="true"),
    column("wvsdb_version", str, "The version of wvsdb that last set up the schema."),
    column("digest", str, "Checksum of what that version installs."),
    shared("feature_version"),
    sa.CheckConstraint("only_row", name="only_row"),
    comment="What `wvsdb init` installed.",
)

feature_slots = sa.Table(
    "feature_slots",
    metadata,
    column(
        "slot", int, "Place in `measurements.feature_values`, from 1.", primary_key=True, autoincrement=False
    ),
    column("name", str, "The feature's column in `features`.", unique=True),
    column("description", str, "Its meaning and unit."),
    comment="Every feature ever stored. A changed formula gets a new name and a new slot.",
)

measurements = sa.Table(
    "measurements",
    metadata,
    shared("source_id", primary_key=True),
    shared("photometry_version", primary_key=True),
    shared("feature_version", primary_key=True),
    shared("system"),
    shared("period_verdict"),
    *optional("rival_kind"),
    shared("flags"),
    column("feature_values", ARRAY(sa.Double), "Features by slot; NaN where one cannot be measured."),
    comment="Features as arrays; read them through `features` and `feature_history`.",
)

classifications = sa.Table(
    "classifications",
    metadata,
    shared("classification_id", sa.Identity(), primary_key=True),
    shared("source_id"),
    shared("photometry_version"),
    shared("feature_version"),
    timestamp("classified_at", "When it was made."),
    *optional("probability", "anomaly_score", *_PERIOD_COLUMNS),
    shared("model_version", sa.ForeignKey("model_versions.model_version")),
    shared("class"),
    *optional("subclass"),
    shared("period_verdict"),
    *optional("rival_kind"),
    shared("sample"),
    shared("flags"),
    shared("probabilities"),
    column("votes", dict, "Share of the trees that voted for each class, before calibration."),
    sa.Index(None, "source_id", "classification_id"),
    comment="Every class that a model ever gave, with the photometry and features behind it. Append-only.",
)

current_results = sa.Table(
    "current_results",
    metadata,
    shared("source_id", primary_key=True, autoincrement=False),
    *optional("classification_id", "photometry_version", "feature_version"),
    *optional("probability", "anomaly_score", *_PERIOD_COLUMNS, "gls_period_days", "amplitude_mag"),
    *optional("w1_mag", "w1_err_mag", "w2_mag", "w2_err_mag", "n_epochs"),
    *optional("model_version", "class", "subclass", "period_verdict", "rival_kind", "sample"),
    *optional("class_origin", "period_origin", "flags", "probabilities"),
    sa.Index(None, "class", "period_days"),
    sa.Index(None, "class", "probability"),
    sa.Index(None, "class", "period_verdict"),
    sa.Index(None, "period_days"),
    comment="Each source's newest result with any person's correction; kept by `wvsdb.publish_results`.",
)

jobs = sa.Table(
    "jobs",
    metadata,
    shared("source_id", primary_key=True, autoincrement=False),
    column("attempts", int, "Times that a worker has started on it.", server_default="0"),
    column("worker_pid", int, "Server process of the worker that last took it.", nullable=True),
    column("failed", bool, "Whether it has been set aside.", server_default="false"),
    column("error", str, "What went wrong in the last attempt.", nullable=True),
    timestamp("queued_at", "When it was last queued."),
    sa.Index("jobs_waiting_idx", "attempts", "source_id", postgresql_where=sa.text("NOT failed")),
    comment="Sources whose features or class are out of date.",
)

sweeps = sa.Table(
    "sweeps",
    metadata,
    column("sweep_id", int, "Key of the request.", sa.Identity(), primary_key=True),
    timestamp("queued_at", "When it was made."),
    comment="Requests for a worker to queue whatever a new model or feature version has outdated.",
)
