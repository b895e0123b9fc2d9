-- Which source each label belongs to, and which label is in force for each source. Both are brought up to
-- date whenever labels or sources arrive, so the order of loading changes nothing.

CREATE OR REPLACE VIEW wvsdb.current_labels AS
SELECT l.*
FROM wvsdb.labels AS l
WHERE NOT EXISTS (SELECT FROM wvsdb.labels AS newer WHERE newer.supersedes = l.label_id)
    AND num_nonnulls(l.class, l.type, l.period_days) > 0;
COMMENT ON VIEW wvsdb.current_labels IS 'The labels that have been neither superseded nor withdrawn.';

-- From the exposures rather than the features, which a new source does not have yet.
CREATE OR REPLACE FUNCTION wvsdb.matching_mag(source_id bigint) RETURNS real
LANGUAGE sql STABLE STRICT
RETURN coalesce(
    (SELECT e.w1_mag FROM wvsdb.wise_entries AS e WHERE e.source_id = matching_mag.source_id),
    (SELECT (SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY mag) FROM unnest(p.mag1) AS mag WHERE mag <> 'NaN')
        FROM wvsdb.photometry AS p
        WHERE p.source_id = matching_mag.source_id
        ORDER BY p.survey <> 'WISE', p.survey, p.band, p.photometry_version DESC
        LIMIT 1));

-- Give each label its source, and return the sources that gained or lost one. In order of trust: the
-- source named outright; the same id in the same data set; the brightest source within the radius; and,
-- where either has no position, the only source of that name.
-- Here and below, OFFSET 0 and the settings keep to index look-ups however small a table seemed when planned.
CREATE OR REPLACE FUNCTION wvsdb.match_labels(label_ids bigint[]) RETURNS bigint[]
LANGUAGE plpgsql SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
DECLARE
    source_ids bigint[];
BEGIN
    WITH removed AS (DELETE FROM wvsdb.label_matches WHERE label_id = ANY (label_ids) RETURNING source_id)
    SELECT array_agg(source_id) INTO source_ids FROM removed;

    WITH found AS MATERIALIZED (
        SELECT l.label_id, coalesce(
            wvsdb.resolve(l.source_id),
            (SELECT min(s.source_id)
                FROM (SELECT * FROM wvsdb.source_aliases WHERE alias_key = l.id_key OFFSET 0) AS a,
                    LATERAL (SELECT * FROM wvsdb.sources WHERE source_id = a.source_id OFFSET 0) AS s
                WHERE l.dataset IS NOT NULL AND (a.dataset, a.alias) = (l.dataset, l.object_id)
                    AND (l.ra IS NULL OR s.ra IS NULL OR q3c_dist(l.ra, l."dec", s.ra, s."dec") * 3600 <= 10)
                HAVING count(*) = 1),
            (SELECT s.source_id
                FROM (
                    SELECT *, count(*) OVER () > 1 AS is_contested FROM wvsdb.sources
                    WHERE l.ra IS NOT NULL AND q3c_join(l.ra, l."dec", ra, "dec", l.radius_arcsec / 3600)) AS s
                ORDER BY
                    s.is_contested AND EXISTS (
                        SELECT FROM wvsdb.source_aliases AS a
                        WHERE a.source_id = s.source_id AND a.alias_key IN (l.id_key, l.star_name_key) OFFSET 0) DESC,
                    CASE WHEN s.is_contested THEN wvsdb.matching_mag(s.source_id) END,
                    q3c_dist(l.ra, l."dec", s.ra, s."dec")
                LIMIT 1),
            (SELECT min(s.source_id)
                FROM (SELECT * FROM wvsdb.source_aliases WHERE alias_key IN (l.id_key, l.star_name_key) OFFSET 0) AS a,
                    LATERAL (SELECT * FROM wvsdb.sources WHERE source_id = a.source_id OFFSET 0) AS s
                WHERE (l.ra IS NULL OR s.ra IS NULL)
                    AND (a.alias_key = l.star_name_key OR (
                        -- An id of another data set counts only while the label's own has no photometry,
                        (a.dataset IN ('', l.dataset)
                            OR NOT EXISTS (SELECT FROM wvsdb.ingested_files AS f WHERE f.dataset = l.dataset))
                        -- and not if the label and the source go by different names.
                        AND (l.star_name IS NULL OR a.dataset = '' OR NOT EXISTS (
                            SELECT FROM wvsdb.source_aliases AS own
                            WHERE own.source_id = s.source_id AND own.dataset = '' OFFSET 0))))
                HAVING count(DISTINCT s.source_id) = 1)
        ) AS source_id
        FROM (SELECT DISTINCT unnest(label_ids) AS id) AS ids,
            LATERAL (SELECT * FROM wvsdb.current_labels WHERE label_id = ids.id OFFSET 0) AS l
    ), added AS (
        INSERT INTO wvsdb.label_matches (label_id, source_id)
        SELECT * FROM found WHERE source_id IS NOT NULL
        ON CONFLICT (label_id) DO UPDATE SET source_id = excluded.source_id
        RETURNING source_id)
    SELECT source_ids || array_agg(source_id) INTO source_ids FROM added;
    RETURN ARRAY(SELECT DISTINCT unnest(source_ids) ORDER BY 1);
