-- Names of sources, and merging two that are one star.

CREATE OR REPLACE FUNCTION wvsdb.name_key(name text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
-- A gap between two digits stays, or the ids 1_23 and 12_3 would be one.
RETURN regexp_replace(
    translate(regexp_replace(lower(name), '(\d)[\s_]+(?=\d)', '\1/', 'g'), E' _\t', ''), '^v0+(?=\d)', 'v');
COMMENT ON FUNCTION wvsdb.name_key IS
    'A name without case, spaces, underscores or the zeros of V0743 Pup, so that its spellings compare equal.';

CREATE OR REPLACE FUNCTION wvsdb.resolve(source_id bigint) RETURNS bigint
LANGUAGE sql STABLE STRICT PARALLEL SAFE
RETURN coalesce(
    (SELECT r.merged_into FROM wvsdb.source_redirects AS r WHERE r.source_id = resolve.source_id), source_id);
COMMENT ON FUNCTION wvsdb.resolve IS 'The id that a source has now: its own, unless it was merged into another.';

-- The caller stores the joined photometry as the survivor's next version, and queues the survivor.
CREATE OR REPLACE PROCEDURE wvsdb.merge_sources(absorbed_id bigint, survivor_id bigint)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM wvsdb.jobs WHERE source_id = absorbed_id;
    DELETE FROM wvsdb.current_results WHERE source_id = absorbed_id;
    DELETE FROM wvsdb.source_labels WHERE source_id = absorbed_id;

    INSERT INTO wvsdb.photometry_versions (source_id, photometry_version, file_id, ra, "dec", n_exposures)
    SELECT DISTINCT s.source_id, s.photometry_version, v.file_id, s.ra, s."dec", s.n_exposures
    FROM wvsdb.photometry_versions AS v, wvsdb.sources AS s
    WHERE v.source_id = absorbed_id AND s.source_id = survivor_id
    ON CONFLICT DO NOTHING;

    WITH moved AS (DELETE FROM wvsdb.source_aliases WHERE source_id = absorbed_id RETURNING *)
    INSERT INTO wvsdb.source_aliases (source_id, dataset, alias, alias_key)
    SELECT survivor_id, dataset, alias, alias_key FROM moved
    ON CONFLICT DO NOTHING;

    UPDATE wvsdb.wise_entries SET source_id = survivor_id
    WHERE source_id = absorbed_id AND NOT EXISTS (SELECT FROM wvsdb.wise_entries WHERE source_id = survivor_id);
    DELETE FROM wvsdb.wise_entries WHERE source_id = absorbed_id;

    UPDATE wvsdb.source_redirects SET merged_into = survivor_id WHERE merged_into = absorbed_id;
    WITH gone AS (DELETE FROM wvsdb.sources WHERE source_id = absorbed_id RETURNING name)
    INSERT INTO wvsdb.source_redirects (source_id, name, merged_into) SELECT absorbed_id, name, survivor_id FROM gone;
    PERFORM wvsdb.prune_photometry(ARRAY[absorbed_id]);
END
$$;
