-- What `wvsdb fetch` has found.

CREATE OR REPLACE VIEW wvsdb.fetched_targets AS
SELECT f.target_list, f.target_id, f.outcome, f.separation_arcsec, s.source_id, s.name, e.designation,
    f.n_sources, f.n_exposures, f.note, f.target_ra, f.target_dec, f.radius_arcsec, f.fetched_at
FROM wvsdb.fetches AS f
LEFT JOIN wvsdb.sources AS s ON s.source_id = wvsdb.resolve(f.source_id)
LEFT JOIN wvsdb.wise_entries AS e ON e.source_id = s.source_id;

COMMENT ON VIEW wvsdb.fetched_targets IS 'Each target of `wvsdb fetch` under the user''s own id, with its source.';
COMMENT ON COLUMN wvsdb.fetched_targets.outcome IS '`matched`, `no data`, `blended` or `failed`.';
COMMENT ON COLUMN wvsdb.fetched_targets.n_sources IS 'Sources stored for the target; `source_id` is the best match.';
COMMENT ON COLUMN wvsdb.fetched_targets.n_exposures IS 'Exposures that came for those sources.';
COMMENT ON COLUMN wvsdb.fetched_targets.note IS 'The neighbour of a blend, or the cause of a failure.';
COMMENT ON COLUMN wvsdb.fetched_targets.radius_arcsec IS 'How far from the target a source may be. [arcsec]';
