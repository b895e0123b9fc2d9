-- Where each stored class came from.

CREATE OR REPLACE VIEW wvsdb.provenance AS
SELECT
    c.classification_id,
    wvsdb.resolve(c.source_id) AS current_source_id,
    c.source_id,
    c.class,
    c.probability,
    c.period_days,
    c.classified_at,
    EXISTS (
        SELECT FROM wvsdb.current_results AS r
        WHERE r.source_id = c.source_id AND r.classification_id = c.classification_id) AS is_current,
    c.model_version,
    m.simulated,
    c.feature_version,
    c.photometry_version,
    files.file_ids,
    files.paths
FROM wvsdb.classifications AS c
JOIN wvsdb.model_versions AS m USING (model_version)
LEFT JOIN LATERAL (
    SELECT array_agg(f.file_id ORDER BY f.file_id) AS file_ids, array_agg(f.path ORDER BY f.file_id) AS paths
    FROM wvsdb.ingested_files AS f
    WHERE f.file_id IN (
        SELECT v.file_id FROM wvsdb.photometry_versions AS v
        WHERE v.source_id = c.source_id AND v.photometry_version <= c.photometry_version)
) AS files ON true;

COMMENT ON VIEW wvsdb.provenance IS
    'Every classification with its model, feature version and files. `model_samples` lists the model''s labels.';
COMMENT ON COLUMN wvsdb.provenance.current_source_id IS 'The id that the source has now, after any merge.';
COMMENT ON COLUMN wvsdb.provenance.is_current IS 'Whether `catalog` shows this classification.';
COMMENT ON COLUMN wvsdb.provenance.file_ids IS 'The rows of `ingested_files` that made this state of the photometry.';
COMMENT ON COLUMN wvsdb.provenance.paths IS 'Where those files were read.';
