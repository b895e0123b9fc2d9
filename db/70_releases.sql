-- Releases: what keeps them unchanged, and the views that read them.

-- Rows may join a release only in the transaction that makes it.
CREATE OR REPLACE FUNCTION wvsdb.refuse_late_rows() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF EXISTS (SELECT release_id FROM new_rows EXCEPT SELECT release_id FROM wvsdb.releases WHERE created_at = now()) THEN
        RAISE EXCEPTION 'INSERT is not allowed on wvsdb.%: a release is frozen.', TG_TABLE_NAME
            USING ERRCODE = 'restrict_violation', HINT = 'Make a new release instead.';
    END IF;
    RETURN NULL;
END
$$;

DO $$
DECLARE
    parts CONSTANT text[] = ARRAY['release_stars', 'release_omissions', 'release_counts', 'release_files'];
    frozen text;
BEGIN
    FOREACH frozen IN ARRAY parts || ARRAY['releases', 'iau_names'] LOOP
        EXECUTE format(
            'CREATE OR REPLACE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON wvsdb.%I '
            'FOR EACH STATEMENT EXECUTE FUNCTION wvsdb.refuse_change()', frozen);
    END LOOP;
    FOREACH frozen IN ARRAY parts LOOP
        EXECUTE format(
            'CREATE OR REPLACE TRIGGER sealed AFTER INSERT ON wvsdb.%I REFERENCING NEW TABLE AS new_rows '
            'FOR EACH STATEMENT EXECUTE FUNCTION wvsdb.refuse_late_rows()', frozen);
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION wvsdb.release_id(release text) RETURNS int
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    id int = (SELECT r.release_id FROM wvsdb.releases AS r WHERE r.release = $1);
BEGIN
    IF id IS NULL THEN
        RAISE EXCEPTION 'There is no release %.', quote_nullable($1)
            USING ERRCODE = 'invalid_parameter_value', HINT = 'wvsdb.release_list shows those that exist.';
    END IF;
    RETURN id;
END
$$;
COMMENT ON FUNCTION wvsdb.release_id IS 'The key of the release with this name; an error if there is none.';

CREATE OR REPLACE FUNCTION wvsdb.iau_coordinates(ra_deg float8, dec_deg float8) RETURNS text
LANGUAGE plpython3u IMMUTABLE STRICT SET search_path FROM CURRENT AS $$
from wvsdb.science.sky import iau_name
return iau_name(ra_deg, dec_deg)
$$;

-- Why a selection leaves a star out, its SQL condition aside; NULL if it takes it. A person's class needs no probability.
CREATE OR REPLACE FUNCTION wvsdb.omission_reason(
    selection jsonb, class_code text, subclass text, probability float8, class_origin text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN (selection -> 'classes' ? class_code OR selection -> 'classes' ? subclass) IS NOT TRUE THEN 'class'
    WHEN class_origin = 'model' AND probability < (selection -> 'thresholds' -> class_code)::float8 THEN 'threshold'
END;
COMMENT ON FUNCTION wvsdb.omission_reason IS
    '`class` or `threshold` if that part of a release''s selection leaves such a star out; otherwise NULL.';

CREATE OR REPLACE VIEW wvsdb.release_list AS
SELECT
    r.release,
    r.created_at,
    (SELECT coalesce(sum(n_stars), 0)::bigint FROM wvsdb.release_counts
     WHERE release_id = r.release_id AND kind = 'class') AS n_stars,
    r.model_version,
    m.simulated,
    r.note,
    r.created_by,
    r.feature_version,
    r.wvsdb_version,
    r.selection,
    r.release_id
FROM wvsdb.releases AS r
JOIN wvsdb.model_versions AS m USING (model_version);
COMMENT ON VIEW wvsdb.release_list IS 'One row a release. `release_counts` has its stars by class.';

-- Users' views may rest on this one: add columns only at the end.
CREATE OR REPLACE VIEW wvsdb.release_catalog AS
SELECT
    s.source_id, s.name, s.ra, s."dec", s.class, s.subclass, s.probability, s.period_days, s.period_err_days,
    s.period_verdict, s.rival_period_days, s.second_period_days, s.gls_period_days, s.epoch_bjd, s.amplitude_mag,
    s.w1_mag, s.w1_err_mag, s.w2_mag, s.w2_err_mag, s.n_epochs, s.flags, s.label, s.label_origin, s.sample,
    s.model_version, s.p_ea, s.p_ew, s.p_rr, s.p_cep, s.p_dsct, s.p_lpv, s.p_rot, s.p_irr, s.p_cst, s.probabilities,
    s.anomaly_score, s.rival_kind, s.class_origin, s.period_origin,
    s.iau_name, r.release, s.classification_id, s.photometry_version
FROM wvsdb.release_stars AS s
JOIN wvsdb.releases AS r USING (release_id);
COMMENT ON VIEW wvsdb.release_catalog IS 'The stars of every release, with the columns of `catalog`.';

CREATE OR REPLACE VIEW wvsdb.release_features AS
SELECT r.release, f.*
FROM wvsdb.releases AS r
JOIN wvsdb.release_stars AS s USING (release_id)
JOIN wvsdb.feature_history AS f USING (source_id, photometry_version, feature_version);
COMMENT ON VIEW wvsdb.release_features IS 'The features behind each star of each release.';

CREATE OR REPLACE VIEW wvsdb.release_photometry AS
SELECT s.release_id, s.source_id, p.survey, p.band, p.photometry_version
FROM wvsdb.release_stars AS s,
    LATERAL (
        SELECT survey, band, max(photometry_version) AS photometry_version FROM wvsdb.photometry
        WHERE source_id = s.source_id AND photometry_version <= s.photometry_version
        GROUP BY survey, band
    ) AS p;
COMMENT ON VIEW wvsdb.release_photometry IS 'The keys of the rows of `photometry` that each release pins.';

CREATE OR REPLACE VIEW wvsdb.release_epochs AS
SELECT r.release, e.*
FROM wvsdb.releases AS r
JOIN wvsdb.release_photometry AS p USING (release_id)
JOIN wvsdb.epoch_history AS e
    ON (e.source_id, e.survey, e.series_band, e.photometry_version) = (p.source_id, p.survey, p.band, p.photometry_version);
COMMENT ON VIEW wvsdb.release_epochs IS 'The exposures behind each star of each release, as in `epochs`.';

DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('COMMENT ON COLUMN wvsdb.%I.%I IS %L', view_name, attname, col_description(attrelid, attnum))
        FROM pg_attribute, unnest(ARRAY['epochs', 'release_epochs']) AS view_name
        WHERE attrelid = 'wvsdb.epoch_history'::regclass AND col_description(attrelid, attnum) IS NOT NULL
            AND attname IN (SELECT attname FROM pg_attribute WHERE attrelid = ('wvsdb.' || view_name)::regclass)
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
