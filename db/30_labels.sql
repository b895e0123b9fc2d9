-- Which label is in force for each source.

CREATE OR REPLACE FUNCTION wvsdb.refresh_labels(source_ids bigint[]) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    corrected_ids bigint[];
BEGIN
    WITH removed AS (DELETE FROM wvsdb.source_labels WHERE source_id = ANY (source_ids) RETURNING *)
    SELECT array_agg(source_id) INTO corrected_ids FROM removed WHERE by_person;

    WITH added AS (
        INSERT INTO wvsdb.source_labels (source_id, label_id, label, label_origin, by_person, period_days)
        SELECT DISTINCT ON (ids.source_id) ids.source_id, l.label_id, l.class, l.origin, l.kind = 'person', l.period_days
        FROM (
            SELECT id AS source_id, id AS labelled_id FROM unnest(source_ids) AS id
            UNION
            SELECT merged_into, source_id FROM wvsdb.source_redirects WHERE merged_into = ANY (source_ids)
        ) AS ids
        JOIN wvsdb.labels AS l ON l.source_id = ids.labelled_id
        WHERE NOT EXISTS (SELECT FROM wvsdb.labels AS newer WHERE newer.supersedes = l.label_id)
        ORDER BY ids.source_id, array_position(ARRAY['person', 'catalogue', 'model'], l.kind), l.label_id DESC
        RETURNING *)
    SELECT corrected_ids || array_agg(source_id) INTO corrected_ids FROM added WHERE by_person;

    PERFORM wvsdb.publish_results(corrected_ids);
END
$$;

-- Runs as the owner, so that a labeller needs no right on the tables behind `catalog`.
CREATE OR REPLACE FUNCTION wvsdb.apply_new_labels() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM wvsdb.refresh_labels(array_agg(DISTINCT wvsdb.resolve(source_id)))
    FROM new_labels WHERE source_id IS NOT NULL;
    RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER apply_new_labels AFTER INSERT ON wvsdb.labels
REFERENCING NEW TABLE AS new_labels FOR EACH STATEMENT EXECUTE FUNCTION wvsdb.apply_new_labels();
