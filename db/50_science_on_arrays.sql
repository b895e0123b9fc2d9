-- Periods, features and classes of the caller's own photometry. PL/Python's `args` is the list of arguments.

DO $$
BEGIN
    CREATE TYPE wvsdb.period_solution AS (
        source_id bigint, period_days float8, period_err_days float8, period_verdict text,
        rival_period_days float8, rival_kind text, second_period_days float8, fundamental_period_days float8,
        epoch_bjd float8, false_alarm_probability float8, shape text, gls_period_days float8, gls_power float8);
EXCEPTION WHEN duplicate_object THEN
    NULL;
END
$$;
COMMENT ON TYPE wvsdb.period_solution IS 'What `find_period` returns: the photometry''s answer, before any class.';
COMMENT ON COLUMN wvsdb.period_solution.false_alarm_probability IS 'Chance that white or red noise folds as well.';
COMMENT ON COLUMN wvsdb.period_solution.shape IS '`eclipsing` if the period is an orbit, else `pulsating`.';
COMMENT ON COLUMN wvsdb.period_solution.gls_power IS 'Height of the Lomb-Scargle peak, 0 to 1.';

CREATE OR REPLACE FUNCTION wvsdb.classify(
    mjd float8[], mag float8[], err_mag float8[] DEFAULT NULL, mag2 float8[] DEFAULT NULL,
    err2_mag float8[] DEFAULT NULL, ra_deg float8 DEFAULT NULL, dec_deg float8 DEFAULT NULL,
    survey text DEFAULT NULL, bands text[] DEFAULT NULL, time_scale text DEFAULT 'MJD_UTC',
    model_version text DEFAULT NULL, thresholds jsonb DEFAULT NULL, priors jsonb DEFAULT NULL)
RETURNS wvsdb.catalog
LANGUAGE plpython3u STABLE COST 100000 SET search_path FROM CURRENT AS $$
from wvsdb.plpython import arrays
return arrays.classify(args[:10], model_version, thresholds, priors)
$$;
COMMENT ON FUNCTION wvsdb.classify(
    float8[], float8[], float8[], float8[], float8[], float8, float8, text, text[], text, text, jsonb, jsonb) IS
    'The catalogue row of one star, from arrays of its photometry in one or two bands.';

CREATE OR REPLACE FUNCTION wvsdb.compute_features(
    mjd float8[], mag float8[], err_mag float8[] DEFAULT NULL, mag2 float8[] DEFAULT NULL,
    err2_mag float8[] DEFAULT NULL, ra_deg float8 DEFAULT NULL, dec_deg float8 DEFAULT NULL,
    survey text DEFAULT NULL, bands text[] DEFAULT NULL, time_scale text DEFAULT 'MJD_UTC')
RETURNS wvsdb.features
LANGUAGE plpython3u STABLE COST 100000 SET search_path FROM CURRENT AS $$
from wvsdb.plpython import arrays
return arrays.compute_features(args)
$$;
COMMENT ON FUNCTION wvsdb.compute_features(
    float8[], float8[], float8[], float8[], float8[], float8, float8, text, text[], text) IS
    'The features of one star, from arrays of its photometry.';

CREATE OR REPLACE FUNCTION wvsdb.find_period(
    mjd float8[], mag float8[], err_mag float8[] DEFAULT NULL, mag2 float8[] DEFAULT NULL,
    err2_mag float8[] DEFAULT NULL, ra_deg float8 DEFAULT NULL, dec_deg float8 DEFAULT NULL,
    survey text DEFAULT NULL, bands text[] DEFAULT NULL, time_scale text DEFAULT 'MJD_UTC',
    min_period_days float8 DEFAULT 0.1, max_period_days float8 DEFAULT 1000)
RETURNS wvsdb.period_solution
LANGUAGE plpython3u STABLE COST 100000 SET search_path FROM CURRENT AS $$
from wvsdb.plpython import arrays
return arrays.find_period(args[:10], min_period_days, max_period_days)
$$;
COMMENT ON FUNCTION wvsdb.find_period(
    float8[], float8[], float8[], float8[], float8[], float8, float8, text, text[], text, float8, float8) IS
    'The period of one star, with its verdict, from arrays of its photometry.';

CREATE OR REPLACE FUNCTION wvsdb.warm_up() RETURNS void
LANGUAGE plpython3u SET search_path FROM CURRENT AS $$
from wvsdb.workflows.warm_up import warm_up
warm_up()
$$;
