-- Periods, features and classes of stored sources, computed from their present photometry. Nothing is stored.

CREATE OR REPLACE FUNCTION wvsdb.classify(
    source_ids bigint[], model_version text DEFAULT NULL, thresholds jsonb DEFAULT NULL, priors jsonb DEFAULT NULL)
RETURNS SETOF wvsdb.catalog
LANGUAGE plpython3u STABLE COST 100000 SET search_path FROM CURRENT AS $$
from wvsdb.plpython import stored
return stored.classify(*args)
$$;
COMMENT ON FUNCTION wvsdb.classify(bigint[], text, jsonb, jsonb) IS
    'A model''s catalogue row for each source, in order. Thresholds and priors map class codes to numbers.';

CREATE OR REPLACE FUNCTION wvsdb.classify(
    source_id bigint, model_version text DEFAULT NULL, thresholds jsonb DEFAULT NULL, priors jsonb DEFAULT NULL)
RETURNS wvsdb.catalog
LANGUAGE plpython3u STABLE COST 100000 SET search_path FROM CURRENT AS $$
from wvsdb.plpython import stored
return next(stored.classify([source_id], *args[1:]))
$$;
COMMENT ON FUNCTION wvsdb.classify(bigint, text, jsonb, jsonb) IS 'The same for one source.';

CREATE OR REPLACE FUNCTION wvsdb.compute_features(source_ids bigint[]) RETURNS SETOF wvsdb.features
LANGUAGE plpython3u STABLE COST 100000 SET search_path FROM CURRENT AS $$
from wvsdb.plpython import stored
return stored.compute_features(source_ids)
$$;
COMMENT ON FUNCTION wvsdb.compute_features(bigint[]) IS 'The features of each source, in order.';

CREATE OR REPLACE FUNCTION wvsdb.compute_features(source_id bigint) RETURNS wvsdb.features
LANGUAGE plpython3u STABLE COST 100000 SET search_path FROM CURRENT AS $$
from wvsdb.plpython import stored
return next(stored.compute_features([source_id]))
$$;
COMMENT ON FUNCTION wvsdb.compute_features(bigint) IS 'The same for one source.';

CREATE OR REPLACE FUNCTION wvsdb.find_period(
    source_ids bigint[], min_period_days float8 DEFAULT 0.1, max_period_days float8 DEFAULT 1000)
RETURNS SETOF wvsdb.period_solution
LANGUAGE plpython3u STABLE COST 100000 SET search_path FROM CURRENT AS $$
from wvsdb.plpython import stored
return stored.find_period(*args)
$$;
COMMENT ON FUNCTION wvsdb.find_period(bigint[], float8, float8) IS
    'The period of each source, with its verdict, in order.';

CREATE OR REPLACE FUNCTION wvsdb.find_period(
    source_id bigint, min_period_days float8 DEFAULT 0.1, max_period_days float8 DEFAULT 1000)
RETURNS wvsdb.period_solution
LANGUAGE plpython3u STABLE COST 100000 SET search_path FROM CURRENT AS $$
from wvsdb.plpython import stored
return next(stored.find_period([source_id], *args[1:]))
$$;
COMMENT ON FUNCTION wvsdb.find_period(bigint, float8, float8) IS 'The same for one source.';

-- Points leave PL/Python as arrays, which takes a fraction of the time that rows do.
CREATE OR REPLACE FUNCTION wvsdb.point_arrays(
    source_id bigint, OUT band text[], OUT bjd float8[], OUT mag float8[], OUT err_mag float8[])
LANGUAGE plpython3u STABLE COST 10000 SET search_path FROM CURRENT AS $$
from wvsdb.plpython import stored
return stored.points(source_id)
$$;

CREATE OR REPLACE FUNCTION wvsdb.folded_arrays(
    source_id bigint, period_days float8, epoch_bjd float8,
    OUT band text[], OUT bjd float8[], OUT mag float8[], OUT err_mag float8[], OUT phase float8[])
LANGUAGE plpython3u STABLE COST 10000 SET search_path FROM CURRENT AS $$
from wvsdb.plpython import stored
return stored.folded_points(*args)
$$;

CREATE OR REPLACE FUNCTION wvsdb.fitted_mags(source_id bigint) RETURNS float8[]
LANGUAGE plpython3u STABLE COST 100000 SET search_path FROM CURRENT AS $$
from wvsdb.plpython import stored
return stored.fitted_mags(source_id)
$$;

