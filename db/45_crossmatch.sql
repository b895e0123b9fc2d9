-- Matching a list of positions with the catalogue. The public functions are thin and get inlined, so that a
-- query pays only for the catalogue's columns that it uses. All run with the caller's rights.

CREATE OR REPLACE VIEW wvsdb.match_targets AS
SELECT NULL::float8[] AS ra, NULL::float8[] AS "dec", NULL::text[] AS input_id WHERE false;
COMMENT ON VIEW wvsdb.match_targets IS 'A checked list of targets, as `crossmatch` holds it. It has no rows.';

CREATE OR REPLACE VIEW wvsdb.match_pair AS
SELECT NULL::bigint AS input_number, NULL::text AS input_id, NULL::float8 AS input_ra, NULL::float8 AS input_dec,
    NULL::float8 AS separation_arcsec, NULL::bigint AS source_id
WHERE false;
COMMENT ON VIEW wvsdb.match_pair IS 'A target and a source, before `crossmatch` adds the catalogue. It has no rows.';

-- The catalogue's columns come last, so that this type can gain a column when the catalogue does.
CREATE OR REPLACE VIEW wvsdb.crossmatch_row AS
SELECT m.input_number, m.input_id, m.input_ra, m.input_dec, m.separation_arcsec, c.*
FROM wvsdb.match_pair AS m, wvsdb.catalog AS c;
COMMENT ON VIEW wvsdb.crossmatch_row IS 'The columns that `crossmatch` returns. It has no rows.';

-- A target with a NULL position matches nothing. Targets are probed in the order of the q3c index, and pairs come in
-- the order of the catalogue's key: walking each index forwards saves far more than the sorts cost.
CREATE OR REPLACE FUNCTION wvsdb.match_pairs(
    targets wvsdb.match_targets, radius_arcsec float8, mode text, keep_unmatched boolean)
RETURNS SETOF wvsdb.match_pair
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    radius CONSTANT float8 := wvsdb.checked_radius(radius_arcsec);
    within CONSTANT text := 'wvsdb.sources_within(t.wrapped_ra, t."dec", %s) AS near';
    matches text;
BEGIN
    IF keep_unmatched IS NULL THEN
        RAISE EXCEPTION 'keep_unmatched is NULL; it must be true or false.' USING ERRCODE = 'invalid_parameter_value';
    END IF;
    matches := CASE
        WHEN lower(mode) = 'all' THEN format('SELECT * FROM %s', format(within, '$4'))
        WHEN lower(mode) = 'brightest' THEN format(
            'SELECT * FROM %s ORDER BY coalesce(
                (SELECT w1_mag FROM wvsdb.current_results WHERE source_id = near.source_id),
                (SELECT w1_mag FROM wvsdb.wise_entries WHERE source_id = near.source_id)), 2, 1 LIMIT 1',
            format(within, '$4'))
        WHEN lower(mode) = 'nearest' AND radius <= 60 THEN
            format('SELECT * FROM %s ORDER BY 2, 1 LIMIT 1', format(within, '$4'))
        -- The first of these growing circles that holds any source holds the nearest.
        WHEN lower(mode) = 'nearest' THEN format(
            'SELECT best.* FROM generate_series(ceil(log($4 / 60) / log(4))::int, 0, -1) AS step,
                LATERAL (SELECT * FROM %s ORDER BY 2, 1 LIMIT 1) AS best LIMIT 1',
            format(within, '$4 / 4 ^ step'))
    END;
    IF matches IS NULL THEN
        RAISE EXCEPTION 'mode is %; it must be nearest, brightest or all.', quote_nullable(mode)
            USING ERRCODE = 'invalid_parameter_value';
    END IF;
    RETURN QUERY EXECUTE format(
        'SELECT t.number, coalesce(t.id, t.number::text), t.ra, t."dec", m.separation_arcsec, m.source_id
        FROM (
            SELECT *, wvsdb.wrap_longitude(ra) AS wrapped_ra
            FROM (SELECT unnest($1), unnest($2), unnest($3), generate_series(1::bigint, cardinality($1)))
                AS given (ra, "dec", id, number)
            ORDER BY q3c_ang2ipix(wvsdb.wrap_longitude(ra), "dec")) AS t
        %s JOIN LATERAL (%s) AS m ON true
        ORDER BY m.source_id',
        CASE WHEN keep_unmatched THEN 'LEFT' END, matches)
    USING targets.ra, targets."dec", targets.input_id, radius;
