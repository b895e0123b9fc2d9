-- What `wvsdb status` prints.

CREATE OR REPLACE VIEW wvsdb.status (topic, item, value) AS
SELECT 'stored', 'sources', to_jsonb(count(*)) FROM wvsdb.sources
UNION ALL SELECT 'stored', 'exposures', to_jsonb(coalesce(sum(n_exposures), 0)) FROM wvsdb.sources
UNION ALL SELECT 'stored', 'files', to_jsonb(count(*)) FROM wvsdb.ingested_files
UNION ALL SELECT 'stored', 'labels', to_jsonb(count(*)) FROM wvsdb.labels
UNION ALL SELECT 'model', 'current', to_jsonb(model_version) FROM wvsdb.current_model
UNION ALL
SELECT 'model', 'trained on', to_jsonb(CASE WHEN simulated THEN 'simulated stars' ELSE 'real stars' END)
FROM wvsdb.current_model JOIN wvsdb.model_versions USING (model_version)
UNION ALL
(SELECT 'class', class, to_jsonb(count(*)) FROM wvsdb.current_results WHERE class IS NOT NULL
 GROUP BY class ORDER BY count(*) DESC, class)
UNION ALL SELECT 'queue', 'waiting', to_jsonb(count(*)) FROM wvsdb.jobs WHERE NOT failed
UNION ALL SELECT 'queue', 'sweeps waiting', to_jsonb(count(*)) FROM wvsdb.sweeps
UNION ALL
SELECT 'queue', 'classified a second, lately',
    to_jsonb(coalesce(round(count(*) / greatest(extract(epoch FROM now() - min(classified_at)), 1), 1), 0))
FROM (SELECT classified_at FROM wvsdb.classifications ORDER BY classification_id DESC LIMIT 10000) AS latest
WHERE classified_at > now() - interval '1 minute'
UNION ALL SELECT 'queue', 'set aside', to_jsonb(count(*)) FROM wvsdb.jobs WHERE failed
UNION ALL
(SELECT 'set aside', name, to_jsonb(error) FROM wvsdb.jobs JOIN wvsdb.sources USING (source_id) WHERE failed
 ORDER BY source_id LIMIT 20)
UNION ALL
SELECT 'schedule', name, to_jsonb(concat_ws('; ',
    'due ' || to_char(next_run_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI "UTC"'), 'last run ' || last_outcome, last_error))
FROM wvsdb.timetable
UNION ALL (SELECT 'fetched targets', outcome, to_jsonb(count(*)) FROM wvsdb.fetches GROUP BY outcome ORDER BY outcome)
UNION ALL (SELECT 'scanned pixels', outcome, to_jsonb(count(*)) FROM wvsdb.scanned_pixels GROUP BY outcome ORDER BY outcome)
UNION ALL (SELECT 'refused file', path, to_jsonb(error) FROM wvsdb.refused_files ORDER BY refused_at DESC LIMIT 20);

COMMENT ON VIEW wvsdb.status IS 'What is stored, queued and failed, with up to 20 failures of each kind.';
COMMENT ON COLUMN wvsdb.status.topic IS 'The group that the line belongs to.';
COMMENT ON COLUMN wvsdb.status.item IS 'What is counted or named.';
COMMENT ON COLUMN wvsdb.status.value IS 'A count, a name or an error message.';
