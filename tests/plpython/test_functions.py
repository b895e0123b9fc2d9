import dataclasses
import json
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import psycopg
import pytest

import wvsdb
from tests.support import load, records, rows, save
from wvsdb.starter import starter_bytes, starter_model
from wvsdb.store import models
from wvsdb.store.connection import connect, scalar
from wvsdb.workflows.worker import run_worker

OWN_ARRAYS = """SELECT source_id, s.ra, s.dec, array_agg(mjd) AS mjd,
        array_agg(CASE WHEN w1_good THEN w1_mag END) AS w1, array_agg(w1_err_mag) AS e1,
        array_agg(CASE WHEN w2_good THEN w2_mag END) AS w2, array_agg(w2_err_mag) AS e2
    FROM wvsdb.epochs JOIN wvsdb.sources AS s USING (source_id) GROUP BY 1, 2, 3"""
ANSWER = (
    "class",
    "subclass",
    "probability",
    "period_days",
    "period_verdict",
    "epoch_bjd",
    "w1_mag",
    "n_epochs",
)


def answers(table):
    return [{name: None if row[name] is np.ma.masked else row[name] for name in ANSWER} for row in table]


def alike(table):
    """The server's linear algebra may use other instructions than the client's, and round the last bit apart."""
    return [
        {
            name: pytest.approx(value, rel=1e-9) if isinstance(value, float | dict) else value
            for name, value in row.items()
        }
        for row in table
    ]


def periodic_id(conn):
    return scalar(conn, "SELECT source_id FROM wvsdb.catalog WHERE class = 'RR' ORDER BY probability DESC")


def test_every_interface_gives_one_answer(classified, simulated_field, run_wvsdb):
    stored = records(classified, "SELECT * FROM wvsdb.catalog ORDER BY name")
    assert len({row["class"] for row in stored}) > 4
    ids = [row["source_id"] for row in stored]
    assert records(classified, "SELECT * FROM wvsdb.classify(%s)", [ids]) == stored
    classified.execute("DELETE FROM wvsdb.measurements")  # so that the server measures for itself
    assert records(
        classified, "SELECT c.* FROM wvsdb.sources s, wvsdb.classify(source_id) c ORDER BY s.name"
    ) == alike(stored)

    on_arrays = f"""SELECT c.* FROM ({OWN_ARRAYS}) AS a, wvsdb.classify(mjd, w1, e1, w2, e2, a.ra, a.dec) AS c
        ORDER BY array_position(%s, a.source_id)"""
    assert answers(records(classified, on_arrays, [ids])) == alike(answers(stored))

    printed = json.loads(run_wvsdb("classify", simulated_field.photometry_folder, "--format", "json").stdout)
    assert sorted(printed, key=lambda row: row["name"]) == [row | {"source_id": None} for row in stored]

    curves = sorted(wvsdb.read(simulated_field.photometry_folder), key=lambda curve: curve.name)
    assert answers(wvsdb.classify(curves)) == answers(stored)


def test_features_and_periods_agree_between_sources_and_arrays(classified):
    source_id = periodic_id(classified)
    on_arrays = f"""SELECT r.* FROM ({OWN_ARRAYS}) AS a, wvsdb.%s(mjd, w1, e1, w2, e2, a.ra, a.dec) AS r
        WHERE a.source_id = {source_id}"""
    [stored] = records(classified, "SELECT * FROM wvsdb.features WHERE source_id = %s", [source_id])
    assert records(classified, "SELECT * FROM wvsdb.compute_features(%s)", [source_id]) == [stored]
    [computed] = records(classified, on_arrays % "compute_features")
    assert [computed] == alike(
        [stored | {"flags": computed["flags"], "source_id": None, "photometry_version": None}]
    )

    [found] = records(classified, "SELECT * FROM wvsdb.find_period(%s)", [source_id])
    assert records(classified, on_arrays % "find_period") == [found | {"source_id": None}]
    for name in ("period_days", "gls_period_days"):
        assert found[name] == pytest.approx(stored[name], rel=1e-12)


