"""Every table. `wvsdb init` adds the comments, from `wvsdb.store.tables`."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "classes",
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("parent", sa.Text(), nullable=True),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("periodic", sa.Boolean(), server_default="true", nullable=False),
        sa.Column("built_in", sa.Boolean(), server_default="false", nullable=False),
        sa.ForeignKeyConstraint(["parent"], ["wvsdb.classes.code"], name=op.f("classes_parent_fkey")),
        sa.PrimaryKeyConstraint("code", name=op.f("classes_pkey")),
        schema="wvsdb",
    )
    op.create_table(
        "current_results",
        sa.Column("source_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("classification_id", sa.BigInteger(), nullable=True),
        sa.Column("photometry_version", sa.Integer(), nullable=True),
        sa.Column("feature_version", sa.Integer(), nullable=True),
        sa.Column("probability", sa.Double(), nullable=True),
        sa.Column("anomaly_score", sa.Double(), nullable=True),
        sa.Column("period_days", sa.Double(), nullable=True),
        sa.Column("period_err_days", sa.Double(), nullable=True),
        sa.Column("rival_period_days", sa.Double(), nullable=True),
        sa.Column("second_period_days", sa.Double(), nullable=True),
        sa.Column("epoch_bjd", sa.Double(), nullable=True),
        sa.Column("gls_period_days", sa.Double(), nullable=True),
        sa.Column("amplitude_mag", sa.Double(), nullable=True),
        sa.Column("w1_mag", sa.Double(), nullable=True),
        sa.Column("w1_err_mag", sa.Double(), nullable=True),
        sa.Column("w2_mag", sa.Double(), nullable=True),
        sa.Column("w2_err_mag", sa.Double(), nullable=True),
        sa.Column("n_epochs", sa.Integer(), nullable=True),
        sa.Column("model_version", sa.Text(), nullable=True),
        sa.Column("class", sa.Text(), nullable=True),
        sa.Column("subclass", sa.Text(), nullable=True),
        sa.Column("period_verdict", sa.Text(), nullable=True),
        sa.Column("rival_kind", sa.Text(), nullable=True),
        sa.Column("sample", sa.Text(), nullable=True),
        sa.Column("class_origin", sa.Text(), nullable=True),
        sa.Column("period_origin", sa.Text(), nullable=True),
        sa.Column("flags", postgresql.ARRAY(sa.Text()), nullable=True),
        sa.Column("probabilities", postgresql.JSONB(), nullable=True),
        sa.PrimaryKeyConstraint("source_id", name=op.f("current_results_pkey")),
        schema="wvsdb",
    )
    op.create_index(
        op.f("current_results_class_period_days_idx"),
        "current_results",
        ["class", "period_days"],
        unique=False,
        schema="wvsdb",
    )
    op.create_index(
        op.f("current_results_class_period_verdict_idx"),
        "current_results",
        ["class", "period_verdict"],
        unique=False,
        schema="wvsdb",
    )
    op.create_index(
        op.f("current_results_class_probability_idx"),
        "current_results",
        ["class", "probability"],
        unique=False,
        schema="wvsdb",
    )
    op.create_index(
        op.f("current_results_period_days_idx"),
        "current_results",
        ["period_days"],
        unique=False,
        schema="wvsdb",
    )
    op.create_table(
        "feature_slots",
        sa.Column("slot", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("slot", name=op.f("feature_slots_pkey")),
        sa.UniqueConstraint("name", name=op.f("feature_slots_name_key")),
        schema="wvsdb",
    )
    op.create_table(
        "fetches",
        sa.Column("target_list", sa.Text(), nullable=False),
        sa.Column("target_id", sa.Text(), nullable=False),
        sa.Column("search", sa.Text(), nullable=False),
        sa.Column("target_ra", sa.Double(), nullable=True),
        sa.Column("target_dec", sa.Double(), nullable=True),
        sa.Column("radius_arcsec", sa.Double(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("source_id", sa.BigInteger(), nullable=True),
        sa.Column("separation_arcsec", sa.Double(), nullable=True),
        sa.Column("n_sources", sa.Integer(), nullable=False),
        sa.Column("n_exposures", sa.Integer(), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("fetched_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.CheckConstraint(
            "outcome IN ('matched', 'no data', 'blended', 'failed')", name=op.f("fetches_outcome_check")
        ),
        sa.PrimaryKeyConstraint("target_list", "target_id", "search", name=op.f("fetches_pkey")),
        schema="wvsdb",
    )
    op.create_index(op.f("fetches_search_idx"), "fetches", ["search"], unique=False, schema="wvsdb")
    op.create_table(
        "iau_names",
        sa.Column("source_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("coordinates", sa.Text(), nullable=False),
        sa.Column("place", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("source_id", name=op.f("iau_names_pkey")),
        schema="wvsdb",
    )
    op.create_index(
        op.f("iau_names_coordinates_idx"), "iau_names", ["coordinates"], unique=False, schema="wvsdb"
    )
    op.create_table(
        "ingested_files",
        sa.Column("file_id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("size_bytes", sa.BigInteger(), nullable=False),
        sa.Column("sources_path", sa.Text(), nullable=True),
        sa.Column("sources_sha256", sa.Text(), nullable=True),
        sa.Column("dataset", sa.Text(), nullable=False),
        sa.Column("survey", sa.Text(), nullable=True),
        sa.Column("kind", sa.Text(), server_default="", nullable=False),
        sa.Column("n_rows", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("n_sources", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("n_new_sources", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("n_new_exposures", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("set_aside", postgresql.JSONB(), server_default="{}", nullable=False),
        sa.Column("wvsdb_version", sa.Text(), nullable=False),
        sa.Column("ingested_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("ingested_by", sa.Text(), server_default=sa.text("CURRENT_USER"), nullable=False),
        sa.PrimaryKeyConstraint("file_id", name=op.f("ingested_files_pkey")),
        schema="wvsdb",
    )
    op.create_index(
        op.f("ingested_files_sha256_idx"), "ingested_files", ["sha256"], unique=False, schema="wvsdb"
    )
    op.create_table(
        "installation",
        sa.Column("only_row", sa.Boolean(), server_default="true", nullable=False),
        sa.Column("wvsdb_version", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("feature_version", sa.Integer(), nullable=False),
        sa.CheckConstraint("only_row", name=op.f("installation_only_row_check")),
        sa.PrimaryKeyConstraint("only_row", name=op.f("installation_pkey")),
        schema="wvsdb",
    )
    op.create_table(
        "jobs",
        sa.Column("source_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("attempts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("worker_pid", sa.Integer(), nullable=True),
        sa.Column("failed", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("queued_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("source_id", name=op.f("jobs_pkey")),
        schema="wvsdb",
    )
    op.create_index(
        "jobs_waiting_idx",
        "jobs",
        ["attempts", "source_id"],
        unique=False,
        schema="wvsdb",
        postgresql_where=sa.text("NOT failed"),
    )
    op.create_table(
        "label_imports",
        sa.Column("import_id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("credit", sa.Text(), nullable=True),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=True),
        sa.Column("imported_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("imported_by", sa.Text(), server_default=sa.text("CURRENT_USER"), nullable=False),
        sa.PrimaryKeyConstraint("import_id", name=op.f("label_imports_pkey")),
        schema="wvsdb",
    )
    op.create_table(
        "label_matches",
        sa.Column("label_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("source_id", sa.BigInteger(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("label_id", name=op.f("label_matches_pkey")),
        schema="wvsdb",
    )
    op.create_index(
        op.f("label_matches_source_id_idx"), "label_matches", ["source_id"], unique=False, schema="wvsdb"
    )
    op.create_table(
        "measurements",
        sa.Column("source_id", sa.BigInteger(), nullable=False),
        sa.Column("photometry_version", sa.Integer(), nullable=False),
        sa.Column("feature_version", sa.Integer(), nullable=False),
        sa.Column("system", sa.Text(), nullable=False),
        sa.Column("period_verdict", sa.Text(), nullable=False),
        sa.Column("rival_kind", sa.Text(), nullable=True),
        sa.Column("flags", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("feature_values", postgresql.ARRAY(sa.Double()), nullable=False),
        sa.PrimaryKeyConstraint(
            "source_id", "photometry_version", "feature_version", name=op.f("measurements_pkey")
        ),
        schema="wvsdb",
    )
    op.create_table(
        "model_versions",
        sa.Column("model_version", sa.Text(), nullable=False),
        sa.Column("simulated", sa.Boolean(), nullable=False),
        sa.Column("is_starter", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("classes", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("feature_version", sa.Integer(), nullable=False),
        sa.Column("feature_names", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("metadata", postgresql.JSONB(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("created_by", sa.Text(), server_default=sa.text("CURRENT_USER"), nullable=False),
        sa.PrimaryKeyConstraint("model_version", name=op.f("model_versions_pkey")),
        schema="wvsdb",
    )
    op.create_table(
        "photometry",
        sa.Column("source_id", sa.BigInteger(), nullable=False),
        sa.Column("survey", sa.Text(), nullable=False),
        sa.Column("band", sa.Text(), nullable=False),
        sa.Column("photometry_version", sa.Integer(), nullable=False),
        sa.Column("mjd", postgresql.ARRAY(sa.Double()), nullable=False),
        sa.Column("quality", postgresql.ARRAY(sa.BigInteger()), nullable=False),
        sa.Column("frame", postgresql.ARRAY(sa.Integer()), nullable=False),
        sa.Column("ra_mas", postgresql.ARRAY(sa.Integer()), nullable=False),
        sa.Column("dec_mas", postgresql.ARRAY(sa.Integer()), nullable=False),
        sa.Column("mag1", postgresql.ARRAY(sa.REAL()), nullable=False),
        sa.Column("err1", postgresql.ARRAY(sa.REAL()), nullable=False),
        sa.Column("mag2", postgresql.ARRAY(sa.REAL()), nullable=False),
        sa.Column("err2", postgresql.ARRAY(sa.REAL()), nullable=False),
        sa.Column("log_rchi2_1", postgresql.ARRAY(sa.SmallInteger()), nullable=False),
        sa.Column("log_rchi2_2", postgresql.ARRAY(sa.SmallInteger()), nullable=False),
        sa.Column("saa_sep_cdeg", postgresql.ARRAY(sa.SmallInteger()), nullable=False),
        sa.PrimaryKeyConstraint(
            "source_id", "survey", "band", "photometry_version", name=op.f("photometry_pkey")
        ),
        schema="wvsdb",
    )
    op.create_table(
        "refused_files",
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("error", sa.Text(), nullable=False),
        sa.Column("refused_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("path", name=op.f("refused_files_pkey")),
        schema="wvsdb",
    )
    op.create_table(
        "release_counts",
        sa.Column("release_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("item", sa.Text(), nullable=False),
        sa.Column("n_stars", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("release_id", "kind", "item", name=op.f("release_counts_pkey")),
        schema="wvsdb",
    )
    op.create_table(
        "release_files",
        sa.Column("release_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("file_name", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("release_id", "file_name", name=op.f("release_files_pkey")),
        schema="wvsdb",
    )
    op.create_table(
        "release_omissions",
        sa.Column("release_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("photometry_version", sa.Integer(), nullable=True),
        sa.Column("source_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("classification_id", sa.BigInteger(), nullable=True),
        sa.Column("merged_into", sa.BigInteger(), nullable=True),
        sa.Column("probability", sa.Double(), nullable=True),
        sa.Column("class", sa.Text(), nullable=True),
        sa.Column("subclass", sa.Text(), nullable=True),
        sa.Column("class_origin", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("release_id", "source_id", name=op.f("release_omissions_pkey")),
        schema="wvsdb",
    )
    op.create_table(
        "release_stars",
        sa.Column("release_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("photometry_version", sa.Integer(), nullable=False),
        sa.Column("source_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("classification_id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("ra", sa.Double(), nullable=True),
        sa.Column("dec", sa.Double(), nullable=True),
        sa.Column("class", sa.Text(), nullable=True),
        sa.Column("subclass", sa.Text(), nullable=True),
        sa.Column("probability", sa.Double(), nullable=True),
        sa.Column("period_days", sa.Double(), nullable=True),
        sa.Column("period_err_days", sa.Double(), nullable=True),
        sa.Column("period_verdict", sa.Text(), nullable=True),
        sa.Column("rival_period_days", sa.Double(), nullable=True),
        sa.Column("second_period_days", sa.Double(), nullable=True),
        sa.Column("gls_period_days", sa.Double(), nullable=True),
        sa.Column("epoch_bjd", sa.Double(), nullable=True),
        sa.Column("amplitude_mag", sa.Double(), nullable=True),
        sa.Column("w1_mag", sa.Double(), nullable=True),
        sa.Column("w1_err_mag", sa.Double(), nullable=True),
        sa.Column("w2_mag", sa.Double(), nullable=True),
        sa.Column("w2_err_mag", sa.Double(), nullable=True),
        sa.Column("n_epochs", sa.Integer(), nullable=True),
        sa.Column("flags", postgresql.ARRAY(sa.Text()), nullable=True),
        sa.Column("label", sa.Text(), nullable=True),
        sa.Column("label_origin", sa.Text(), nullable=True),
        sa.Column("sample", sa.Text(), nullable=True),
        sa.Column("model_version", sa.Text(), nullable=True),
        sa.Column("p_ea", sa.Double(), nullable=True),
        sa.Column("p_ew", sa.Double(), nullable=True),
        sa.Column("p_rr", sa.Double(), nullable=True),
        sa.Column("p_cep", sa.Double(), nullable=True),
        sa.Column("p_dsct", sa.Double(), nullable=True),
        sa.Column("p_lpv", sa.Double(), nullable=True),
        sa.Column("p_rot", sa.Double(), nullable=True),
        sa.Column("p_irr", sa.Double(), nullable=True),
        sa.Column("p_cst", sa.Double(), nullable=True),
        sa.Column("probabilities", postgresql.JSONB(), nullable=True),
        sa.Column("anomaly_score", sa.Double(), nullable=True),
        sa.Column("rival_kind", sa.Text(), nullable=True),
        sa.Column("class_origin", sa.Text(), nullable=True),
        sa.Column("period_origin", sa.Text(), nullable=True),
        sa.Column("iau_name", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("release_id", "source_id", name=op.f("release_stars_pkey")),
        schema="wvsdb",
    )
    op.create_index(
        op.f("release_stars_source_id_photometry_version_idx"),
        "release_stars",
        ["source_id", "photometry_version"],
        unique=False,
        schema="wvsdb",
    )
    op.create_table(
        "review_skips",
        sa.Column("skip_id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("source_id", sa.BigInteger(), nullable=False),
        sa.Column("skipped", sa.Boolean(), server_default="true", nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("created_by", sa.Text(), server_default=sa.text("CURRENT_USER"), nullable=False),
        sa.PrimaryKeyConstraint("skip_id", name=op.f("review_skips_pkey")),
        schema="wvsdb",
    )
    op.create_index(
        op.f("review_skips_source_id_idx"), "review_skips", ["source_id"], unique=False, schema="wvsdb"
    )
    op.create_table(
        "schedules",
        sa.Column("schedule_id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("cron", sa.Text(), nullable=False),
        sa.Column("command", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("next_run_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_by", sa.Text(), server_default=sa.text("CURRENT_USER"), nullable=False),
        sa.PrimaryKeyConstraint("schedule_id", name=op.f("schedules_pkey")),
        sa.UniqueConstraint("name", name=op.f("schedules_name_key")),
        schema="wvsdb",
    )
    op.create_table(
        "source_labels",
        sa.Column("source_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("label_id", sa.BigInteger(), nullable=True),
        sa.Column("label", sa.Text(), nullable=True),
        sa.Column("label_origin", sa.Text(), nullable=True),
        sa.Column("by_person", sa.Boolean(), nullable=False),
        sa.Column("period_days", sa.Double(), nullable=True),
        sa.Column("period_origin", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("source_id", name=op.f("source_labels_pkey")),
        schema="wvsdb",
    )
    op.create_table(
        "sources",
        sa.Column("source_id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("ra", sa.Double(), nullable=True),
        sa.Column("dec", sa.Double(), nullable=True),
        sa.Column("photometry_version", sa.Integer(), server_default="0", nullable=False),
        sa.Column("n_exposures", sa.Integer(), server_default="0", nullable=False),
        sa.Column("position_origin", sa.SmallInteger(), server_default="0", nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.CheckConstraint('(ra IS NULL) = ("dec" IS NULL)', name=op.f("sources_whole_position_check")),
        sa.CheckConstraint(
            'ra >= 0 AND ra < 360 AND "dec" BETWEEN -90 AND 90', name=op.f("sources_on_the_sky_check")
        ),
        sa.PrimaryKeyConstraint("source_id", name=op.f("sources_pkey")),
        sa.UniqueConstraint("name", name=op.f("sources_name_key")),
        schema="wvsdb",
    )
    op.create_index(
        "sources_q3c_idx",
        "sources",
        [sa.literal_column('q3c_ang2ipix(ra, "dec")')],
        unique=False,
        schema="wvsdb",
    )
    op.create_table(
        "splits",
        sa.Column("source_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("sample", sa.Text(), nullable=False),
        sa.CheckConstraint("sample IN ('train', 'test')", name=op.f("splits_sample_check")),
        sa.PrimaryKeyConstraint("source_id", name=op.f("splits_pkey")),
        schema="wvsdb",
    )
    op.create_table(
        "sweeps",
        sa.Column("sweep_id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("queued_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("sweep_id", name=op.f("sweeps_pkey")),
        schema="wvsdb",
    )
    op.create_table(
        "watched_files",
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("signature", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("path", name=op.f("watched_files_pkey")),
        schema="wvsdb",
    )
    op.create_table(
        "classifications",
        sa.Column("classification_id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("source_id", sa.BigInteger(), nullable=False),
        sa.Column("photometry_version", sa.Integer(), nullable=False),
        sa.Column("feature_version", sa.Integer(), nullable=False),
        sa.Column(
            "classified_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False
        ),
        sa.Column("probability", sa.Double(), nullable=True),
        sa.Column("anomaly_score", sa.Double(), nullable=True),
        sa.Column("period_days", sa.Double(), nullable=True),
        sa.Column("period_err_days", sa.Double(), nullable=True),
        sa.Column("rival_period_days", sa.Double(), nullable=True),
        sa.Column("second_period_days", sa.Double(), nullable=True),
        sa.Column("epoch_bjd", sa.Double(), nullable=True),
        sa.Column("model_version", sa.Text(), nullable=False),
        sa.Column("class", sa.Text(), nullable=False),
        sa.Column("subclass", sa.Text(), nullable=True),
        sa.Column("period_verdict", sa.Text(), nullable=False),
        sa.Column("rival_kind", sa.Text(), nullable=True),
        sa.Column("sample", sa.Text(), nullable=False),
        sa.Column("flags", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("probabilities", postgresql.JSONB(), nullable=False),
        sa.Column("votes", postgresql.JSONB(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model_version"],
            ["wvsdb.model_versions.model_version"],
            name=op.f("classifications_model_version_fkey"),
        ),
        sa.PrimaryKeyConstraint("classification_id", name=op.f("classifications_pkey")),
        schema="wvsdb",
    )
    op.create_index(
        op.f("classifications_source_id_classification_id_idx"),
        "classifications",
        ["source_id", "classification_id"],
        unique=False,
        schema="wvsdb",
    )
    op.create_table(
        "labels",
        sa.Column("label_id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("kind", sa.Text(), server_default="person", nullable=False),
        sa.Column("origin", sa.Text(), server_default=sa.text("CURRENT_USER"), nullable=False),
        sa.Column("source_id", sa.BigInteger(), nullable=True),
        sa.Column("object_id", sa.Text(), nullable=True),
        sa.Column("star_name", sa.Text(), nullable=True),
        sa.Column("ra", sa.Double(), nullable=True),
        sa.Column("dec", sa.Double(), nullable=True),
        sa.Column("type", sa.Text(), nullable=True),
        sa.Column("class", sa.Text(), nullable=True),
        sa.Column("doubt", sa.Text(), nullable=True),
        sa.Column("allowed_classes", postgresql.ARRAY(sa.Text()), nullable=True),
        sa.Column("period_days", sa.Double(), nullable=True),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("radius_arcsec", sa.REAL(), nullable=True),
        sa.Column("dataset", sa.Text(), nullable=True),
        sa.Column("id_key", sa.Text(), nullable=True),
        sa.Column("star_name_key", sa.Text(), nullable=True),
        sa.Column("import_id", sa.Integer(), nullable=True),
        sa.Column("supersedes", sa.BigInteger(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("created_by", sa.Text(), server_default=sa.text("CURRENT_USER"), nullable=False),
        sa.CheckConstraint("doubt IN ('uncertain', 'ambiguous')", name=op.f("labels_doubt_check")),
        sa.CheckConstraint("kind IN ('person', 'catalogue', 'model')", name=op.f("labels_kind_check")),
        sa.CheckConstraint(
            "period_days > 0 AND period_days < 'Infinity'", name=op.f("labels_positive_period_check")
        ),
        sa.CheckConstraint(
            "num_nonnulls(class, type, period_days, supersedes) > 0", name=op.f("labels_says_something_check")
        ),
        sa.CheckConstraint(
            "num_nonnulls(source_id, object_id, ra, supersedes) > 0", name=op.f("labels_names_a_star_check")
        ),
        sa.CheckConstraint("radius_arcsec > 0 AND radius_arcsec <= 30", name=op.f("labels_radius_check")),
        sa.ForeignKeyConstraint(["class"], ["wvsdb.classes.code"], name=op.f("labels_class_fkey")),
        sa.ForeignKeyConstraint(
            ["import_id"], ["wvsdb.label_imports.import_id"], name=op.f("labels_import_id_fkey")
        ),
        sa.ForeignKeyConstraint(
            ["supersedes"], ["wvsdb.labels.label_id"], name=op.f("labels_supersedes_fkey")
        ),
        sa.PrimaryKeyConstraint("label_id", name=op.f("labels_pkey")),
        schema="wvsdb",
    )
    op.create_index(op.f("labels_id_key_idx"), "labels", ["id_key"], unique=False, schema="wvsdb")
    op.create_index(
        "labels_q3c_idx",
        "labels",
        [sa.literal_column('q3c_ang2ipix(ra, "dec")')],
        unique=False,
        schema="wvsdb",
    )
    op.create_index(
        op.f("labels_source_id_idx"),
        "labels",
        ["source_id"],
        unique=False,
        schema="wvsdb",
        postgresql_where=sa.text("source_id IS NOT NULL"),
    )
    op.create_index(
        op.f("labels_star_name_key_idx"),
        "labels",
        ["star_name_key"],
        unique=False,
        schema="wvsdb",
        postgresql_where=sa.text("star_name_key IS NOT NULL"),
    )
    op.create_index(
        op.f("labels_supersedes_idx"),
        "labels",
        ["supersedes"],
        unique=True,
        schema="wvsdb",
        postgresql_where=sa.text("supersedes IS NOT NULL"),
    )
    op.create_table(
        "model_files",
        sa.Column("model_version", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model_version"],
            ["wvsdb.model_versions.model_version"],
            name=op.f("model_files_model_version_fkey"),
        ),
        sa.PrimaryKeyConstraint("model_version", name=op.f("model_files_pkey")),
        schema="wvsdb",
    )
    op.create_table(
        "model_promotions",
        sa.Column("promotion_id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("model_version", sa.Text(), nullable=False),
        sa.Column("promoted_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("promoted_by", sa.Text(), server_default=sa.text("CURRENT_USER"), nullable=False),
        sa.ForeignKeyConstraint(
            ["model_version"],
            ["wvsdb.model_versions.model_version"],
            name=op.f("model_promotions_model_version_fkey"),
        ),
        sa.PrimaryKeyConstraint("promotion_id", name=op.f("model_promotions_pkey")),
        schema="wvsdb",
    )
    op.create_table(
        "model_saves",
        sa.Column("save_id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("model_version", sa.Text(), nullable=False),
        sa.Column("saved_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(
            ["model_version"],
            ["wvsdb.model_versions.model_version"],
            name=op.f("model_saves_model_version_fkey"),
        ),
        sa.PrimaryKeyConstraint("save_id", name=op.f("model_saves_pkey")),
        schema="wvsdb",
    )
    op.create_table(
        "photometry_versions",
        sa.Column("source_id", sa.BigInteger(), nullable=False),
        sa.Column("photometry_version", sa.Integer(), nullable=False),
        sa.Column("file_id", sa.BigInteger(), nullable=False),
        sa.Column("ra", sa.Double(), nullable=True),
        sa.Column("dec", sa.Double(), nullable=True),
        sa.Column("n_exposures", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["file_id"], ["wvsdb.ingested_files.file_id"], name=op.f("photometry_versions_file_id_fkey")
        ),
        sa.PrimaryKeyConstraint(
            "source_id", "photometry_version", "file_id", name=op.f("photometry_versions_pkey")
        ),
        schema="wvsdb",
    )
    op.create_index(
        op.f("photometry_versions_file_id_idx"),
        "photometry_versions",
        ["file_id"],
        unique=False,
        schema="wvsdb",
    )
    op.create_table(
        "releases",
        sa.Column("release_id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("release", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("selection", postgresql.JSONB(), nullable=False),
        sa.Column("model_version", sa.Text(), nullable=False),
        sa.Column("feature_version", sa.Integer(), nullable=False),
        sa.Column("wvsdb_version", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("created_by", sa.Text(), server_default=sa.text("CURRENT_USER"), nullable=False),
        sa.ForeignKeyConstraint(
            ["model_version"],
            ["wvsdb.model_versions.model_version"],
            name=op.f("releases_model_version_fkey"),
        ),
        sa.PrimaryKeyConstraint("release_id", name=op.f("releases_pkey")),
        sa.UniqueConstraint("release", name=op.f("releases_release_key")),
        schema="wvsdb",
    )
    op.create_table(
        "review_rounds",
        sa.Column("round_id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("model_version", sa.Text(), nullable=False),
        sa.Column("n_pool", sa.Integer(), nullable=False),
        sa.Column("opened_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("opened_by", sa.Text(), server_default=sa.text("CURRENT_USER"), nullable=False),
        sa.Column("closed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("new_model_version", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["model_version"],
            ["wvsdb.model_versions.model_version"],
            name=op.f("review_rounds_model_version_fkey"),
        ),
        sa.ForeignKeyConstraint(
            ["new_model_version"],
            ["wvsdb.model_versions.model_version"],
            name=op.f("review_rounds_new_model_version_fkey"),
        ),
        sa.PrimaryKeyConstraint("round_id", name=op.f("review_rounds_pkey")),
        schema="wvsdb",
    )
    op.create_table(
        "scanned_pixels",
        sa.Column("archive", sa.Text(), nullable=False),
        sa.Column("pixel", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("n_rows", sa.BigInteger(), nullable=False),
        sa.Column("n_sources", sa.Integer(), nullable=False),
        sa.Column("n_candidates", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("file_id", sa.BigInteger(), nullable=True),
        sa.Column("scanned_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.CheckConstraint(
            "outcome IN ('done', 'partial', 'failed')", name=op.f("scanned_pixels_outcome_check")
        ),
        sa.ForeignKeyConstraint(
            ["file_id"], ["wvsdb.ingested_files.file_id"], name=op.f("scanned_pixels_file_id_fkey")
        ),
        sa.PrimaryKeyConstraint("archive", "pixel", name=op.f("scanned_pixels_pkey")),
        schema="wvsdb",
    )
    op.create_table(
        "schedule_runs",
        sa.Column("run_id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("schedule_id", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("output", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["schedule_id"],
            ["wvsdb.schedules.schedule_id"],
            name=op.f("schedule_runs_schedule_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("run_id", name=op.f("schedule_runs_pkey")),
        schema="wvsdb",
    )
    op.create_index(
        op.f("schedule_runs_schedule_id_run_id_idx"),
        "schedule_runs",
        ["schedule_id", "run_id"],
        unique=False,
        schema="wvsdb",
    )
    op.create_table(
        "source_aliases",
        sa.Column("source_id", sa.BigInteger(), nullable=False),
        sa.Column("dataset", sa.Text(), nullable=False),
        sa.Column("alias", sa.Text(), nullable=False),
        sa.Column("alias_key", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["source_id"], ["wvsdb.sources.source_id"], name=op.f("source_aliases_source_id_fkey")
        ),
        sa.PrimaryKeyConstraint("source_id", "dataset", "alias", name=op.f("source_aliases_pkey")),
        schema="wvsdb",
    )
    op.create_index(
        op.f("source_aliases_alias_key_dataset_idx"),
        "source_aliases",
        ["alias_key", "dataset"],
        unique=False,
        schema="wvsdb",
    )
    op.create_table(
        "source_redirects",
        sa.Column("source_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("merged_into", sa.BigInteger(), nullable=False),
        sa.Column("merged_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(
            ["merged_into"], ["wvsdb.sources.source_id"], name=op.f("source_redirects_merged_into_fkey")
        ),
        sa.PrimaryKeyConstraint("source_id", name=op.f("source_redirects_pkey")),
        sa.UniqueConstraint("name", name=op.f("source_redirects_name_key")),
        schema="wvsdb",
    )
    op.create_index(
        op.f("source_redirects_merged_into_idx"),
        "source_redirects",
        ["merged_into"],
        unique=False,
        schema="wvsdb",
    )
    op.create_table(
        "wise_entries",
        sa.Column("source_id", sa.BigInteger(), nullable=False),
        sa.Column("designation", sa.Text(), nullable=True),
        sa.Column("allwise_cntr", sa.BigInteger(), nullable=True),
        sa.Column("w1_mag", sa.REAL(), nullable=True),
        sa.Column("w2_mag", sa.REAL(), nullable=True),
        sa.Column("w3_mag", sa.REAL(), nullable=True),
        sa.Column("w4_mag", sa.REAL(), nullable=True),
        sa.Column("var_flg", sa.Text(), nullable=True),
        sa.Column("cc_flags", sa.Text(), nullable=True),
        sa.Column("file_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["file_id"], ["wvsdb.ingested_files.file_id"], name=op.f("wise_entries_file_id_fkey")
        ),
        sa.ForeignKeyConstraint(
            ["source_id"], ["wvsdb.sources.source_id"], name=op.f("wise_entries_source_id_fkey")
        ),
        sa.PrimaryKeyConstraint("source_id", name=op.f("wise_entries_pkey")),
        schema="wvsdb",
    )
    op.create_table(
        "model_samples",
        sa.Column("model_version", sa.Text(), nullable=False),
        sa.Column("source_id", sa.BigInteger(), nullable=False),
        sa.Column("sample", sa.Text(), nullable=False),
        sa.Column("training_row", sa.Integer(), nullable=True),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("label_id", sa.BigInteger(), nullable=True),
        sa.Column("photometry_version", sa.Integer(), nullable=True),
        sa.CheckConstraint("sample IN ('train', 'test')", name=op.f("model_samples_sample_check")),
        sa.ForeignKeyConstraint(
            ["label_id"], ["wvsdb.labels.label_id"], name=op.f("model_samples_label_id_fkey")
        ),
        sa.ForeignKeyConstraint(
            ["model_version"],
            ["wvsdb.model_versions.model_version"],
            name=op.f("model_samples_model_version_fkey"),
        ),
        sa.PrimaryKeyConstraint("model_version", "source_id", name=op.f("model_samples_pkey")),
        schema="wvsdb",
    )
    op.create_table(
        "review_picks",
        sa.Column("round_id", sa.Integer(), nullable=False),
        sa.Column("place", sa.Integer(), nullable=False),
        sa.Column("source_id", sa.BigInteger(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["round_id"], ["wvsdb.review_rounds.round_id"], name=op.f("review_picks_round_id_fkey")
        ),
        sa.PrimaryKeyConstraint("round_id", "place", name=op.f("review_picks_pkey")),
        schema="wvsdb",
    )
