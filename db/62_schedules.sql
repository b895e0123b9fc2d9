-- Each schedule with its last run.

CREATE OR REPLACE VIEW wvsdb.timetable AS
SELECT s.name, s.cron, array_to_string(s.command, ' ') AS command, s.next_run_at,
    date_trunc('second', r.started_at) AS last_run_at,
    CASE WHEN r.run_id IS NOT NULL THEN coalesce(r.outcome, 'unfinished') END AS last_outcome,
    CASE WHEN r.outcome = 'failed' THEN substring(r.output FROM '[^\n]*$') END AS last_error
FROM wvsdb.schedules AS s
LEFT JOIN LATERAL (
    SELECT * FROM wvsdb.schedule_runs WHERE schedule_id = s.schedule_id ORDER BY run_id DESC LIMIT 1
) AS r ON true;

COMMENT ON VIEW wvsdb.timetable IS 'Each schedule, and how its last run ended.';
COMMENT ON COLUMN wvsdb.timetable.name IS 'The schedule''s name.';
COMMENT ON COLUMN wvsdb.timetable.command IS 'The wvsdb command that it runs.';
COMMENT ON COLUMN wvsdb.timetable.last_run_at IS 'When it last started.';
COMMENT ON COLUMN wvsdb.timetable.last_outcome IS '`done`, `failed`, `interrupted`, or `unfinished` while it runs.';
COMMENT ON COLUMN wvsdb.timetable.last_error IS 'The last line of a failed run; `schedule_runs` has the rest.';