def test_fold_follows_the_catalogue_or_the_caller(classified):
    source_id = periodic_id(classified)
    [star] = records(classified, "SELECT * FROM wvsdb.catalog WHERE source_id = %s", [source_id])
    for given, period in ((None, star["period_days"]), (0.75, 0.75)):
        query = "SELECT phase, bjd, mag, fit_mag FROM wvsdb.fold(%s, %s) WHERE band = 'W1'"
        phase, bjd, mag, fit_mag = np.array(rows(classified, query, [source_id, given])).T
        assert len(phase) == star["n_epochs"]
        assert (np.diff(phase) >= 0).all()
        np.testing.assert_allclose(phase, (bjd - star["epoch_bjd"]) / period % 1, atol=1e-7)
        assert np.std(mag - fit_mag) < 0.8 * np.std(mag)


def test_fold_searches_once_for_the_fit_and_only_if_it_is_used(classified):
    def searches(columns):
        with classified.transaction():
            classified.execute("SET LOCAL track_functions = 'all'")
            calls = "SELECT coalesce(pg_stat_get_xact_function_calls('wvsdb.fitted_mags'::regproc), 0)"
            before = scalar(classified, calls)
            query = f"SELECT {columns} FROM generate_series(1, 3) AS id, wvsdb.fold(id, 0.5)"
            assert len(rows(classified, query)) > 300
            return scalar(classified, calls) - before

    assert (searches("phase, mag"), searches("mag - fit_mag, fit_mag")) == (0, 3)


def test_fold_is_the_same_before_and_after_a_star_is_measured(conn, simulated_field):
    load(conn, simulated_field.photometry_files[-1])
    query = "SELECT f.* FROM generate_series(1, 8) AS id, wvsdb.fold(id, 0.5, 2457000) AS f"
    before = rows(conn, query)
    own_epoch = "SELECT f.* FROM generate_series(1, 8) AS id, wvsdb.fold(id, 0.5) AS f"
    phases = [row[1] for row in rows(conn, own_epoch)]
    run_worker(conn, until_idle=True)
    assert rows(conn, query) == before
    assert [row[1] for row in rows(conn, own_epoch)] == pytest.approx(phases, abs=1e-7)


def test_times_that_are_not_dates_stay_on_the_files_axis(conn, tmp_path):
    days = 300 + np.sort(np.random.default_rng(1).uniform(0, 60, 150))
    mag = 15 - 0.3 * np.cos(2 * np.pi * days / 2.3456)
    load(conn, save(tmp_path / "a.csv", pd.DataFrame({"time": days, "mag": mag, "err": 0.02})))
    run_worker(conn, until_idle=True)
    period, epoch = rows(conn, "SELECT period_days, epoch_bjd FROM wvsdb.catalog")[0]
    phase, bjd = np.array(rows(conn, "SELECT phase, bjd FROM wvsdb.fold(1) ORDER BY bjd")).T
    np.testing.assert_allclose(bjd, days)
    np.testing.assert_allclose(phase, (days - epoch) / period % 1, atol=1e-7)
    assert 300 < scalar(conn, "SELECT epoch_bjd FROM wvsdb.find_period(1)") < 360


def test_contributions_sum_to_the_vote(classified):
    source_id = periodic_id(classified)
    votes = scalar(classified, "SELECT votes FROM wvsdb.classifications WHERE source_id = %s", [source_id])
    for asked, code in ((None, "RR"), ("ew", "EW")):
        query = "SELECT class, sum(contribution) FROM wvsdb.explain_class(%s, %s) GROUP BY class"
        assert rows(classified, query, [source_id, asked]) == [(code, pytest.approx(votes[code], abs=1e-6))]