END
$$;

-- Decide among the labels of these sources. The latest from a person wins. Failing that, the catalogues'
-- firm labels must agree, and the most specific is kept. A model's label counts only where there is no other.
CREATE OR REPLACE FUNCTION wvsdb.settle_labels(source_ids bigint[]) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
DECLARE
    corrected_ids bigint[];
BEGIN
    -- Two labellers of one star take turns, so that the second sees the first's label.
    PERFORM FROM wvsdb.sources WHERE source_id = ANY (source_ids) ORDER BY source_id FOR NO KEY UPDATE;

    WITH matched AS (
        SELECT m.source_id, l.label_id, l.class, l.doubt, l.allowed_classes, l.period_days, k.parent,
            coalesce(k.parent, k.code) AS top_class,
            l.class IS NOT NULL AND l.doubt IS NULL AS is_firm,
            l.kind = 'catalogue' AND l.doubt IS NULL AS may_conflict,
            array_position(ARRAY['person', 'catalogue', 'model'], l.kind) AS rank
        FROM unnest(source_ids) AS id
        CROSS JOIN LATERAL (SELECT * FROM wvsdb.label_matches WHERE source_id = id OFFSET 0) AS m
        CROSS JOIN LATERAL (SELECT * FROM wvsdb.labels WHERE label_id = m.label_id OFFSET 0) AS l
        LEFT JOIN wvsdb.classes AS k ON k.code = l.class
    ), ranked AS (
        SELECT *,
            min(rank) FILTER (WHERE is_firm) OVER star AS best_rank,
            min(top_class) FILTER (WHERE may_conflict) OVER star AS one_class,
            min(class) FILTER (WHERE may_conflict AND parent IS NOT NULL) OVER star AS one_subclass,
            row_number() OVER (star ORDER BY is_firm DESC, rank, CASE WHEN rank <> 2 THEN -label_id END,
                parent IS NULL, period_days IS NULL, label_id) AS place
        FROM matched
        WINDOW star AS (PARTITION BY source_id)
    ), judged AS (
        SELECT label_id, CASE
            WHEN doubt IS NOT NULL THEN doubt
            WHEN class IS NULL THEN 'no_class'
            WHEN rank > best_rank OR (rank <> 2 AND place > 1) THEN 'overruled'
            WHEN rank = 2 AND bool_or(may_conflict AND (
                    top_class <> one_class
                    OR (parent IS NOT NULL AND class <> one_subclass)
                    OR one_class <> ALL (allowed_classes))) OVER (PARTITION BY source_id) THEN 'conflicting'
            WHEN place > 1 THEN 'duplicate'
            ELSE 'kept' END AS outcome
        FROM ranked)
    INSERT INTO wvsdb.label_matches AS old (label_id, source_id, outcome)
    SELECT label_id, source_id, outcome FROM judged JOIN matched USING (label_id)
    ON CONFLICT (label_id) DO UPDATE SET outcome = excluded.outcome WHERE old.outcome IS DISTINCT FROM excluded.outcome;

    WITH removed AS (DELETE FROM wvsdb.source_labels WHERE source_id = ANY (source_ids) RETURNING *)
    SELECT array_agg(source_id) INTO corrected_ids FROM removed WHERE by_person OR period_origin IS NOT NULL;

    WITH added AS (
        INSERT INTO wvsdb.source_labels (source_id, label_id, label, label_origin, by_person, period_days, period_origin)
        SELECT id, kept.label_id, kept.class, kept.origin, kept.kind IS NOT DISTINCT FROM 'person',
            timed.period_days, timed.origin
        FROM unnest(source_ids) AS id
        LEFT JOIN LATERAL (
            SELECT l.*, k.periodic
            FROM wvsdb.label_matches AS m
            CROSS JOIN LATERAL (SELECT * FROM wvsdb.labels WHERE label_id = m.label_id OFFSET 0) AS l
            JOIN wvsdb.classes AS k ON k.code = l.class
            WHERE m.source_id = id AND m.outcome = 'kept' LIMIT 1
        ) AS kept ON true
        LEFT JOIN LATERAL (
            SELECT l.*
            FROM wvsdb.label_matches AS m,
                LATERAL (SELECT * FROM wvsdb.labels WHERE label_id = m.label_id OFFSET 0) AS l
            WHERE m.source_id = id AND l.kind = 'person' AND l.period_days IS NOT NULL
                -- A period lapses when a person then gives the star a class that has none.
                AND (kept.kind = 'person' AND NOT kept.periodic AND kept.label_id > l.label_id) IS NOT TRUE
            ORDER BY l.label_id DESC LIMIT 1
        ) AS timed ON true
        WHERE kept.label_id IS NOT NULL OR timed.label_id IS NOT NULL
        RETURNING *)
    SELECT corrected_ids || array_agg(source_id) INTO corrected_ids
    FROM added WHERE by_person OR period_origin IS NOT NULL;

    IF corrected_ids IS NOT NULL THEN
        PERFORM wvsdb.publish_results(corrected_ids);
    END IF;
