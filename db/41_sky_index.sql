-- Finding sources near a position through the q3c index.
-- A cover is the ranges of q3c pixels that hold a circle, as one array: first, last, first, last and so on.

-- q3c's own covers of a circle lose sources at radii of tens of degrees. This one descends its quadtree, in
-- which a cell at depth d has 4^(30 - d) pixels, none farther than sqrt(2) / 2^d radians from its centre.
CREATE OR REPLACE FUNCTION wvsdb.wide_cover(ra_deg float8, dec_deg float8, radius_deg float8) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path FROM CURRENT AS $$
DECLARE
    cover bigint[];
BEGIN
    WITH RECURSIVE cells (start, size, reach_deg, is_final) AS (
        SELECT face::bigint << 60, 1::bigint << 60, degrees(sqrt(2::float8)), false FROM generate_series(0, 5) AS face
        UNION ALL
        SELECT child.start, child.size, child.reach_deg,
            child.reach_deg < radius_deg / 4 OR distance_deg + child.reach_deg < radius_deg
        FROM cells AS parent,
            LATERAL (
                SELECT parent.start + parent.size / 4 * quarter AS start, parent.size / 4 AS size,
                    parent.reach_deg / 2 AS reach_deg
                FROM generate_series(0, 3) AS quarter) AS child,
            q3c_ipix2ang(child.start + child.size / 4 * 3) AS centre,
            q3c_dist(ra_deg, dec_deg, centre[1], centre[2]) AS distance_deg
        WHERE NOT parent.is_final AND least(distance_deg, 180) <= radius_deg + child.reach_deg
    )
    SELECT array_agg(pixel ORDER BY pixel) INTO cover
    FROM cells, unnest(ARRAY[start, start + size - 1]) AS pixel
    WHERE is_final;
    RETURN cover;
END
$$;

-- The position is already wrapped, or NULL. Each OFFSET 0, here and in the callers, keeps a step from being
-- repeated or reordered, so that with sequential scans turned off the only plan is a probe for each range.
CREATE OR REPLACE FUNCTION wvsdb.cover_ranges(ra_deg float8, dec_deg float8, radius_arcsec float8)
RETURNS TABLE (first_pixel bigint, last_pixel bigint)
LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH narrow AS NOT MATERIALIZED (
        -- q3c_join's four ranges; an empty one runs backwards. The margin outweighs rounding at their corners.
        SELECT
            q3c_nearby_it(ra_deg, dec_deg, r, 0) AS first1, q3c_nearby_it(ra_deg, dec_deg, r, 1) AS last1,
            q3c_nearby_it(ra_deg, dec_deg, r, 2) AS first2, q3c_nearby_it(ra_deg, dec_deg, r, 3) AS last2,
            q3c_nearby_it(ra_deg, dec_deg, r, 4) AS first3, q3c_nearby_it(ra_deg, dec_deg, r, 5) AS last3,
            q3c_nearby_it(ra_deg, dec_deg, r, 6) AS first4, q3c_nearby_it(ra_deg, dec_deg, r, 7) AS last4
        FROM (SELECT (least(radius_arcsec, 3600) + 0.05) / 3600) AS padded (r)
        OFFSET 0
    ), chosen AS NOT MATERIALIZED (
        SELECT CASE
            WHEN radius_arcsec > 3600 THEN wvsdb.wide_cover(ra_deg, dec_deg, radius_arcsec / 3600)
            -- Reading across up to two square arcminutes costs less than descending the index again.
            WHEN highest - lowest < 1::bigint << 36 THEN ARRAY[lowest, highest]
            ELSE ARRAY[first1, last1, first2, last2, first3, last3, first4, last4]
        END AS cover
        FROM (
            SELECT *, greatest(last1, last2, last3, last4) AS highest,
                least(first1, CASE WHEN first2 <= last2 THEN first2 END, CASE WHEN first3 <= last3 THEN first3 END,
                    CASE WHEN first4 <= last4 THEN first4 END) AS lowest
            FROM narrow) AS span
        OFFSET 0
    )
    SELECT cover[i], cover[i + 1]
    FROM (SELECT cover, generate_series(1, cardinality(cover), 2) AS i FROM chosen) AS ranges;
END;

-- Rounding can make q3c's distance to the antipode NaN.
CREATE OR REPLACE FUNCTION wvsdb.arcsec_between(ra1_deg float8, dec1_deg float8, ra2_deg float8, dec2_deg float8)
RETURNS float8
LANGUAGE sql IMMUTABLE
RETURN least(q3c_dist(ra1_deg, dec1_deg, ra2_deg, dec2_deg), 180) * 3600;

CREATE OR REPLACE FUNCTION wvsdb.sources_within(ra_deg float8, dec_deg float8, radius_arcsec float8)
RETURNS TABLE (source_id bigint, separation_arcsec float8)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT near.*
    FROM wvsdb.cover_ranges(ra_deg, dec_deg, radius_arcsec),
        LATERAL (
            SELECT s.source_id, wvsdb.arcsec_between(ra_deg, dec_deg, s.ra, s."dec") AS separation_arcsec
            FROM wvsdb.sources AS s
            WHERE q3c_ang2ipix(s.ra, s."dec") BETWEEN first_pixel AND last_pixel
            OFFSET 0) AS near
    WHERE near.separation_arcsec <= radius_arcsec;
END;
