-- Three group roles. Give one to a login with, for example, CREATE ROLE alice LOGIN IN ROLE wvsdb_reader.
-- Only PUBLIC's rights are revoked here, so grants that users made themselves survive an upgrade.

DO $$
DECLARE
    role_name text;
BEGIN
    FOREACH role_name IN ARRAY ARRAY['wvsdb_reader', 'wvsdb_labeller', 'wvsdb_worker'] LOOP
        BEGIN
            EXECUTE format('CREATE ROLE %I NOLOGIN', role_name)
                || CASE role_name WHEN 'wvsdb_reader' THEN '' ELSE ' IN ROLE wvsdb_reader' END;
        EXCEPTION WHEN duplicate_object OR unique_violation THEN
            NULL;  -- roles belong to the server, so another database may have made them
        END;
    END LOOP;
END
$$;

-- A routine is public, and so for readers, if it has a comment. PUBLIC's right is taken only from a new
-- routine, whose rights nobody has set yet.
DO $$
DECLARE
    routine regprocedure;
BEGIN
    FOR routine IN SELECT oid FROM pg_proc WHERE pronamespace = 'wvsdb'::regnamespace AND proacl IS NULL LOOP
        EXECUTE format('REVOKE ALL ON ROUTINE %s FROM PUBLIC', routine);
    END LOOP;
    FOR routine IN
        SELECT oid FROM pg_proc
        WHERE pronamespace = 'wvsdb'::regnamespace AND obj_description(oid, 'pg_proc') IS NOT NULL
    LOOP
        EXECUTE format('GRANT EXECUTE ON ROUTINE %s TO wvsdb_reader', routine);
    END LOOP;
END
$$;

GRANT USAGE ON SCHEMA wvsdb TO wvsdb_reader;
GRANT SELECT ON ALL TABLES IN SCHEMA wvsdb TO wvsdb_reader;

-- The columns left out take their defaults: kind 'person', and the labeller's own name and the time.
GRANT INSERT (source_id, class, period_days, note, supersedes) ON wvsdb.labels TO wvsdb_labeller;
GRANT INSERT (source_id, skipped) ON wvsdb.review_skips TO wvsdb_labeller;
GRANT INSERT (code, parent, description, periodic) ON wvsdb.classes TO wvsdb_labeller;

GRANT INSERT, UPDATE, DELETE ON
    wvsdb.sources, wvsdb.source_aliases, wvsdb.source_redirects, wvsdb.wise_entries, wvsdb.refused_files,
    wvsdb.jobs, wvsdb.current_results, wvsdb.source_labels
TO wvsdb_worker;
GRANT INSERT, UPDATE, DELETE ON wvsdb.fetches, wvsdb.scanned_pixels TO wvsdb_worker;
GRANT INSERT, UPDATE ON wvsdb.ingested_files, wvsdb.watched_files TO wvsdb_worker;
-- A schedule is a command that workers run, so only the owner may write one.
GRANT UPDATE (next_run_at) ON wvsdb.schedules TO wvsdb_worker;
GRANT INSERT, UPDATE, DELETE ON wvsdb.schedule_runs TO wvsdb_worker;
GRANT INSERT, DELETE ON wvsdb.photometry, wvsdb.measurements, wvsdb.sweeps TO wvsdb_worker;
GRANT INSERT ON wvsdb.photometry_versions, wvsdb.classifications TO wvsdb_worker;
GRANT USAGE ON SEQUENCE wvsdb.sources_source_id_seq TO wvsdb_worker;
GRANT EXECUTE ON ROUTINE wvsdb.merge_sources, wvsdb.publish_results, wvsdb.refresh_labels TO wvsdb_worker;

-- A worker imports the catalogues that a schedule asks for. The trigger on `labels` keeps it to catalogues.
GRANT INSERT ON wvsdb.label_imports TO wvsdb_worker;
GRANT INSERT (
    kind, origin, object_id, star_name, ra, "dec", type, class, doubt, allowed_classes, period_days, note,
    radius_arcsec, dataset, id_key, star_name_key, import_id, supersedes
) ON wvsdb.labels TO wvsdb_worker;

-- The parts of `cone` and `crossmatch`, which run with the caller's rights.
GRANT EXECUTE ON ROUTINE
    wvsdb.is_on_the_sky, wvsdb.refuse_position, wvsdb.checked_radius, wvsdb.wrap_longitude, wvsdb.wide_cover,
    wvsdb.cover_ranges, wvsdb.arcsec_between, wvsdb.sources_within, wvsdb.target_column, wvsdb.match_pairs,
    wvsdb.checked_targets, wvsdb.array_targets, wvsdb.table_targets
TO wvsdb_reader;

-- The parts of `light_curve` and `fold`.
GRANT EXECUTE ON ROUTINE wvsdb.point_arrays, wvsdb.folded_arrays, wvsdb.fitted_mags TO wvsdb_reader;

-- The parts of `release_diff`.
GRANT EXECUTE ON ROUTINE wvsdb.period_moved, wvsdb.decisive_input TO wvsdb_reader;

-- A worker makes the releases that a schedule asks for.
GRANT INSERT ON
    wvsdb.releases, wvsdb.release_stars, wvsdb.release_omissions, wvsdb.release_counts, wvsdb.release_files,
    wvsdb.iau_names
TO wvsdb_worker;
GRANT EXECUTE ON ROUTINE wvsdb.prune_photometry, wvsdb.iau_coordinates TO wvsdb_worker;
