-- Forecasts. Nothing is stored. Every row repeats the period and the back-tested skill of its forecast.

CREATE OR REPLACE FUNCTION wvsdb.forecast(
    source_id bigint, at_mjd float8[] DEFAULT NULL, origin_mjd float8 DEFAULT NULL,
    horizon_days float8 DEFAULT NULL, level float8 DEFAULT 0.9)
RETURNS TABLE (
    band text, utc timestamptz, mjd float8, bjd float8, mag float8, lower_mag float8, upper_mag float8,
    period_days float8, period_verdict text, backtest_error float8, best_baseline text, baseline_error float8,
    beats_baselines boolean, coverage float8, skill text, notes text[])
LANGUAGE plpython3u STABLE COST 1000000 SET search_path FROM CURRENT AS $$
from wvsdb.plpython import forecast
return forecast.of_source(*args)
$$;
COMMENT ON FUNCTION wvsdb.forecast(bigint, float8[], float8, float8, float8) IS
    'A source''s magnitudes with prediction intervals, at UTC MJDs (default: over one period from now), '
    'from its photometry up to origin_mjd.';

CREATE OR REPLACE FUNCTION wvsdb.forecast(
    time_days float8[], flux float8[], horizon_days float8 DEFAULT NULL, bin_days float8 DEFAULT NULL,
    window_days float8 DEFAULT NULL, level float8 DEFAULT 0.9, origin_days float8 DEFAULT NULL,
    at_days float8[] DEFAULT NULL, method text DEFAULT 'auto')
RETURNS TABLE (
    time_days float8, flux float8, lower_flux float8, upper_flux float8, period_days float8,
    false_alarm_probability float8, bin_days float8, window_days float8, backtest_error float8,
    best_baseline text, baseline_error float8, beats_baselines boolean, coverage float8, skill text, notes text[])
LANGUAGE plpython3u IMMUTABLE COST 10000000 SET search_path FROM CURRENT AS $$
from wvsdb.plpython import forecast
return forecast.of_fluxes(*args)
$$;
COMMENT ON FUNCTION wvsdb.forecast(float8[], float8[], float8, float8, float8, float8, float8, float8[], text) IS
    'The next bins of a densely sampled series, with prediction intervals and the importance periodogram''s period.';

CREATE OR REPLACE FUNCTION wvsdb.next_events(
    source_id bigint, after timestamptz DEFAULT now(), max_rows int DEFAULT 10, origin_mjd float8 DEFAULT NULL)
RETURNS TABLE (
    event text, utc timestamptz, mjd float8, bjd float8, time_err_minutes float8, mag float8,
    period_days float8, period_verdict text, beats_baselines boolean, skill text, notes text[])
LANGUAGE plpython3u STABLE COST 1000000 SET search_path FROM CURRENT SET DateStyle = 'ISO' SET TimeZone = 'UTC' AS $$
from wvsdb.plpython import forecast
return forecast.next_events(*args)
$$;
COMMENT ON FUNCTION wvsdb.next_events IS
    'A source''s next eclipses, or maxima and minima, with one-sigma timing errors. None if its phase is unknown.';
