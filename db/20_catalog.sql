-- The current model, each source's current result, and the view that joins them.

CREATE OR REPLACE VIEW wvsdb.current_model AS
SELECT model_version FROM wvsdb.model_promotions ORDER BY promotion_id DESC LIMIT 1;
COMMENT ON VIEW wvsdb.current_model IS 'The model that workers and `classify` use: the one promoted last.';

-- Readers see the new model at once; a worker picks up the sweep and brings stored classes up to date.
CREATE OR REPLACE FUNCTION wvsdb.request_sweep() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO wvsdb.sweeps DEFAULT VALUES;
    NOTIFY wvsdb_jobs;
    RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER request_sweep AFTER INSERT ON wvsdb.model_promotions
FOR EACH STATEMENT EXECUTE FUNCTION wvsdb.request_sweep();
CREATE OR REPLACE TRIGGER request_sweep AFTER UPDATE ON wvsdb.installation
FOR EACH ROW WHEN (OLD.feature_version <> NEW.feature_version) EXECUTE FUNCTION wvsdb.request_sweep();

-- A plan made while the tables are small would go on scanning them as they grow; hence the settings.
CREATE OR REPLACE FUNCTION wvsdb.publish_results(source_ids bigint[]) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
BEGIN
    INSERT INTO wvsdb.current_results (
        source_id, classification_id, photometry_version, feature_version, model_version, class, subclass,
        probability, probabilities, anomaly_score, period_days, period_err_days, period_verdict, rival_period_days,
        rival_kind, second_period_days, epoch_bjd, sample, flags, class_origin, period_origin,
        gls_period_days, amplitude_mag, w1_mag, w1_err_mag, w2_mag, w2_err_mag, n_epochs)
    SELECT
        id, c.classification_id, c.photometry_version, c.feature_version, c.model_version, c.class, c.subclass,
        c.probability, c.probabilities, c.anomaly_score, c.period_days, c.period_err_days, c.period_verdict,
        c.rival_period_days, c.rival_kind, c.second_period_days, c.epoch_bjd, c.sample, c.flags,
        CASE WHEN c.class IS NOT NULL THEN 'model' END, CASE WHEN c.period_days IS NOT NULL THEN 'model' END,
        f.gls_period_days, CASE WHEN c.class <> 'CST' THEN f.amplitude_mag END,
        f.w1_mag, f.w1_err_mag, f.w2_mag, f.w2_err_mag, f.n_epochs
    FROM (SELECT DISTINCT unnest(source_ids) AS id) AS ids
    LEFT JOIN LATERAL (
        SELECT * FROM wvsdb.classifications WHERE source_id = id ORDER BY classification_id DESC LIMIT 1
    ) AS c ON true
    LEFT JOIN LATERAL (
        SELECT * FROM wvsdb.feature_history
        WHERE (source_id, photometry_version, feature_version) = (id, c.photometry_version, c.feature_version)
        LIMIT 1
    ) AS f ON true
    ORDER BY id
    ON CONFLICT (source_id) DO UPDATE SET (
        classification_id, photometry_version, feature_version, model_version, class, subclass,
        probability, probabilities, anomaly_score, period_days, period_err_days, period_verdict, rival_period_days,
        rival_kind, second_period_days, epoch_bjd, sample, flags, class_origin, period_origin,
        gls_period_days, amplitude_mag, w1_mag, w1_err_mag, w2_mag, w2_err_mag, n_epochs
    ) = (
        excluded.classification_id, excluded.photometry_version, excluded.feature_version, excluded.model_version,
        excluded.class, excluded.subclass, excluded.probability, excluded.probabilities, excluded.anomaly_score,
        excluded.period_days, excluded.period_err_days, excluded.period_verdict, excluded.rival_period_days,
        excluded.rival_kind, excluded.second_period_days, excluded.epoch_bjd, excluded.sample, excluded.flags,
        excluded.class_origin, excluded.period_origin, excluded.gls_period_days, excluded.amplitude_mag,
        excluded.w1_mag, excluded.w1_err_mag, excluded.w2_mag, excluded.w2_err_mag, excluded.n_epochs)
    -- A worker may have published a newer result while this statement waited for the row.
    WHERE coalesce(excluded.classification_id, 0) >= coalesce(current_results.classification_id, 0);

    -- Later statements, so that they see a label committed while the first waited.
    UPDATE wvsdb.current_results AS r
    SET class = coalesce(k.parent, k.code),
        subclass = CASE WHEN k.parent IS NOT NULL THEN k.code WHEN r.class = k.code THEN r.subclass END,
        probability = (r.probabilities ->> coalesce(k.parent, k.code))::float8,
        class_origin = l.label_origin
    FROM wvsdb.source_labels AS l
    JOIN wvsdb.classes AS k ON k.code = l.label
    WHERE l.source_id = ANY (source_ids) AND l.by_person AND r.source_id = l.source_id;

    -- What was measured for the model's period says nothing of a person's, nor of a class with no period.
    UPDATE wvsdb.current_results AS r
    SET period_days = l.period_days,
        period_verdict = CASE WHEN l.period_days IS NULL THEN 'none' ELSE 'secure' END,
        period_origin = l.period_origin,
        (period_err_days, rival_period_days, rival_kind, second_period_days, epoch_bjd) = (NULL, NULL, NULL, NULL, NULL)
    FROM wvsdb.source_labels AS l
    LEFT JOIN wvsdb.classes AS k ON k.code = l.label
    WHERE l.source_id = ANY (source_ids) AND r.source_id = l.source_id
        AND (l.period_days IS NOT NULL OR (l.by_person AND NOT k.periodic));