END
$$;

-- A row with no position is common in a table, and merely unmatched. In an array it is a mistake.
CREATE OR REPLACE FUNCTION wvsdb.checked_targets(targets wvsdb.match_targets, from_table regclass)
RETURNS wvsdb.match_targets
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE
    most_targets CONSTANT int := 20000000;
    n_targets CONSTANT int := cardinality(targets.ra);
BEGIN
    IF n_targets > most_targets THEN
        RAISE EXCEPTION 'crossmatch takes at most % positions at a time.', most_targets
            USING ERRCODE = 'program_limit_exceeded', HINT = 'Match the list in parts.';
    END IF;
    PERFORM wvsdb.refuse_position(
        t.ra, t."dec", coalesce(' in row ' || t.number || ' of ' || from_table::text, ' at element ' || t.number))
    FROM (SELECT unnest(targets.ra), unnest(targets."dec"), generate_series(1, n_targets)) AS t (ra, "dec", number)
    WHERE NOT wvsdb.is_on_the_sky(t.ra, t."dec") AND (from_table IS NULL OR num_nulls(t.ra, t."dec") = 0);
    RETURN targets;
END
$$;

CREATE OR REPLACE FUNCTION wvsdb.array_targets(ra_deg float8[], dec_deg float8[], ids text[])
RETURNS wvsdb.match_targets
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    IF array_ndims(ra_deg) IS DISTINCT FROM 1 OR array_ndims(dec_deg) IS DISTINCT FROM 1 THEN
        RAISE EXCEPTION 'ra_deg or dec_deg is NULL, empty or nested; each must be a flat array of degrees.'
            USING ERRCODE = 'invalid_parameter_value';
    ELSIF cardinality(dec_deg) <> cardinality(ra_deg) OR cardinality(ids) <> cardinality(ra_deg) THEN
        RAISE EXCEPTION 'The arrays differ in length: ra_deg has % values, dec_deg %.',
            cardinality(ra_deg), cardinality(dec_deg) || coalesce(' and ids ' || cardinality(ids), '')
            USING ERRCODE = 'invalid_parameter_value';
    END IF;
    RETURN wvsdb.checked_targets((ra_deg, dec_deg, ids), NULL);
END
$$;

-- The column that the caller named, or else the first of the usual names; exact spelling outranks any case.
CREATE OR REPLACE FUNCTION wvsdb.target_column(targets regclass, given text, usual text[], argument text)
RETURNS name
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE
    wanted CONSTANT text[] := CASE WHEN given IS NULL THEN usual ELSE ARRAY[given] END;
    columns CONSTANT name[] := ARRAY(
        SELECT attname FROM pg_attribute WHERE attrelid = targets AND attnum > 0 AND NOT attisdropped ORDER BY attnum);
    chosen CONSTANT name := (
        SELECT held FROM unnest(wanted) WITH ORDINALITY AS w (spelling, rank), unnest(columns) AS held
        WHERE lower(held::text) = lower(spelling) ORDER BY rank, held <> spelling LIMIT 1);
BEGIN
    IF chosen IS NULL AND (given IS NOT NULL OR argument <> 'id_column') THEN
        RAISE EXCEPTION '% has no column %; it has %.',
            targets, array_to_string(wanted, ' or '), array_to_string(columns, ', ')
            USING ERRCODE = 'undefined_column', HINT = format('Name one with %s => ''...''.', argument);
    END IF;
    RETURN chosen;
END
$$;

