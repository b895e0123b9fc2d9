"""Made-up rows, for sizes at which simulating and measuring light curves would take too long."""

import numpy as np
import pandas as pd
from astropy.table import Table

from wvsdb.store.connection import scalar

ROWS_A_STAR = 299
# What a NEOWISE cone search returns by default, beyond the columns that wvsdb uses.
OTHER_COLUMNS = ["sigra", "sigdec", "sigradec", "w1snr", "w2snr", "dist", "angle", "tmass_key"]
OTHER_COLUMNS += [f"w{band}{kind}mpro_allwise" for band in "1234" for kind in ("", "sig")]
OTHER_COLUMNS += [f"{band}_m{kind}_2mass" for band in "jhk" for kind in ("", "sig")]

_COPIED = """photometry_version, feature_version, model_version, class, subclass, period_verdict, sample, flags,
    probabilities"""
_COPIES = f"""
SELECT setseed(0.5);
INSERT INTO wvsdb.sources (name, ra, "dec", photometry_version)
SELECT 'copy ' || n, 360 * random(), asind(2 * random() - 1), 0
FROM generate_series({{n_real}} + 1, {{n_sources}}) AS n;
CREATE TEMP VIEW copies AS
SELECT source_id AS id, name, 1 + source_id % {{n_real}} AS source_id
FROM wvsdb.sources WHERE name LIKE 'copy %';
INSERT INTO wvsdb.source_aliases SELECT id, '', name, wvsdb.name_key(name) FROM copies;
INSERT INTO wvsdb.measurements
SELECT id, 0, feature_version, system, period_verdict, rival_kind, flags, feature_values
FROM copies JOIN wvsdb.measurements USING (source_id) ORDER BY id;
INSERT INTO wvsdb.classifications (source_id, probability, period_days, votes, {_COPIED})
SELECT id, probability * (1 - 0.05 * random()), period_days * (0.9 + 0.2 * random()), votes,
    {_COPIED.replace("photometry_version", "0")}
FROM copies JOIN wvsdb.classifications USING (source_id) ORDER BY id;
INSERT INTO wvsdb.current_results (
    source_id, classification_id, probability, period_days, amplitude_mag, w1_mag, w2_mag, n_epochs, {_COPIED})
SELECT source_id, classification_id, probability, period_days, 0.1 + random(), 12, 12, 300, {_COPIED}
FROM wvsdb.classifications WHERE photometry_version = 0 ORDER BY source_id"""

# The release is filled directly, in the transaction that makes it; a million light curves would take hours.
_RELEASE = """
INSERT INTO wvsdb.release_stars (
    release_id, source_id, photometry_version, classification_id, name, iau_name, ra, "dec", class, subclass,
    probability, period_days, period_err_days, period_verdict, rival_period_days, gls_period_days, epoch_bjd,
    amplitude_mag, w1_mag, w1_err_mag, w2_mag, w2_err_mag, n_epochs, flags, sample, model_version, p_ea, p_ew, p_rr,
    p_cep, p_dsct, p_lpv, p_rot, p_irr, p_cst, anomaly_score, rival_kind, class_origin, period_origin, probabilities)
SELECT %(id)s, i, 1, i, name, 'WVSDB ' || name, 360 * random(), degrees(asin(2 * random() - 1)),
    (ARRAY['EA', 'EW', 'RR', 'LPV', 'ROT'])[kind], CASE kind WHEN 3 THEN 'RRAB' END, random(),
    (ARRAY[2, 0.35, 0.55, 200, 5])[kind] * exp(random() + random() - 1), 1e-6 * random(),
    CASE WHEN i %% 7 = 0 THEN 'ambiguous' ELSE 'secure' END, CASE WHEN i %% 7 = 0 THEN random() END, random(),
    2457000 + random(), 0.2 * exp(2 * (random() + random() - 1)), 8 + 7 * random(), 0.01 * random(), 8 + 7 * random(),
    0.01 * random(), 200 + i %% 200, ARRAY['simulated_model'], 'neither', (SELECT * FROM wvsdb.current_model),
    random(), random(), random(), random(), random(), random(), random(), random(), random(), random(),
    CASE WHEN i %% 7 = 0 THEN 'half' END, 'model', 'model', %(probabilities)s::jsonb
FROM generate_series(1, %(n_rows)s) AS i,
    LATERAL (SELECT 1 + i %% 5 AS kind, 'J' || lpad(i::text, 9, '0') || '+123456.7' AS name) AS made_up
"""
PROBABILITIES = "{" + ", ".join(f'"C{number}": 0.{number}234567890123456' for number in range(9)) + "}"


