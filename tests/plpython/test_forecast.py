import datetime

import numpy as np
import psycopg
import pytest
from psycopg.rows import dict_row

import wvsdb
from benchmarks.dense_curves import periodic

AT_MJD = [61_500.0, 61_500.1, 61_900.25]


def records(conn, query, *parameters):
    return conn.cursor(row_factory=dict_row).execute(query, parameters).fetchall()


def secure_star(conn):
    query = (
        "SELECT source_id, name FROM wvsdb.catalog WHERE period_verdict = 'secure' AND class IN ('EA', 'EW')"
    )
    return conn.execute(f"{query} ORDER BY amplitude_mag DESC").fetchone()


def test_sql_python_and_the_command_give_one_forecast_of_a_stored_star(classified, classified_url, run_wvsdb):
    source_id, name = secure_star(classified)
    after = datetime.datetime(2027, 3, 1, tzinfo=datetime.UTC)
    expected = wvsdb.forecast(source=name, url=classified_url, at=AT_MJD, after=after, n_events=3)
    classified.execute("SET ROLE wvsdb_reader; SET TimeZone = 'Pacific/Chatham'; SET DateStyle = 'German'")

    rows = records(
        classified, "SELECT band, mjd, mag, upper_mag, skill FROM wvsdb.forecast(%s, %s)", source_id, AT_MJD
    )
    assert [row["band"] for row in rows] == ["W1"] * 3 + ["W2"] * 3
    assert [row["mjd"] for row in rows] == pytest.approx(AT_MJD * 2, abs=1e-8)
    for column in ("mag", "upper_mag"):
        assert [row[column] for row in rows] == pytest.approx(list(expected.predictions[column]), abs=1e-9)
    assert rows[0]["skill"] == expected.skill.statement

    query = (
        "SELECT event, bjd, mjd, extract(epoch FROM utc)::float8 AS unix FROM wvsdb.next_events(%s, %s, 3)"
    )
    events = records(classified, query, source_id, after)
    assert [row["event"] for row in events] == list(expected.events["event"])
    assert [row["bjd"] for row in events] == pytest.approx(list(expected.events["bjd"]), abs=1e-8)
    assert events[0]["unix"] == pytest.approx((events[0]["mjd"] - 40_587) * 86_400, abs=0.51)

    printed = run_wvsdb(
        "forecast", "--source", source_id, "--url", classified_url, "--at", 61_500, "--format", "csv"
    )
    assert float(printed.stdout.splitlines()[1].split(",")[5]) == pytest.approx(rows[0]["mag"], abs=1e-9)


def test_no_eclipse_is_forecast_from_a_period_that_a_person_has_overruled(classified):
    source_id, _ = secure_star(classified)
    query = "SELECT count(*) FROM wvsdb.next_events(%s, '2027-03-01', 3, %s)"
    label = (
        "INSERT INTO wvsdb.labels (source_id, period_days) "
        "SELECT source_id, period_days * 1.37 FROM wvsdb.catalog WHERE source_id = %s"
    )
    with classified.transaction(force_rollback=True):
        classified.execute(label, [source_id])
        assert classified.execute(query, [source_id, None]).fetchone() == (0,)
        assert classified.execute(query, [source_id, 61_000]).fetchone() == (3,)


def test_sql_forecasts_arrays_as_python_does(conn):
    time, flux, period = periodic("sine", 0, 600)
    flux[5] = np.nan
    expected = wvsdb.forecast(time, flux)
    with_null = [None if np.isnan(value) else value for value in flux.tolist()]
    rows = records(conn, "SELECT * FROM wvsdb.forecast(%s::float8[], %s::float8[])", time.tolist(), with_null)
    assert [row["flux"] for row in rows] == pytest.approx(list(expected.predictions["flux"]), abs=1e-6)
    assert rows[0]["period_days"] == pytest.approx(period, rel=0.05)
    assert rows[0]["beats_baselines"] == expected.skill.beats_baselines


def test_bad_arguments_get_an_error_that_names_the_cause(classified):
    source_id, _ = secure_star(classified)
    ramp = "ARRAY(SELECT i::float8 FROM generate_series(1, {}) AS i)"
    wave = "ARRAY(SELECT sin(i) + sin(i * i) FROM generate_series(1, 300) AS i)"
    calls = {
        "forecast(987654)": "no source 987654",
        "forecast(NULL::bigint)": "source_id is NULL",
        f"forecast({source_id}, '{{61000,NULL}}')": "no NULL",
        f"forecast({source_id}, '{{{{61000}}}}')": "plain list",
        f"forecast({source_id}, '{{NaN}}')": "not a number",
        f"forecast({source_id}, '{{}}')": "1 to 100,000",
        f"forecast({source_id}, '{{5}}')": "between 1900 and 2100",
        f"forecast({source_id}, origin_mjd => 50000)": "0 usable points",
        f"forecast({source_id}, level => 90)": "level is 90",
        f"next_events({source_id}, 'infinity')": "after",
        f"next_events({source_id}, max_rows => 99999)": "0 to 10,000",
        "forecast('{}'::float8[], '{}'::float8[])": "0 usable points",
        f"forecast({ramp.format(301)}, {wave})": "equal lists",
        f"forecast({ramp.format(500_001)}, {wave})": "limit in SQL is 500,000",
        f"forecast({ramp.format(300)}, {wave}, horizon_days => 1000)": "at most 75 d",
        f"forecast({ramp.format(300)}, {wave}, bin_days => 0.001)": "no less than the cadence",
        f"forecast({ramp.format(300)}, {wave}, method => 'magic')": "method is 'magic'",
    }
    for call, message in calls.items():
        with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
            classified.execute(f"SELECT * FROM wvsdb.{call}")
