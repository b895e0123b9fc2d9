-- What changed between two releases, and why.

CREATE OR REPLACE VIEW wvsdb.release_sources AS
SELECT release_id, source_id, NULL AS reason, NULL::bigint AS merged_into, classification_id, photometry_version,
    class, subclass, probability, class_origin, period_days, period_err_days, period_origin, name, iau_name
FROM wvsdb.release_stars
UNION ALL
SELECT release_id, source_id, reason, merged_into, classification_id, photometry_version,
    class, subclass, probability, class_origin, NULL, NULL, NULL, NULL, NULL
FROM wvsdb.release_omissions;
COMMENT ON VIEW wvsdb.release_sources IS 'Every source that each release saw; `reason` is NULL for those that it took.';

DO $$
BEGIN
    CREATE TYPE wvsdb.release_change AS (
        source_id bigint, name text, iau_name text, change text, cause text,
        old_class text, new_class text, old_subclass text, new_subclass text,
        old_period_days float8, new_period_days float8, merged_into bigint);
EXCEPTION WHEN duplicate_object THEN
    NULL;
END
$$;
COMMENT ON TYPE wvsdb.release_change IS 'What `release_diff` returns.';
COMMENT ON COLUMN wvsdb.release_change.change IS '`added`, `dropped`, `reclassified` or `new_period`.';
COMMENT ON COLUMN wvsdb.release_change.cause IS
    '`merge`, `edit`, `selection` or `thresholds`, or those of `photometry`, `features` and `model` that may be it.';
COMMENT ON COLUMN wvsdb.release_change.old_class IS 'Its class at the first release, even if that left it out.';
COMMENT ON COLUMN wvsdb.release_change.new_class IS 'Its class at the second release, even if that left it out.';
COMMENT ON COLUMN wvsdb.release_change.old_subclass IS 'Its subclass at the first release.';
COMMENT ON COLUMN wvsdb.release_change.new_subclass IS 'Its subclass at the second release.';
COMMENT ON COLUMN wvsdb.release_change.old_period_days IS 'Its period in the first release. [d]';
COMMENT ON COLUMN wvsdb.release_change.new_period_days IS 'Its period in the second release. [d]';

CREATE OR REPLACE FUNCTION wvsdb.period_moved(
    old_days float8, old_err_days float8, new_days float8, new_err_days float8, sigma float8) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (old_days IS NULL) <> (new_days IS NULL)
    OR (abs(old_days - new_days) > sigma * coalesce(sqrt(old_err_days ^ 2 + new_err_days ^ 2), 0)) IS TRUE;

-- Where both changed, the history may hold the star's result with only one of them new. If that agrees with one
-- release and not the other, it shows which made the difference. NULL otherwise.
CREATE OR REPLACE FUNCTION wvsdb.decisive_input(old_id bigint, new_id bigint, is_of_period boolean, sigma float8)
RETURNS text
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET enable_nestloop = on SET enable_seqscan = off AS $$
BEGIN
    RETURN (
        SELECT min(cause) FROM (
            SELECT CASE WHEN as_old = (step.model_version = a.model_version) THEN 'model' ELSE 'photometry' END
            FROM wvsdb.classifications AS a, wvsdb.classifications AS b, wvsdb.classifications AS step,
                LATERAL (
                    SELECT bool_or(agrees) FILTER (WHERE side.classification_id = old_id) AS as_old,
                        bool_or(agrees) FILTER (WHERE side.classification_id = new_id) AS as_new
                    FROM (SELECT a.* UNION ALL SELECT b.*) AS side,
                        LATERAL (SELECT CASE
                            WHEN is_of_period THEN NOT wvsdb.period_moved(
                                side.period_days, side.period_err_days, step.period_days, step.period_err_days, sigma)
                            ELSE (side.class, side.subclass) IS NOT DISTINCT FROM (step.class, step.subclass)
                        END) AS compared (agrees)) AS agreement
            WHERE (a.classification_id, b.classification_id) = (old_id, new_id)
                AND (step.source_id, step.feature_version) = (a.source_id, a.feature_version)
                AND (step.photometry_version, step.model_version)
                    IN ((b.photometry_version, a.model_version), (a.photometry_version, b.model_version))
                AND as_old <> as_new) AS steps (cause)
        HAVING count(DISTINCT cause) = 1);
END
$$;

-- A new release is unknown to the planner's statistics, which would have it loop over a million rows for each row.
CREATE OR REPLACE FUNCTION wvsdb.release_diff(old_release text, new_release text, period_sigma float8 DEFAULT 3)
RETURNS SETOF wvsdb.release_change
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET enable_nestloop = off SET jit = off AS $$
DECLARE
    old_id CONSTANT int = wvsdb.release_id(old_release);
    new_id CONSTANT int = wvsdb.release_id(new_release);
    ra wvsdb.releases;
    rb wvsdb.releases;
