-- Searches by position.

CREATE OR REPLACE VIEW wvsdb.cone_row AS
SELECT c.*, NULL::float8 AS separation_arcsec FROM wvsdb.catalog AS c WHERE false;
COMMENT ON VIEW wvsdb.cone_row IS 'The columns that `cone` returns. It has no rows.';

CREATE OR REPLACE FUNCTION wvsdb.cone(ra_deg float8, dec_deg float8, radius_arcsec float8)
RETURNS SETOF wvsdb.cone_row
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN QUERY
    SELECT c.*, q3c_dist(ra_deg, dec_deg, c.ra, c."dec") * 3600 AS separation_arcsec
    FROM wvsdb.catalog AS c
    WHERE q3c_join(ra_deg, dec_deg, c.ra, c."dec", radius_arcsec / 3600)
    ORDER BY separation_arcsec;
END
$$;
COMMENT ON FUNCTION wvsdb.cone IS 'Catalogue rows within a radius of a position, nearest first.';
