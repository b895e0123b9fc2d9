-- Finding stars by name, and around one position.

CREATE OR REPLACE FUNCTION wvsdb.lookup(star text) RETURNS SETOF wvsdb.catalog
LANGUAGE plpgsql STABLE STRICT ROWS 1 SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM wvsdb.catalog
    WHERE source_id = ANY (ARRAY(
        SELECT source_id FROM wvsdb.sources WHERE name = btrim(star)
        UNION ALL
        SELECT merged_into FROM wvsdb.source_redirects WHERE name = btrim(star)
        UNION ALL
        SELECT source_id FROM wvsdb.source_aliases WHERE alias_key = wvsdb.name_key(star)))
    ORDER BY name <> btrim(star), source_id;
END
$$;
COMMENT ON FUNCTION wvsdb.lookup IS
    'Catalogue rows of the sources that have this name, alias or id in a data set, whatever its case and spaces.';

-- The catalogue's columns come last, so that this type can gain a column when the catalogue does.
CREATE OR REPLACE VIEW wvsdb.cone_row AS
SELECT NULL::float8 AS separation_arcsec, c.* FROM wvsdb.catalog AS c WHERE false;
COMMENT ON VIEW wvsdb.cone_row IS 'The columns that `cone` returns. It has no rows.';

-- One plan serves every call on a connection: planning it takes several times longer than running it.
CREATE OR REPLACE FUNCTION wvsdb.cone(ra_deg float8, dec_deg float8, radius_arcsec float8)
RETURNS SETOF wvsdb.cone_row
LANGUAGE plpgsql STABLE ROWS 100 SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_hashjoin = off SET enable_mergejoin = off SET enable_seqscan = off SET enable_bitmapscan = off
SET jit = off AS $$
BEGIN
    IF NOT wvsdb.is_on_the_sky(ra_deg, dec_deg) THEN
        PERFORM wvsdb.refuse_position(ra_deg, dec_deg);
    END IF;
    ra_deg := wvsdb.wrap_longitude(ra_deg);
    radius_arcsec := wvsdb.checked_radius(radius_arcsec);
    RETURN QUERY
    SELECT near.*
    FROM wvsdb.cover_ranges(ra_deg, dec_deg, radius_arcsec),
        LATERAL (
            SELECT wvsdb.arcsec_between(ra_deg, dec_deg, c.ra, c."dec") AS separation_arcsec, c.*
            FROM wvsdb.catalog AS c
            WHERE q3c_ang2ipix(c.ra, c."dec") BETWEEN first_pixel AND last_pixel
                AND wvsdb.arcsec_between(ra_deg, dec_deg, c.ra, c."dec") <= radius_arcsec
            OFFSET 0) AS near
    ORDER BY near.separation_arcsec, near.source_id;
END
$$;
COMMENT ON FUNCTION wvsdb.cone(float8, float8, float8) IS
    'Catalogue rows within a radius of an ICRS position, nearest first.';

CREATE OR REPLACE FUNCTION wvsdb.cone(centre text, radius_arcsec float8) RETURNS SETOF wvsdb.cone_row
LANGUAGE plpgsql STABLE ROWS 100 SET search_path FROM CURRENT AS $$
DECLARE
    ra_deg float8;
    dec_deg float8;
    names text[];
BEGIN
    SELECT * INTO ra_deg, dec_deg FROM wvsdb.parse_position(centre);
    -- A designation is only a truncated position, so a stored star that bears it is the better centre.
    IF ra_deg IS NULL OR centre ~* 'j' THEN
        SELECT array_agg(name), coalesce(min(ra), ra_deg), coalesce(min("dec"), dec_deg) INTO names, ra_deg, dec_deg
        FROM wvsdb.lookup(centre);
    END IF;
    IF cardinality(names) > 1 AND names[1] = btrim(centre) THEN
        SELECT ra, "dec" INTO ra_deg, dec_deg FROM wvsdb.sources WHERE name = names[1];
    ELSIF cardinality(names) > 1 THEN
        RAISE EXCEPTION '% sources are known as "%", among them %.',
            cardinality(names), centre, array_to_string(names[:5], ', ')
            USING ERRCODE = 'invalid_parameter_value', HINT = 'Give one of those names, or a position.';
    END IF;
    IF ra_deg IS NULL AND names IS NOT NULL THEN
        RAISE EXCEPTION 'The source "%" has no position.', names[1] USING ERRCODE = 'invalid_parameter_value';
    ELSIF ra_deg IS NULL THEN
        RAISE EXCEPTION '% is neither a position nor the name of a stored source.', quote_nullable(left(centre, 200))
            USING ERRCODE = 'invalid_parameter_value',
                HINT = 'Write a position as 19:25:27.9 +42:47:04, or in degrees as 291.3663 42.7844.';
    END IF;
    RETURN QUERY SELECT * FROM wvsdb.cone(ra_deg, dec_deg, radius_arcsec);
END
$$;
COMMENT ON FUNCTION wvsdb.cone(text, float8) IS
    'The same around a stored source''s name, a sexagesimal or decimal position, or a J2000 designation.';

CREATE OR REPLACE FUNCTION wvsdb.cone_galactic(l_deg float8, b_deg float8, radius_arcsec float8)
RETURNS SETOF wvsdb.cone_row
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT c.* FROM wvsdb.from_galactic(l_deg, b_deg) AS p, wvsdb.cone(p.ra, p."dec", radius_arcsec) AS c;
END;
COMMENT ON FUNCTION wvsdb.cone_galactic IS 'Catalogue rows within a radius of a Galactic position, nearest first.';