BEGIN
    IF (period_sigma >= 0 AND period_sigma <= 1e6) IS NOT TRUE THEN
        RAISE EXCEPTION 'period_sigma is %; it must be from 0 to 1000000.', period_sigma
            USING ERRCODE = 'invalid_parameter_value';
    END IF;
    SELECT * INTO ra FROM wvsdb.releases WHERE release_id = old_id;
    SELECT * INTO rb FROM wvsdb.releases WHERE release_id = new_id;
    RETURN QUERY
    WITH absorbing AS (
        SELECT DISTINCT merged_into AS source_id FROM (
            SELECT merged_into FROM wvsdb.release_omissions
            WHERE release_id IN (old_id, new_id) AND reason = 'merged'
            GROUP BY source_id, merged_into HAVING count(*) = 1
        ) AS in_one_release
    ), pairs AS (
        SELECT
            source_id,
            coalesce(b.name, a.name) AS name,
            coalesce(b.iau_name, a.iau_name) AS iau_name,
            a.class AS old_class, b.class AS new_class, a.subclass AS old_subclass, b.subclass AS new_subclass,
            a.period_days AS old_period_days, b.period_days AS new_period_days,
            coalesce(b.merged_into, a.merged_into) AS merged_into,
            CASE
                WHEN a.name IS NULL AND b.name IS NULL THEN NULL
                WHEN a.name IS NULL THEN 'added'
                WHEN b.name IS NULL THEN 'dropped'
                WHEN (a.class, a.subclass) IS DISTINCT FROM (b.class, b.subclass) THEN 'reclassified'
                WHEN wvsdb.period_moved(a.period_days, a.period_err_days, b.period_days, b.period_err_days,
                    CASE WHEN a.period_origin <> 'model' OR b.period_origin <> 'model' THEN 0 ELSE period_sigma END)
                    THEN 'new_period'
            END AS change,
            a.classification_id IS NULL OR b.classification_id IS NULL AS is_new,
            a.classification_id AS old_classification_id, b.classification_id AS new_classification_id,
            a.photometry_version IS DISTINCT FROM b.photometry_version AS photometry_differs,
            -- What the release that lacks the star would have made of the other's row.
            CASE
                WHEN a.reason IS NOT NULL THEN
                    wvsdb.omission_reason(ra.selection, b.class, b.subclass, b.probability, b.class_origin)
                WHEN b.reason IS NOT NULL THEN
                    wvsdb.omission_reason(rb.selection, a.class, a.subclass, a.probability, a.class_origin)
            END AS rule,
            coalesce(a.reason, b.reason) AS reason,
            (a.class_origin <> 'model' OR b.class_origin <> 'model')
                AND (a.class, a.subclass, a.class_origin) IS DISTINCT FROM (b.class, b.subclass, b.class_origin)
                AS class_was_edited,
            a.period_origin <> 'model' OR b.period_origin <> 'model' AS period_was_edited,
            (a.class_origin <> 'model' AND a.period_days IS NULL) OR (b.class_origin <> 'model' AND b.period_days IS NULL)
                AS period_was_removed
        FROM (SELECT * FROM wvsdb.release_sources WHERE release_id = old_id) AS a
        FULL JOIN (SELECT * FROM wvsdb.release_sources WHERE release_id = new_id) AS b USING (source_id)
    )
    SELECT
        p.source_id, p.name, p.iau_name, p.change,
        CASE
            WHEN p.merged_into IS NOT NULL THEN 'merge'
            WHEN p.is_new THEN CASE WHEN absorbing.source_id IS NULL THEN 'photometry' ELSE 'merge' END
            WHEN p.rule = 'class' THEN 'selection'
            WHEN p.rule = 'threshold' THEN 'thresholds'
            WHEN p.reason = 'condition' AND ra.selection -> 'condition' <> rb.selection -> 'condition' THEN 'selection'
            WHEN CASE p.change
                WHEN 'new_period' THEN p.period_was_edited OR (p.class_was_edited AND p.period_was_removed)
                ELSE p.class_was_edited END THEN 'edit'
            ELSE coalesce(CASE
                WHEN p.photometry_differs AND absorbing.source_id IS NULL
                    AND ra.model_version <> rb.model_version AND ra.feature_version = rb.feature_version
                THEN wvsdb.decisive_input(
                    p.old_classification_id, p.new_classification_id, p.change = 'new_period', period_sigma)
            END, nullif(concat_ws(', ',
                CASE WHEN absorbing.source_id IS NOT NULL THEN 'merge' WHEN p.photometry_differs THEN 'photometry' END,
                CASE WHEN ra.feature_version <> rb.feature_version THEN 'features' END,
                -- A model's thresholds are part of it, so new thresholds come as a model with the same probabilities.
                CASE WHEN ra.model_version <> rb.model_version THEN CASE WHEN (
                    SELECT count(DISTINCT probabilities) = 1 AND count(*) FILTER (WHERE 'below_threshold' = ANY (flags)) = 1
                    FROM wvsdb.classifications
                    WHERE classification_id IN (p.old_classification_id, p.new_classification_id)
                ) THEN 'thresholds' ELSE 'model' END END
            ), ''),
            -- The same inputs: a condition on something else, such as a label, or else revised code.
            CASE WHEN p.reason = 'condition' THEN CASE WHEN p.period_was_edited THEN 'edit' ELSE 'selection' END
                ELSE 'model' END)
        END,
        p.old_class, p.new_class, p.old_subclass, p.new_subclass, p.old_period_days, p.new_period_days, p.merged_into
    FROM pairs AS p
    LEFT JOIN absorbing USING (source_id)
    WHERE p.change IS NOT NULL
    ORDER BY p.source_id;
END
$$;
COMMENT ON FUNCTION wvsdb.release_diff IS
    'The stars added, dropped, reclassified or given a new period, each with its cause. '
    'A period is new if it moved by more than period_sigma times the combined uncertainty, or a person changed it.';

CREATE OR REPLACE FUNCTION wvsdb.release_transitions(old_release text, new_release text)
RETURNS TABLE (old_class text, new_class text, n_stars bigint)
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
SELECT a.class, b.class, count(*)
FROM (SELECT source_id, class FROM wvsdb.release_stars WHERE release_id = (SELECT wvsdb.release_id($1))) AS a
FULL JOIN (SELECT source_id, class FROM wvsdb.release_stars WHERE release_id = (SELECT wvsdb.release_id($2))) AS b
    USING (source_id)
GROUP BY 1, 2 ORDER BY 1, 2
$$;
COMMENT ON FUNCTION wvsdb.release_transitions IS
    'The class-to-class table of two releases. A class is NULL for stars that are not in that release.';