END
$$;

-- For sources that are new, have moved, or have absorbed others. The caller holds the lock on sources.
CREATE OR REPLACE FUNCTION wvsdb.refresh_labels(source_ids bigint[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
DECLARE
    label_ids bigint[];
    widest_deg CONSTANT float8 := 30 / 3600.0;  -- the limit on labels.radius_arcsec
BEGIN
    IF NOT EXISTS (SELECT FROM wvsdb.labels) THEN
        RETURN;
    END IF;
    SELECT array_agg(l.label_id) INTO label_ids
    FROM unnest(source_ids) AS id,
        LATERAL (SELECT * FROM wvsdb.sources WHERE source_id = id OFFSET 0) AS s,
        LATERAL (
            SELECT label_id FROM wvsdb.labels
            WHERE s.ra IS NOT NULL AND q3c_join(s.ra, s."dec", ra, "dec", widest_deg)
            UNION ALL
            SELECT named.label_id FROM wvsdb.source_aliases AS a,
                LATERAL (SELECT label_id FROM wvsdb.labels WHERE a.alias_key IN (id_key, star_name_key) OFFSET 0) AS named
            WHERE a.source_id = id
            UNION ALL
            SELECT label_id FROM wvsdb.label_matches
            WHERE source_id = ANY (id || ARRAY(SELECT source_id FROM wvsdb.source_redirects WHERE merged_into = id))
            OFFSET 0
        ) AS l;
    IF label_ids IS NOT NULL THEN
        PERFORM wvsdb.settle_labels(wvsdb.match_labels(label_ids));
    END IF;
END
$$;

-- Runs as the owner, so that a labeller needs no right on the tables behind `catalog`.
CREATE OR REPLACE FUNCTION wvsdb.apply_new_labels() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    wrong bigint;
BEGIN
    -- Only the owner (the current user here) may speak for someone else.
    IF EXISTS (
        SELECT FROM (SELECT DISTINCT kind, origin, created_by FROM new_labels WHERE kind <> 'catalogue') AS n
        WHERE NOT pg_has_role(n.created_by, CURRENT_USER, 'USAGE')
            AND NOT (n.kind = 'person' AND n.origin = n.created_by AND pg_has_role(n.created_by, 'wvsdb_labeller', 'USAGE'))
    ) THEN
        RAISE EXCEPTION 'Only a member of wvsdb_labeller may label as a person, and only under their own name.'
            USING ERRCODE = 'insufficient_privilege';
    END IF;

    SELECT n.supersedes INTO wrong
    FROM new_labels AS n, LATERAL (SELECT * FROM wvsdb.labels WHERE label_id = n.supersedes OFFSET 0) AS earlier
    WHERE n.supersedes IS NOT NULL
        AND ((earlier.kind, earlier.origin) <> (n.kind, n.origin) OR earlier.label_id >= n.label_id);
    IF FOUND THEN
        RAISE EXCEPTION 'Label % is not an earlier label of yours, so you cannot supersede it.', wrong
            USING ERRCODE = 'insufficient_privilege', HINT = 'Add your own label for the source: the latest wins.';
    END IF;

    SELECT n.label_id INTO wrong FROM new_labels AS n
    WHERE num_nonnulls(n.source_id, n.object_id, n.ra) = 0 AND num_nonnulls(n.class, n.period_days) > 0;
    IF FOUND THEN
        RAISE EXCEPTION 'A label with a class or period needs a source_id.' USING ERRCODE = 'not_null_violation';
    END IF;

    -- The lock waits out a merge of the source that is under way; the check then sees its redirect.
    PERFORM FROM wvsdb.sources
    WHERE source_id = ANY (ARRAY(SELECT wvsdb.resolve(source_id) FROM new_labels WHERE source_id IS NOT NULL))
    ORDER BY source_id FOR NO KEY UPDATE;
    SELECT n.source_id INTO wrong FROM new_labels AS n
    WHERE n.source_id IS NOT NULL
        AND NOT EXISTS (SELECT FROM wvsdb.sources AS s WHERE s.source_id = wvsdb.resolve(n.source_id) OFFSET 0);
    IF FOUND THEN
        RAISE EXCEPTION 'There is no source %.', wrong
            USING ERRCODE = 'foreign_key_violation', HINT = 'Look its source_id up in wvsdb.catalog.';
    END IF;

    IF EXISTS (SELECT FROM wvsdb.sources) THEN
        PERFORM wvsdb.settle_labels(wvsdb.match_labels(ARRAY(
            SELECT label_id FROM new_labels UNION ALL SELECT supersedes FROM new_labels WHERE supersedes IS NOT NULL)));
    END IF;
    RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER apply_new_labels AFTER INSERT ON wvsdb.labels
REFERENCING NEW TABLE AS new_labels FOR EACH STATEMENT EXECUTE FUNCTION wvsdb.apply_new_labels();

CREATE OR REPLACE VIEW wvsdb.matched_labels AS
SELECT m.source_id, m.outcome, l.label_id, l.kind, l.origin, l.object_id, l.type, l.class, l.period_days, l.note,
    q3c_dist(l.ra, l."dec", s.ra, s."dec") * 3600 AS separation_arcsec, i.credit, l.created_at
FROM wvsdb.label_matches AS m
JOIN wvsdb.labels AS l USING (label_id)
JOIN wvsdb.sources AS s ON s.source_id = m.source_id
LEFT JOIN wvsdb.label_imports AS i USING (import_id);
COMMENT ON VIEW wvsdb.matched_labels IS 'All that people and catalogues now say of each source, and what became of it.';
COMMENT ON COLUMN wvsdb.matched_labels.separation_arcsec IS 'From the label''s position to the source. [arcsec]';

CREATE OR REPLACE VIEW wvsdb.truth AS
SELECT
    s.source_id,
    s.name,
    t.label_id,
    t.label,
    coalesce(t.period_days, l.period_days) AS period_days,
    l.origin,
    l.kind,
    CASE
        WHEN left(e.var_flg, 1) BETWEEN '0' AND '5' THEN 'var_flg'
        WHEN coalesce(e.w1_mag, r.w1_mag) < 7 THEN 'saturated'
    END AS paper_cut
FROM wvsdb.source_labels AS t
JOIN wvsdb.labels AS l USING (label_id)
JOIN wvsdb.sources AS s ON s.source_id = t.source_id
LEFT JOIN wvsdb.wise_entries AS e ON e.source_id = t.source_id
LEFT JOIN wvsdb.current_results AS r ON r.source_id = t.source_id
WHERE s.n_exposures > 0;
COMMENT ON VIEW wvsdb.truth IS 'The truth list: each source with exposures and one agreed label. Always current.';
COMMENT ON COLUMN wvsdb.truth.period_days IS 'The period that a person or the label gives. [d]';
COMMENT ON COLUMN wvsdb.truth.paper_cut IS
    'Why Masci et al. 2014 would leave it out: `var_flg` (below 6 in W1) or `saturated` (W1 < 7). NULL if not.';