END
$$;

-- Users' views may rest on this one: add columns only at the end.
CREATE OR REPLACE VIEW wvsdb.catalog AS
SELECT
    s.source_id,
    s.name,
    s.ra,
    s."dec",
    r.class,
    r.subclass,
    r.probability,
    r.period_days,
    r.period_err_days,
    r.period_verdict,
    r.rival_period_days,
    r.second_period_days,
    r.gls_period_days,
    r.epoch_bjd,
    r.amplitude_mag,
    r.w1_mag,
    r.w1_err_mag,
    r.w2_mag,
    r.w2_err_mag,
    r.n_epochs,
    CASE
        WHEN r.classification_id IS NULL THEN ARRAY['not_yet_classified']
        WHEN r.photometry_version <> s.photometry_version
            OR r.model_version <> (SELECT model_version FROM wvsdb.current_model)
            OR r.feature_version <> (SELECT feature_version FROM wvsdb.installation)
            THEN r.flags || ARRAY['stale']
        ELSE r.flags
    END AS flags,
    l.label,
    l.label_origin,
    r.sample,
    r.model_version,
    (r.probabilities -> 'EA')::float8 AS p_ea,
    (r.probabilities -> 'EW')::float8 AS p_ew,
    (r.probabilities -> 'RR')::float8 AS p_rr,
    (r.probabilities -> 'CEP')::float8 AS p_cep,
    (r.probabilities -> 'DSCT')::float8 AS p_dsct,
    (r.probabilities -> 'LPV')::float8 AS p_lpv,
    (r.probabilities -> 'ROT')::float8 AS p_rot,
    (r.probabilities -> 'IRR')::float8 AS p_irr,
    (r.probabilities -> 'CST')::float8 AS p_cst,
    r.probabilities,
    r.anomaly_score,
    r.rival_kind,
    r.class_origin,
    r.period_origin
FROM wvsdb.sources AS s
LEFT JOIN wvsdb.current_results AS r USING (source_id)
LEFT JOIN wvsdb.source_labels AS l USING (source_id);
COMMENT ON VIEW wvsdb.catalog IS 'One row a source: its position, class, period and label. Start here.';
