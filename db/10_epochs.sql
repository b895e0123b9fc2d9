-- Photometry, a row an exposure. wvsdb/science/lightcurve/quality.py defines the bits of `quality`.

CREATE OR REPLACE VIEW wvsdb.epoch_history AS
SELECT
    p.source_id,
    p.survey,
    e.mjd,
    CASE WHEN f.is_wise AND NOT f.is_limit1 THEN f.mag1 END AS w1_mag,
    CASE WHEN f.is_wise AND NOT f.is_limit1 THEN f.err1 END AS w1_err_mag,
    CASE WHEN NOT f.is_limit2 THEN f.mag2 END AS w2_mag,
    CASE WHEN NOT f.is_limit2 THEN f.err2 END AS w2_err_mag,
    f.is_wise AND g.good1 AS w1_good,
    g.good2 AS w2_good,
    CASE WHEN f.is_wise AND f.is_limit1 THEN f.mag1 END AS w1_limit_mag,
    CASE WHEN f.is_limit2 THEN f.mag2 END AS w2_limit_mag,
    CASE WHEN f.is_wise THEN 'W1' ELSE p.band END AS band,
    CASE WHEN NOT f.is_limit1 THEN f.mag1 END AS mag,
    CASE WHEN NOT f.is_limit1 THEN f.err1 END AS err_mag,
    g.good1 AS good,
    nullif(e.ra_mas, -2147483648) / 3.6e6::float8 AS ra,
    nullif(e.dec_mas, -2147483648) / 3.6e6::float8 AS "dec",
    lpad((f.frame / 20800)::text, 5, '0') || chr(97 + f.frame / 800 % 26) || lpad((f.frame % 800)::text, 3, '0')
        AS frame_id,
    nullif(concat(chr(f.cc1), chr(f.cc2)), '') AS cc_flags,
    nullif(concat(chr(nullif(e.quality >> 20 & 127, 0)::int), chr(nullif(e.quality >> 27 & 127, 0)::int)), '')
        AS ph_qual,
    nullif(concat(f.moon1, f.moon2), '') AS moon_masked,
    f.qual_frame,
    f.qi_fact,
    f.saa_sep_deg,
    nullif(e.quality >> 34 & 15, 0)::int - 1 AS nb,
    nullif(e.quality >> 38 & 3, 0)::int - 1 AS na,
    f.sso_flg,
    exp(nullif(e.log_rchi2_1, -32768) / 2000::float8)::real AS w1_rchi2,
    exp(nullif(e.log_rchi2_2, -32768) / 2000::float8)::real AS w2_rchi2,
    (ARRAY['allwise_reject_mep', 'single_exposure', 'allwise_mep'])[e.quality & 3] AS irsa_table,
    (ARRAY['MJD_UTC', 'HMJD_UTC', 'BMJD_TDB'])[(e.quality >> 2 & 3) + 1] AS time_scale,
    p.photometry_version,
    p.band AS series_band
FROM wvsdb.photometry AS p,
    -- An empty array, which stands for a column that no exposure has, unnests to NULLs.
    unnest(p.mjd, p.quality, p.frame, p.ra_mas, p.dec_mas, p.mag1, p.err1, p.mag2, p.err2,
           p.log_rchi2_1, p.log_rchi2_2, p.saa_sep_cdeg)
        AS e(mjd, quality, frame, ra_mas, dec_mas, mag1, err1, mag2, err2, log_rchi2_1, log_rchi2_2, saa_sep_cdeg),
    LATERAL (SELECT
        p.survey = 'WISE' AS is_wise,
        nullif(e.mag1, 'NaN') AS mag1,
        nullif(e.err1, 'NaN') AS err1,
        nullif(e.mag2, 'NaN') AS mag2,
        nullif(e.err2, 'NaN') AS err2,
        nullif(e.frame, 0) - 1 AS frame,
        e.quality >> 4 & 1 = 1 AS is_limit1,
        e.quality >> 5 & 1 = 1 AS is_limit2,
        nullif(e.quality >> 6 & 127, 0)::int AS cc1,
        nullif(e.quality >> 13 & 127, 0)::int AS cc2,
        nullif(e.quality >> 40 & 3, 0)::int - 1 AS sso_flg,
        nullif(e.quality >> 42 & 3, 0)::int - 1 AS moon1,
        nullif(e.quality >> 44 & 3, 0)::int - 1 AS moon2,
        nullif(e.quality >> 46 & 15, 0)::int - 1 AS qual_frame,
        (nullif(e.quality >> 50 & 15, 0) - 1) / 10::float8 AS qi_fact,
        nullif(e.saa_sep_cdeg, -32768) / 100::float8 AS saa_sep_deg
    ) AS f,
    -- The cuts of wvsdb/science/lightcurve/cuts.py, for queries that cannot call Python for each row.
    LATERAL (SELECT (f.qual_frame = 0 OR f.qi_fact = 0 OR f.saa_sep_deg <= 0 OR f.sso_flg > 0) AS is_bad) AS frame,
    LATERAL (SELECT
        (frame.is_bad OR f.mag1 IS NULL OR f.is_limit1 OR f.moon1 > 0 OR f.cc1 BETWEEN 65 AND 90) IS NOT TRUE AS good1,
        (frame.is_bad OR f.mag2 IS NULL OR f.is_limit2 OR f.moon2 > 0 OR f.cc2 BETWEEN 65 AND 90) IS NOT TRUE AS good2
    ) AS g;