def test_similar_sources_share_the_most_leaves(classified):
    source_id, model = periodic_id(classified), starter_model()
    table = np.array(
        rows(classified, f"SELECT source_id, {', '.join(model.feature_names)} FROM wvsdb.features"), float
    )
    leaves = model.forest.leaves(table[:, 1:])
    shares = (leaves == leaves[table[:, 0] == source_id]).mean(axis=1)
    ranked = sorted(
        (-share, other) for other, share in zip(table[:, 0], shares, strict=True) if other != source_id
    )
    found = rows(classified, "SELECT source_id, proximity FROM wvsdb.similar_sources(%s, 2)", [source_id])
    assert found == [(other, pytest.approx(-share)) for share, other in ranked[:2]]


def test_similar_sources_says_when_the_others_await_a_worker(classified):
    source_id = periodic_id(classified)
    classified.execute(
        "UPDATE wvsdb.sources SET photometry_version = photometry_version + 1 WHERE source_id <> %s",
        [source_id],
    )
    with pytest.raises(psycopg.Error, match="wvsdb work"):
        classified.execute("SELECT * FROM wvsdb.similar_sources(%s)", [source_id])


def test_thresholds_and_priors(classified):
    query = "SELECT class, flags, p_rr FROM wvsdb.classify(%s, thresholds => %s, priors => %s)"
    [(class_code, flags, _)] = rows(classified, query, [periodic_id(classified), '{"RR": 1}', None])
    assert (class_code, "below_threshold" in flags) == ("unknown", True)
    assert rows(classified, query, [periodic_id(classified), None, '{"RR": 0}'])[0][2] in (0, None)


def test_an_open_connection_sees_a_promotion_when_it_commits(classified, classified_url):
    query, starter = "SELECT model_version FROM wvsdb.classify(1, %s)", starter_model().name
    model = dataclasses.replace(starter_model(), title="another")
    with connect(classified_url) as curator, curator.transaction():
        models.save(curator, model)
        models.promote(curator, model.name)
        assert scalar(classified, query, [None]) == starter
    assert scalar(classified, query, [None]) == model.name
    assert scalar(classified, query, [starter]) == starter


def test_a_damaged_model_is_an_error_and_the_server_lives(classified):
    damaged = bytearray(starter_bytes())
    damaged[len(damaged) // 2] ^= 0xFF
    classified.execute("INSERT INTO wvsdb.model_versions VALUES ('bad', true, false, '{}', 1, '{}', '{}')")
    classified.execute("INSERT INTO wvsdb.model_files VALUES ('bad', %b)", [damaged])
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="damaged"):
        classified.execute("SELECT wvsdb.classify(1, 'bad')")
    assert scalar(classified, "SELECT (wvsdb.classify(1)).source_id") == 1