CREATE OR REPLACE FUNCTION wvsdb.light_curve(source_id bigint)
RETURNS TABLE (band text, bjd float8, mag float8, err_mag float8)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT unnest(p.band), unnest(p.bjd), unnest(p.mag), unnest(p.err_mag) FROM wvsdb.point_arrays(source_id) AS p;
END;
COMMENT ON FUNCTION wvsdb.light_curve IS
    'The points that analysis sees: cut, barycentred and corrected for saturation.';

-- This is inlined, and the planner drops a subquery's unused column: only a query that uses fit_mag runs the period
-- search. OFFSET 0 keeps that to one search a star.
CREATE OR REPLACE FUNCTION wvsdb.fold(source_id bigint, period_days float8 DEFAULT NULL, epoch_bjd float8 DEFAULT NULL)
RETURNS TABLE (band text, phase float8, mag float8, err_mag float8, fit_mag float8, bjd float8)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT p.band, p.phase, p.mag, p.err_mag, star.fit_mag[p.place], p.bjd
    FROM (
        SELECT arrays.*, wvsdb.fitted_mags(source_id) AS fit_mag
        FROM wvsdb.folded_arrays(source_id, period_days, epoch_bjd) AS arrays OFFSET 0) AS star,
        LATERAL (
            SELECT unnest(star.band), unnest(star.phase), unnest(star.mag), unnest(star.err_mag), unnest(star.bjd),
                generate_series(1, cardinality(star.bjd))) AS p (band, phase, mag, err_mag, bjd, place)
    ORDER BY p.band COLLATE "C", p.phase, p.place;
END;
COMMENT ON FUNCTION wvsdb.fold IS
    'The same points by phase, 0 to 1, at the catalogue''s period and epoch or at those given.';

CREATE OR REPLACE FUNCTION wvsdb.explain_class(
    source_id bigint, class_code text DEFAULT NULL, model_version text DEFAULT NULL)
RETURNS TABLE (feature text, value float8, unit text, contribution float8, class text)
LANGUAGE plpython3u STABLE COST 10000 SET search_path FROM CURRENT AS $$
from wvsdb.plpython import stored
return stored.explain_class(*args)
$$;
COMMENT ON FUNCTION wvsdb.explain_class IS
    'What each feature adds to the share of trees that vote for a class (default: the most probable). '
    'With the first row, the training mix, the contributions sum to that share.';

CREATE OR REPLACE FUNCTION wvsdb.proximity(source_id bigint, other_ids bigint[], model_version text DEFAULT NULL)
RETURNS TABLE (other_id bigint, proximity float8)
LANGUAGE plpython3u STABLE COST 10000 SET search_path FROM CURRENT AS $$
from wvsdb.plpython import stored
return stored.proximities(*args)
$$;
COMMENT ON FUNCTION wvsdb.proximity IS
    'The share of trees in which each of the other, already measured sources ends in the same leaf, where above 0.';

CREATE OR REPLACE FUNCTION wvsdb.similar_sources(
    source_id bigint, max_rows int DEFAULT 10, model_version text DEFAULT NULL, max_candidates int DEFAULT 10000)
RETURNS TABLE (source_id bigint, name text, class text, period_days float8, proximity float8)
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
WITH star AS (
    SELECT source_id, class, period_days FROM wvsdb.current_results WHERE source_id = wvsdb.resolve($1)
), candidates AS (
    -- The last branch is every source of a small database.
    (SELECT source_id FROM wvsdb.current_results
     WHERE class = (SELECT class FROM star) AND period_days >= (SELECT period_days FROM star)
     ORDER BY period_days LIMIT $4 / 2)
    UNION ALL
    (SELECT source_id FROM wvsdb.current_results
     WHERE class = (SELECT class FROM star) AND period_days < (SELECT period_days FROM star)
     ORDER BY period_days DESC LIMIT $4 / 2)
    UNION ALL
    (SELECT source_id FROM wvsdb.current_results WHERE class = (SELECT class FROM star) LIMIT $4 / 2)
    UNION ALL
    (SELECT source_id FROM wvsdb.current_results LIMIT $4)
)
SELECT c.source_id, c.name, c.class, c.period_days, nearest.proximity
FROM (
    SELECT * FROM wvsdb.proximity($1, ARRAY(SELECT source_id FROM candidates EXCEPT SELECT wvsdb.resolve($1)), $3)
    ORDER BY proximity DESC, other_id LIMIT $2
) AS nearest
JOIN wvsdb.catalog AS c ON c.source_id = nearest.other_id
ORDER BY nearest.proximity DESC, c.source_id
$$;
COMMENT ON FUNCTION wvsdb.similar_sources IS
    'The sources that the forest finds most alike. Past max_candidates sources it compares a selection, '
    'led by those of the same class that are nearest in period.';