COMMENT ON VIEW wvsdb.epoch_history IS 'The exposures of every row of `photometry`, current or kept for a release.';
COMMENT ON COLUMN wvsdb.epoch_history.w1_mag IS 'W1, Vega; NULL for an upper limit. [mag]';
COMMENT ON COLUMN wvsdb.epoch_history.w2_mag IS 'W2, Vega; NULL for an upper limit. [mag]';
COMMENT ON COLUMN wvsdb.epoch_history.w1_good IS 'Whether W1 is a detection that passes the default cuts.';
COMMENT ON COLUMN wvsdb.epoch_history.w2_good IS 'Whether W2 is a detection that passes the default cuts.';
COMMENT ON COLUMN wvsdb.epoch_history.w1_limit_mag IS 'W1 upper limit, or a fit that gave no error. [mag]';
COMMENT ON COLUMN wvsdb.epoch_history.w2_limit_mag IS 'W2 upper limit, or a fit that gave no error. [mag]';
COMMENT ON COLUMN wvsdb.epoch_history.band IS 'The band of `mag`: W1 for WISE.';
COMMENT ON COLUMN wvsdb.epoch_history.good IS 'Whether `mag` is a detection that passes the default cuts.';
COMMENT ON COLUMN wvsdb.epoch_history.ra IS 'Right ascension of this detection. [deg]';
COMMENT ON COLUMN wvsdb.epoch_history."dec" IS 'Declination of this detection. [deg]';
COMMENT ON COLUMN wvsdb.epoch_history.frame_id IS 'Scan and frame number, as in 11158a145.';
COMMENT ON COLUMN wvsdb.epoch_history.cc_flags IS 'Artifact flags for W1 and W2; a capital letter fails the cuts.';
COMMENT ON COLUMN wvsdb.epoch_history.ph_qual IS 'Photometric quality of W1 and W2: A to C by S/N, U a limit.';
COMMENT ON COLUMN wvsdb.epoch_history.moon_masked IS 'Scattered moonlight in W1 and W2; 1 fails the cuts.';
COMMENT ON COLUMN wvsdb.epoch_history.qual_frame IS 'Frame score, 0 to 10; 0 fails the cuts.';
COMMENT ON COLUMN wvsdb.epoch_history.qi_fact IS 'Image sharpness, 0 to 1; 0 fails the cuts.';
COMMENT ON COLUMN wvsdb.epoch_history.saa_sep_deg IS 'Distance from the South Atlantic Anomaly; 0 or less fails the cuts. [deg]';
COMMENT ON COLUMN wvsdb.epoch_history.nb IS 'Point-spread functions fitted together.';
COMMENT ON COLUMN wvsdb.epoch_history.na IS '1 if actively deblended.';
COMMENT ON COLUMN wvsdb.epoch_history.sso_flg IS '1 if a known solar-system body was here, which fails the cuts.';
COMMENT ON COLUMN wvsdb.epoch_history.w1_rchi2 IS 'Reduced chi-square of the W1 profile fit, to four digits.';
COMMENT ON COLUMN wvsdb.epoch_history.w2_rchi2 IS 'Reduced chi-square of the W2 profile fit, to four digits.';
COMMENT ON COLUMN wvsdb.epoch_history.irsa_table IS 'The kind of IRSA table that the row came from, if known.';
COMMENT ON COLUMN wvsdb.epoch_history.time_scale IS 'What `mjd` is: `MJD_UTC`, heliocentric `HMJD_UTC` or barycentric `BMJD_TDB`.';
COMMENT ON COLUMN wvsdb.epoch_history.series_band IS 'The `band` of its row of `photometry`.';

-- OFFSET 0 has the conditions tested once a row of `photometry`; as joins, they might be once an exposure.
-- It has the comments of `epoch_history`, which 70_releases.sql copies.
CREATE OR REPLACE VIEW wvsdb.epochs AS
SELECT
    source_id, survey, mjd, w1_mag, w1_err_mag, w2_mag, w2_err_mag, w1_good, w2_good, w1_limit_mag, w2_limit_mag,
    band, mag, err_mag, good, ra, "dec", frame_id, cc_flags, ph_qual, moon_masked, qual_frame, qi_fact, saa_sep_deg,
    nb, na, sso_flg, w1_rchi2, w2_rchi2, irsa_table, time_scale
FROM wvsdb.epoch_history AS e
WHERE NOT EXISTS (
    SELECT FROM wvsdb.photometry AS newer
    WHERE (newer.source_id, newer.survey, newer.band) = (e.source_id, e.survey, e.series_band)
        AND newer.photometry_version > e.photometry_version
    OFFSET 0)
    AND NOT EXISTS (SELECT FROM wvsdb.source_redirects AS merged WHERE merged.source_id = e.source_id OFFSET 0);
COMMENT ON VIEW wvsdb.epochs IS 'Every stored exposure, uncut and uncorrected. A flag that its file lacked is NULL.';