def neowise_rows(n_stars, seed, all_columns=True):
    """NEOWISE-like detections of bright and faint stars, 0.1 to 1.2 arcsec in scatter."""
    rng = np.random.default_rng(seed)
    star = np.arange(n_stars).repeat(ROWS_A_STAR)
    n, visit = len(star), np.tile(np.arange(ROWS_A_STAR), n_stars)
    mag = rng.uniform(9, 16, n_stars)[star]
    scatter_deg = (0.1 + 1.1 * 10 ** (0.4 * (mag - 16))) / 3600
    rows = {
        "object_id": star + seed * 10**6,
        "ra": (rng.uniform(1, 359, n_stars)[star] + rng.normal(0, scatter_deg)).round(7),
        "dec": (rng.uniform(-30, 30, n_stars)[star] + rng.normal(0, scatter_deg)).round(7),
        "mjd": (56_700 + rng.uniform(0, 90, n_stars)[star] + visit // 14 * 182.5 + visit % 14 * 0.0655).round(
            8
        ),
        "cc_flags": rng.choice(["0000", "0000", "h000"], n),
        "ph_qual": rng.choice(["AA", "AB"], n),
        "qual_frame": rng.choice([0, 5, 10], n),
        "nb": np.ones(n, int),
        "na": np.zeros(n, int),
        "allwise_cntr": star + 1238039401351044100,
    }
    for band in ("w1", "w2"):
        rows[f"{band}mpro"] = (mag + rng.normal(0, 0.05, n)).round(3)
        rows[f"{band}sigmpro"] = np.where(rng.random(n) < 0.03, np.nan, rng.uniform(0.01, 0.1, n).round(3))
        rows[f"{band}rchi2"] = rng.uniform(0.5, 3, n).round(3)
    rows |= {name: rng.uniform(0, 20, n).round(3) for name in OTHER_COLUMNS if all_columns}
    return pd.DataFrame(rows)


def write_ipac(rows, path):
    """Laid out as IRSA does it, with two lines of description for each column."""
    columns = {name: np.ma.masked_where(rows[name].isna(), np.array(rows[name].tolist())) for name in rows}
    comments = [line for name in rows for line in (f"{name} (unit)", "___ what this column holds")]
    Table(columns, meta={"comments": comments}).write(path, format="ascii.ipac")


def overlapping_classes(n_rows, seed):
    """Seven features and a label for each row. The three classes overlap about as the paper's do."""
    rng = np.random.default_rng(seed)
    centres, labels = rng.normal(scale=0.8, size=(3, 7)), rng.integers(3, size=n_rows)
    return (rng.normal(size=(n_rows, 7)) + centres[labels]).astype(np.float32), labels


def add_copies(conn, n_sources):
    """Fill the catalogue up with sources at random places, each with the results of a stored one, jittered."""
    conn.execute(
        _COPIES.format(n_real=scalar(conn, "SELECT count(*) FROM wvsdb.sources"), n_sources=n_sources)
    )
    conn.execute("VACUUM ANALYZE")
    conn.execute("CHECKPOINT")


def add_release(conn, name, n_rows, probabilities=PROBABILITIES):
    with conn.transaction():
        release_id = scalar(
            conn,
            """INSERT INTO wvsdb.releases (release, selection, model_version, feature_version, wvsdb_version)
            SELECT %s, '{}', model_version, 1, 'benchmark' FROM wvsdb.current_model RETURNING release_id""",
            [name],
        )
        conn.execute(_RELEASE, {"id": release_id, "n_rows": n_rows, "probabilities": probabilities})
        conn.execute(
            """INSERT INTO wvsdb.release_counts
            SELECT release_id, 'class', class, count(*) FROM wvsdb.release_stars WHERE release_id = %s GROUP BY 1, 3""",
            [release_id],
        )
    conn.execute("VACUUM ANALYZE wvsdb.release_stars")
