"""What has been asked of the archives: fetched targets and scanned pixels."""

import sqlalchemy as sa

from wvsdb.store.tables.base import column, metadata, optional, shared, timestamp

fetches = sa.Table(
    "fetches",
    metadata,
    column("target_list", str, "The list's path, or `names`, `cones` or `truth`.", primary_key=True),
    column("target_id", str, "The user's own id or name for the target.", primary_key=True),
    column("search", str, "What was asked of the archive, as text.", primary_key=True, index=True),
    column("target_ra", float, "Right ascension of the target, ICRS.", unit="deg", nullable=True),
    column("target_dec", float, "Declination of the target, ICRS.", unit="deg", nullable=True),
    column("radius_arcsec", float, "How far from the target a source may be.", unit="arcsec"),
    column("outcome", str, "`matched`, `no data`, `blended` or `failed`."),
    column("source_id", sa.BigInteger, "The source that best matches the target.", nullable=True),
    *optional("separation_arcsec"),
    column("n_sources", int, "Sources stored for the target."),
    column("n_exposures", int, "Exposures that came for those sources."),
    column("note", str, "The neighbour of a blend, or the cause of a failure.", nullable=True),
    timestamp("fetched_at", "When the outcome was recorded."),
    sa.CheckConstraint("outcome IN ('matched', 'no data', 'blended', 'failed')", name="outcome"),
    comment="The outcome of each target of `wvsdb fetch`; read it through `fetched_targets`.",
)

scanned_pixels = sa.Table(
    "scanned_pixels",
    metadata,
    column("archive", str, "The folder or S3 address of the Parquet copy.", primary_key=True),
    column("pixel", int, "HEALPix pixel, NESTED, order 5.", primary_key=True, autoincrement=False),
    column("fingerprint", str, "Digest of the settings, and the names and sizes of the files that it needs."),
    column("outcome", str, "`done`; `partial` if a neighbour could not be read; or `failed`."),
    column("n_rows", sa.BigInteger, "Rows in its files."),
    column("n_sources", int, "Sources with enough good exposures to be screened."),
    column("n_candidates", int, "Those that seem to vary, and were stored."),
    column("error", str, "Why it is not done.", nullable=True),
    shared("file_id", sa.ForeignKey("ingested_files.file_id"), nullable=True),
    timestamp("scanned_at", "When it was last scanned."),
    sa.CheckConstraint("outcome IN ('done', 'partial', 'failed')", name="outcome"),
    comment="The outcome of each pixel of `wvsdb scan`.",
)
