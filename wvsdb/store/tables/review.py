"""Rounds of active learning."""

import sqlalchemy as sa

from wvsdb.store.tables.base import column, metadata, role_name, shared, timestamp

_ROUND = "review_rounds.round_id"

review_rounds = sa.Table(
    "review_rounds",
    metadata,
    column("round_id", int, "Key of the round.", sa.Identity(), primary_key=True),
    column(
        "model_version",
        str,
        "The model that picked its stars.",
        sa.ForeignKey("model_versions.model_version"),
    ),
    column("n_pool", int, "Unlabelled stars, clear enough to judge, from which it picked."),
    timestamp("opened_at", "When it was opened."),
    role_name("opened_by", "Who opened it."),
    column(
        "closed_at", sa.DateTime(timezone=True), "When it was closed; NULL while it is open.", nullable=True
    ),
    column(
        "new_model_version",
        str,
        "The model that was trained when it closed.",
        sa.ForeignKey("model_versions.model_version"),
        nullable=True,
    ),
    comment="Rounds of review. One at most is open.",
)

review_picks = sa.Table(
    "review_picks",
    metadata,
    column("round_id", int, "Key of the round.", sa.ForeignKey(_ROUND), primary_key=True),
    column("place", int, "The order in which it was picked, from 1.", primary_key=True),
    shared("source_id"),
    column("reason", str, "Why: `uncertain`, `unlike the training set`, `anomalous` or `like a new class`."),
    comment="The stars that each round picked; read them through `review_queue`.",
)

review_skips = sa.Table(
    "review_skips",
    metadata,
    column("skip_id", sa.BigInteger, "Key of the row.", sa.Identity(), primary_key=True),
    shared("source_id", index=True),
    column("skipped", bool, "False takes the skip back.", server_default="true"),
    timestamp("created_at", "When it was added."),
    role_name("created_by", "The role that added it."),
    comment="Stars that a person could not judge, which no round picks again. The latest row counts. Append-only.",
)