TIMES = "ARRAY[57000, 57001, 57002]::float8[]"
MAGS = "ARRAY[12, 12.1, 12.2]"
BAD_ARRAYS = {
    f"NULL::float8[], {MAGS}": "mjd is NULL",
    f"{TIMES}, NULL::float8[]": "mag is NULL",
    "'{}'::float8[], '{}'::float8[]": "mjd is empty",
    f"{TIMES}, ARRAY[12, 12.1]": "mag has 2 values and mjd has 3",
    f"ARRAY[57000, NULL, 57002], {MAGS}": "Value 2 of mjd is NULL",
    f"ARRAY[57000, 'NaN', 57002]::float8[], {MAGS}": "Value 2 of mjd is nan",
    f"{TIMES}, ARRAY[12, NULL, 12]": "Value 2 of mag is NULL",
    f"{TIMES}, ARRAY[12, 12, 'NaN']::float8[]": "Value 3 of mag is NaN",
    f"{TIMES}, ARRAY[12, 12, 'Infinity']::float8[]": "Value 3 of mag is inf",
    f"{TIMES}, {MAGS}, ARRAY[0.1, NULL, 0.1]": "Value 2 of err_mag is NULL",
    f"{TIMES}, {MAGS}, ARRAY[0.1, -1, 0.1]": "Value 2 of err_mag is -1",
    f"{TIMES}, {MAGS}, NULL, {MAGS}, ARRAY[0.1]": "err2_mag has 1 values",
    f"ARRAY[{TIMES}], ARRAY[{MAGS}]": "2 dimensions",
    f"{TIMES}, {MAGS}, ra_deg => 10": "Give both",
    f"{TIMES}, {MAGS}, ra_deg => 10, dec_deg => 91": "-90 to 90",
    f"{TIMES}, {MAGS}, time_scale => 'local'": "time_scale is 'local'",
    f"{TIMES}, {MAGS}, bands => '{{g,r}}'": "one name for each",
    "array_fill(57000::float8, '{500001}'), array_fill(12::float8, '{500001}')": "limit for one star is 500,000",
}
BAD_CALLS = {
    **{
        f"{name}({arguments})": message
        for name in ("classify", "compute_features", "find_period")
        for arguments, message in BAD_ARRAYS.items()
    },
    f"find_period({TIMES}, {MAGS}, min_period_days => 1e-9)": "frequencies",
    "find_period(1, 1e-9)": "frequencies",
    "find_period(1, 5, 1)": "min_period",
    "find_period(1, NULL)": "min_period_days is NULL",
    "classify(NULL::bigint)": "NULL",
    "classify(NULL::bigint[])": "NULL",
    "classify(ARRAY[1, 999])": "no source 999",
    "classify(1, 'missing')": "no model 'missing'",
    "classify(1, thresholds => '[1]')": "JSON object",
    """classify(1, priors => '{"XX": 1}')""": "XX",
    "fold(1, -1)": "positive period",
    "fold(1, 'NaN')": "positive period",
    "explain_class(1, 'XX')": "XX",
    "similar_sources(999)": "no source 999",
}


def test_bad_arguments_get_an_error_that_names_the_cause(classified):
    for call, message in BAD_CALLS.items():
        with pytest.raises(psycopg.Error) as caught:
            classified.execute(f"SELECT * FROM wvsdb.{call}")
        assert message in caught.value.diag.message_primary, call
        assert caught.value.sqlstate in ("22023", "55000"), call


@pytest.mark.parametrize("function", ["find_period", "classify"])
def test_a_timeout_stops_the_search_of_a_long_curve(conn, function):
    conn.execute(
        """CREATE TEMP TABLE star AS SELECT array_agg(55000 + n / 100.0::float8) AS mjd, array_agg(12 + random()) AS mag
        FROM generate_series(1, 400000) AS n"""
    )
    short = f"SELECT result.* FROM star, wvsdb.{function}(mjd[:300], mag[:300]) AS result"
    before = rows(conn, short)
    conn.execute("SET statement_timeout = 400")
    with pytest.raises(psycopg.errors.QueryCanceled) as stopped:
        conn.execute(f"SELECT FROM star, wvsdb.{function}(mjd, mag)")
    assert "in poll" in stopped.value.diag.context, "the work was finished first"
    conn.execute("RESET statement_timeout")
    assert rows(conn, short) == before


def test_few_points_are_unknown_rather_than_an_error(conn):
    [(class_code, flags)] = rows(conn, f"SELECT class, flags FROM wvsdb.classify({TIMES}, {MAGS})")
    assert (class_code, "too_few_points" in flags) == ("unknown", True)


def test_many_connections_at_once_stay_right(classified, classified_url):
    def classify(source_id):
        with connect(classified_url) as conn:
            return scalar(conn, "SELECT (wvsdb.classify(%s)).probabilities", [source_id])

    stored = [
        row[0]
        for row in rows(classified, "SELECT probabilities FROM wvsdb.catalog ORDER BY source_id LIMIT 6")
    ]
    classified.execute("DELETE FROM wvsdb.measurements")
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(classify, range(1, 7))) == alike(stored)
    assert any(math.isclose(sum(each.values()), 1) for each in stored)