CREATE OR REPLACE FUNCTION wvsdb.table_targets(targets regclass, id_column text, ra_column text, dec_column text)
RETURNS wvsdb.match_targets
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE
    ra_deg float8[];
    dec_deg float8[];
    ids text[];
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = targets) THEN
        RAISE EXCEPTION 'targets is %; it must name a table or view.', coalesce(targets::text, 'NULL')
            USING ERRCODE = 'invalid_parameter_value';
    END IF;
    ra_column := wvsdb.target_column(targets, ra_column, '{ra,ra_deg,radeg,raj2000,_raj2000,ra_icrs}', 'ra_column');
    dec_column := wvsdb.target_column(
        targets, dec_column, '{dec,dec_deg,decl,dedeg,dej2000,_dej2000,decj2000,de_icrs}', 'dec_column');
    id_column := wvsdb.target_column(
        targets,
        coalesce(id_column, (
            SELECT attname FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND conkey = ARRAY[attnum]
            WHERE conrelid = targets AND contype = 'p')),
        '{id,object_id,target_id,source_id,name}', 'id_column');
    -- One row past checked_targets' limit is enough for it to refuse.
    EXECUTE format(
        'SELECT array_agg(nullif(ra, ''NaN'')), array_agg(nullif("dec", ''NaN'')), array_agg(id)
        FROM (SELECT %I::float8, %I::float8, %s::text FROM %s LIMIT 20000001) AS t (ra, "dec", id)',
        ra_column, dec_column, coalesce(quote_ident(id_column), 'NULL'), targets)
    INTO ra_deg, dec_deg, ids;
    RETURN wvsdb.checked_targets((ra_deg, dec_deg, ids), targets);
END
$$;

CREATE OR REPLACE FUNCTION wvsdb.crossmatch(
    targets regclass, radius_arcsec float8 DEFAULT 2.5, mode text DEFAULT 'nearest',
    keep_unmatched boolean DEFAULT false,
    id_column text DEFAULT NULL, ra_column text DEFAULT NULL, dec_column text DEFAULT NULL)
RETURNS SETOF wvsdb.crossmatch_row
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT m.input_number, m.input_id, m.input_ra, m.input_dec, m.separation_arcsec, c.*
    FROM wvsdb.match_pairs(
        wvsdb.table_targets(targets, id_column, ra_column, dec_column), radius_arcsec, mode, keep_unmatched
    ) AS m
    -- Taking source_id from the pair lets the planner drop the catalogue when no other column is used.
    CROSS JOIN LATERAL (SELECT * FROM (SELECT m.source_id) AS pair LEFT JOIN wvsdb.catalog USING (source_id)) AS c
    ORDER BY m.input_number, m.separation_arcsec, m.source_id;
END;
COMMENT ON FUNCTION wvsdb.crossmatch(regclass, float8, text, boolean, text, text, text) IS
    'Catalogue rows within a radius of each row of a table or view: the nearest, the brightest in W1, or all.';

CREATE OR REPLACE FUNCTION wvsdb.crossmatch(
    ra_deg float8[], dec_deg float8[], radius_arcsec float8 DEFAULT 2.5, mode text DEFAULT 'nearest',
    keep_unmatched boolean DEFAULT false, ids text[] DEFAULT NULL)
RETURNS SETOF wvsdb.crossmatch_row
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT m.input_number, m.input_id, m.input_ra, m.input_dec, m.separation_arcsec, c.*
    FROM wvsdb.match_pairs(wvsdb.array_targets(ra_deg, dec_deg, ids), radius_arcsec, mode, keep_unmatched) AS m
    -- Taking source_id from the pair lets the planner drop the catalogue when no other column is used.
    CROSS JOIN LATERAL (SELECT * FROM (SELECT m.source_id) AS pair LEFT JOIN wvsdb.catalog USING (source_id)) AS c
    ORDER BY m.input_number, m.separation_arcsec, m.source_id;
END;
COMMENT ON FUNCTION wvsdb.crossmatch(float8[], float8[], float8, text, boolean, text[]) IS
    'The same for arrays of ICRS positions.';
