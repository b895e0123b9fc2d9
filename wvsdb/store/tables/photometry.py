"""Sources, their exposures, and the files that they came from."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

from wvsdb.store.tables.base import column, metadata, optional, role_name, shared, timestamp

sources = sa.Table(
    "sources",
    metadata,
    shared("source_id", sa.Identity(), primary_key=True),
    *optional("ra", "dec"),
    shared("photometry_version", server_default="0"),
    column("n_exposures", int, "Stored exposures, before any cut.", server_default="0"),
    column(
        "position_origin",
        sa.SmallInteger,
        "0 no position, 1 median of the exposures, 2 a table of sources, 3 a WISE catalogue.",
        server_default="0",
    ),
    shared("name", unique=True),
    sa.CheckConstraint('ra >= 0 AND ra < 360 AND "dec" BETWEEN -90 AND 90', name="on_the_sky"),
    sa.CheckConstraint('(ra IS NULL) = ("dec" IS NULL)', name="whole_position"),
    sa.Index("sources_q3c_idx", sa.text('q3c_ang2ipix(ra, "dec")')),
    comment="One row a star.",
)

source_aliases = sa.Table(
    "source_aliases",
    metadata,
    shared("source_id", sa.ForeignKey("sources.source_id"), primary_key=True),
    column("dataset", str, "The data set in which the alias is an id; empty for a name.", primary_key=True),
    column("alias", str, "The id or name, as the file gave it.", primary_key=True),
    column("alias_key", str, "The alias as `wvsdb.name_key` simplifies it for look-up."),
    sa.Index(None, "alias_key", "dataset"),
    comment="Every id and name under which a source was ingested.",
)

source_redirects = sa.Table(
    "source_redirects",
    metadata,
    shared("source_id", primary_key=True, autoincrement=False),
    shared("name", unique=True),
    column(
        "merged_into",
        sa.BigInteger,
        "The source that has it now.",
        sa.ForeignKey("sources.source_id"),
        index=True,
    ),
    timestamp("merged_at", "When the two were found to be one star."),
    comment="Sources that turned out to be another source.",
)

wise_entries = sa.Table(
    "wise_entries",
    metadata,
    shared("source_id", sa.ForeignKey("sources.source_id"), primary_key=True),
    column("designation", str, "WISE designation, Jhhmmss.ss+ddmmss.s.", nullable=True),
    column("allwise_cntr", sa.BigInteger, "The AllWISE catalogue's key.", nullable=True),
    *(
        column(f"w{band}_mag", sa.REAL, f"Catalogue W{band}, Vega.", unit="mag", nullable=True)
        for band in range(1, 5)
    ),
    column(
        "var_flg", str, "Variability flag, a character a band: 0-9, or n for too few data.", nullable=True
    ),
    column("cc_flags", str, "Contamination and confusion flags, a character a band.", nullable=True),
    shared("file_id", sa.ForeignKey("ingested_files.file_id")),
    comment="A source's row in a WISE source catalogue.",
)

ingested_files = sa.Table(
    "ingested_files",
    metadata,
    shared("file_id", sa.Identity(), primary_key=True),
    column("path", str, "Where the file was read."),
    column("sha256", str, "Checksum of its bytes.", index=True),
    column("size_bytes", sa.BigInteger, "Its size.", unit="byte"),
    column("sources_path", str, "The table of sources that came with it.", nullable=True),
    column("sources_sha256", str, "Checksum of that table.", nullable=True),
    column("dataset", str, "The data set that its ids belong to."),
    column("survey", str, "The survey name given with it.", nullable=True),
    column("kind", str, "What the file is.", server_default=""),
    column("n_rows", sa.BigInteger, "Data rows in it.", server_default="0"),
    column("n_sources", sa.BigInteger, "Sources in it.", server_default="0"),
    column("n_new_sources", sa.BigInteger, "Those that were not stored before.", server_default="0"),
    column("n_new_exposures", sa.BigInteger, "Exposures that it added.", server_default="0"),
    column("set_aside", dict, "Rows that were not loaded, counted by reason.", server_default="{}"),
    column("wvsdb_version", str, "The version of wvsdb that read it."),
    timestamp("ingested_at", "When it was loaded."),
    role_name("ingested_by", "Who loaded it."),
    comment="Every file that was loaded.",
)

refused_files = sa.Table(
    "refused_files",
    metadata,
    column("path", str, "Where the file was read.", primary_key=True),
    column("error", str, "Why it was refused."),
    timestamp("refused_at", "When it was last tried."),
    comment="Files of which nothing was loaded. A row goes when its path loads.",
)


def _array(name: str, element: Any, doc: str, unit: str = "") -> sa.Column[Any]:
    return column(name, ARRAY(element), doc, unit=unit)


photometry = sa.Table(
    "photometry",
    metadata,
    shared("source_id", primary_key=True),
    shared("survey", primary_key=True),
    column("band", str, "`W1+W2` for WISE; one band of any other survey.", primary_key=True),
    shared("photometry_version", primary_key=True),
    _array("mjd", sa.Double, "Times, ascending.", "d"),
    _array("quality", sa.BigInteger, "Quality flags, packed."),
    _array("frame", sa.Integer, "Scan and frame number, packed; 0 if not given."),
    _array("ra_mas", sa.Integer, "Right ascensions; the lowest integer if not given.", "mas"),
    _array("dec_mas", sa.Integer, "Declinations; the lowest integer if not given.", "mas"),
    _array("mag1", sa.REAL, "Magnitudes in W1 or the survey's band; NaN if not given.", "mag"),
    _array("err1", sa.REAL, "Their uncertainties; NaN if not given.", "mag"),
    _array("mag2", sa.REAL, "Magnitudes in W2; NaN if not given.", "mag"),
    _array("err2", sa.REAL, "Their uncertainties; NaN if not given.", "mag"),
    _array("log_rchi2_1", sa.SmallInteger, "2000 ln(w1rchi2); the lowest integer if not given."),
    _array("log_rchi2_2", sa.SmallInteger, "2000 ln(w2rchi2); the lowest integer if not given."),
    _array(
        "saa_sep_cdeg", sa.SmallInteger, "Distance from the South Atlantic Anomaly; likewise.", "0.01 deg"
    ),
    comment=(
        "Exposures as arrays; read them through `epochs`. Rows are immutable, and the newest of each survey "
        "and band is current. An array is empty if no exposure has the value."
    ),
)

photometry_versions = sa.Table(
    "photometry_versions",
    metadata,
    shared("source_id", primary_key=True),
    shared("photometry_version", primary_key=True),
    shared("file_id", sa.ForeignKey("ingested_files.file_id"), primary_key=True, index=True),
    *optional("ra", "dec"),
    column("n_exposures", int, "Stored exposures after the load."),
    comment="Each state of a source's photometry, with the file that brought it about.",
)
