"""`wvsdb fetch`, against a stand-in for IRSA."""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from tests.archives.irsa_stand_in import ERROR_REPLY, WEB_PAGE, irsa_stand_in
from tests.support import ARCSEC, load, records, rows, save, wise_rows
from wvsdb.archives import irsa as irsa_client
from wvsdb.archives.tap import Patience, poll_pause_s
from wvsdb.errors import InputError
from wvsdb.workflows import fetch as fetching
from wvsdb.workflows import fetch_targets
from wvsdb.workflows.fetch import FetchSettings, fetch
from wvsdb.workflows.fetch_targets import Target, TargetList
from wvsdb.workflows.labels import import_labels

NEOWISE, MEP, CATALOGUE = "neowiser_p1bs_psd", "allwise_p3as_mep", "allwise_p3as_psd"
HASTY = Patience(retries=2, backoff_s=0.005, timeout_s=30, job_timeout_s=60)


@pytest.fixture
def irsa(tmp_path, monkeypatch):
    monkeypatch.setattr(fetching, "cache_root", lambda: tmp_path / "kernels")
    with irsa_stand_in() as service:
        yield service


def add_star(irsa, ra, dec, mag=12.0, frames=range(30)):
    table = wise_rows(ra, dec, mag, frames)
    irsa.add(NEOWISE, table.assign(scan_id=table.source_id.str[:6], frame_num=100))


def add_row_of_stars(irsa, n):
    for index in range(n):
        add_star(irsa, 10.0 + index, 20.0)
    return TargetList("mine", [Target(f"s{index}", 10.0 + index, 20.0) for index in range(n)])


def run(conn, irsa, targets, patience=HASTY, **settings):
    return fetch(conn, targets, FetchSettings(irsa.url, patience=patience, **settings))


def outcomes(reports):
    return [report.outcome for report in reports]


def n_stored(conn):
    return rows(conn, "SELECT count(DISTINCT source_id), count(*) FROM wvsdb.epochs")[0]


def replay(irsa, name, path):
    texts = dict.fromkeys(("cc_flags", "moon_masked", "var_flg"), str)
    table = (
        pd.read_csv(path, dtype=texts)
        if path.suffix == ".csv"
        else Table.read(path, format="ipac").to_pandas()
    )
    if name == NEOWISE and "source_id" in table:
        table = table.assign(scan_id=table.source_id.str[:6], frame_num=table.source_id.str[6:9].astype(int))
    irsa.add(name, table)


def test_real_replies_are_stored_as_their_files_would_be(conn, clone_database, irsa, public_data):
    files = {
        "neowise_cone_J1205.tbl": NEOWISE,
        "allwise_catalog_J1205.tbl": CATALOGUE,
        "neowise_cone_ASASSN-21qj.tbl": NEOWISE,
        "allwise_mep_ASASSN-21qj.csv": MEP,
    }
    paths = [public_data / "wise" / "irsa" / name for name in files]
    for path in paths:
        replay(irsa, files[path.name], path)
    targets = [Target("1", 181.43617, 34.38122), Target("2", 123.84704, -38.98983), Target("3", 50.0, 50.0)]
    quasar, star, blank = run(conn, irsa, TargetList("mine", targets))

    assert outcomes([quasar, star, blank]) == ["matched", "matched", "no data"]
    assert quasar.name == quasar.designation == irsa.tables[CATALOGUE].designation[0]
    assert (quasar.n_exposures, star.n_exposures) == (136, 312 + 35)
    assert max(quasar.separation_arcsec, star.separation_arcsec) < 1
    queries = [
        "SELECT mjd, w1_mag, w1_err_mag, w2_mag, w2_err_mag FROM wvsdb.epochs ORDER BY mjd",
        "SELECT designation, w1_mag, w2_mag, w3_mag, w4_mag, var_flg, cc_flags FROM wvsdb.wise_entries",
    ]
    with clone_database() as url, type(conn).connect(url, autocommit=True) as other:
        load(other, *paths)
        assert [rows(conn, query) for query in queries] == [rows(other, query) for query in queries]
    assert rows(conn, "SELECT path, kind FROM wvsdb.ingested_files") == [(irsa.url, "IRSA TAP reply")]


def test_each_target_comes_back_under_its_own_id(conn, irsa, tmp_path):
    add_star(irsa, 359.9999, 0.0)
    add_star(irsa, 20.0, 0.0, 12.0)
    add_star(irsa, 20.0, 4.5 * ARCSEC, 12.5)
    add_star(irsa, 30.0, 5 * ARCSEC)
    add_star(irsa, 40.0, 0.0, 10.0)
    add_star(irsa, 40.0, 5 * ARCSEC, 15.0)
    add_star(irsa, 40.0, -2 * ARCSEC, 14.0, frames=[3])
    irsa.names["Lost Star"] = (40.0, 0.0)
    path = tmp_path / "targets.csv"
    path.write_text(
        "id,ra,dec\nO'Neil; --,0.0001,0\n57,20,0.0002\nfar,30,0\ntwin,0.0001,0\nLost Star,,\nnowhere,,\n12,,\n"
    )
    reports = run(conn, irsa, fetch_targets.listed_targets(conn, path, 3.0, irsa.resolver_url, HASTY))

    assert [(r.target_id, r.outcome, r.separation_arcsec, r.n_exposures) for r in reports] == [
        ("O'Neil; --", "matched", 0.72, 30),
        ("57", "blended", 0.72, 30),
        ("far", "no data", None, 0),
        ("twin", "matched", 0.72, 30),
        ("Lost Star", "matched", 0.0, 30),
        ("nowhere", "failed", None, 0),
        ("12", "failed", None, 0),
    ]
    assert "3.8 arcsec" in reports[1].note
    assert "5.0 arcsec" in reports[2].note
    assert [reports[0].name, reports[1].name] == ["O'Neil; --", "J012000.00+000000.0"]
    assert n_stored(conn) == (3, 90)
    assert irsa.resolved == ["Lost Star", "nowhere"]
    stored = records(conn, f"SELECT {', '.join(reports[0]._fields)} FROM wvsdb.fetched_targets")
    assert sorted(tuple(row.values()) for row in stored) == sorted(map(tuple, reports))


def test_a_line_of_spaces_in_a_list_of_names_is_no_target(conn, irsa, tmp_path):
    irsa.names |= {"SW And": (5.9, 29.4), "RR Lyr": (291.4, 42.8)}
    (path := tmp_path / "names.csv").write_text("name\nSW And\n   \nRR Lyr\n")
    listed = fetch_targets.listed_targets(conn, path, 3.0, irsa.resolver_url, HASTY)
    assert [(each.target_id, each.ra) for each in listed.targets] == [("SW And", 5.9), ("RR Lyr", 291.4)]


def test_a_corrected_position_takes_its_id_to_the_right_star(conn, irsa, tmp_path):
    for ra in (15.0, 30.0, 45.0):
        add_star(irsa, ra, 0.0)
    path = tmp_path / "targets.csv"
    for lines in ("7,SW And,15,0\n8,BK Peg,45.0002,0", "7,SW And,30,0\n8,BK Peg,45,0"):
        path.write_text(f"id,name,ra,dec\n{lines}\n")
        run(conn, irsa, fetch_targets.listed_targets(conn, path, 3.0, irsa.resolver_url, HASTY))
    listed = rows(conn, "SELECT target_id, name, target_ra FROM wvsdb.fetched_targets ORDER BY 1")
    assert listed == [("7", "SW And (3)", 30), ("8", "BK Peg", 45)]
    for word, ra in (("7", 30), ("8", 45)):
        assert rows(conn, "SELECT round(ra) FROM wvsdb.lookup(%s)", [word]) == [(ra,)]
    assert n_stored(conn) == (3, 90)


def test_nothing_is_asked_twice_unless_refreshed(conn, irsa):
    targets = add_row_of_stars(irsa, 5)
    targets.targets.append(Target("blank", 100.0, 0.0))
    first = run(conn, irsa, targets, batch_size=2)
    assert (len(irsa.jobs), len(irsa.deleted)) == (9, 9)
    assert irsa.most_at_once <= 2

    add_star(irsa, 10.0, 20.0, frames=range(30, 40))
    assert run(conn, irsa, targets) == first
    assert outcomes(run(conn, irsa, TargetList("other", [Target("again", 11.0, 20.0)]))) == ["matched"]
    assert len(irsa.jobs) == 9

    assert run(conn, irsa, targets, refresh=True)[0].n_exposures == 40
    assert n_stored(conn) == (5, 160)
    assert rows(conn, "SELECT count(*) FROM wvsdb.sources WHERE photometry_version > 1") == [(1,)]

    irsa.faults["submit"] = [503] * 3
    assert set(outcomes(run(conn, irsa, targets, refresh=True))) == {"failed"}
    assert rows(conn, "SELECT count(*) FROM wvsdb.fetched_targets WHERE outcome = 'failed'") == [(0,)]


@pytest.mark.parametrize(
    "faults",
    [
        {"submit": [502, ERROR_REPLY]},
        {"submit": [WEB_PAGE, ""]},
        {"run": [500], "poll": [None, None, WEB_PAGE, 503, None, ERROR_REPLY]},
        {"poll": [404]},
        {"result": [ERROR_REPLY, WEB_PAGE]},
        {"result": ["cut off", "dropped"]},
        {"result": [429, '[struct stat="ERROR", msg="busy"]']},
        {"result": ["", "Query timed out\n"]},
        {"submit": ["silent"]},
    ],
    ids=str,
)
def test_passing_faults_are_retried(conn, irsa, faults):
    targets = add_row_of_stars(irsa, 2)
    irsa.faults |= {stage: list(waiting) for stage, waiting in faults.items()}
    patience = Patience(2, 0.005, timeout_s=1) if "silent" in str(faults) else HASTY
    assert outcomes(run(conn, irsa, targets, patience)) == ["matched"] * 2
    assert n_stored(conn) == (2, 60)
    assert not any(irsa.faults.values())


def test_an_error_sent_as_success_is_a_failure_and_is_retried_next_time(conn, irsa, public_data):
    targets = add_row_of_stars(irsa, 1)
    irsa.faults["result"] = [(public_data / "wise" / "irsa" / "error_reply_votable.xml").read_bytes()] * 3
    (report,) = run(conn, irsa, targets)
    assert report.outcome == "failed"
    assert "Either wrong or missing coordinate" in report.note
    assert outcomes(run(conn, irsa, targets)) == ["matched"]
    assert rows(conn, "SELECT outcome FROM wvsdb.fetched_targets") == [("matched",)]


@pytest.mark.parametrize("says_overflow", [True, False])
def test_a_truncated_reply_is_asked_for_in_parts(conn, irsa, monkeypatch, says_overflow):
    targets = add_row_of_stars(irsa, 3)
    add_star(irsa, 10.0, 20.0, frames=range(30, 90))
    irsa.says_overflow = says_overflow
    if says_overflow:
        irsa.row_limit = 70
    else:
        monkeypatch.setattr(irsa_client, "MAX_ROWS", 70)
    assert [report.n_exposures for report in run(conn, irsa, targets)] == [90, 30, 30]
    assert n_stored(conn) == (3, 150)


def test_a_target_that_always_fails_is_set_aside(conn, irsa):
    targets = add_row_of_stars(irsa, 16)
    irsa.refuses = lambda job: any(ra == 10.0 for ra, _ in job.positions)
    reports = run(conn, irsa, targets, Patience(0, 0.005), connections=1)
    assert outcomes(reports) == ["failed"] + ["matched"] * 15
    assert "ORA-01652" in reports[0].note


@pytest.mark.parametrize("phase", ["ABORTED", "ABORT", "CANCELLED"])
def test_a_job_that_irsa_stops_is_not_waited_for(conn, irsa, phase):
    irsa.refuses, irsa.refusal = (lambda job: True), phase
    (report,) = run(conn, irsa, add_row_of_stars(irsa, 1), Patience(0, 0.005, job_timeout_s=5))
    assert f"its job ended as {phase}" in report.note


def test_a_service_that_is_down_is_soon_left_alone(conn, irsa):
    targets = add_row_of_stars(irsa, 20)
    irsa.faults["submit"] = [503] * 100
    reports = run(conn, irsa, targets, batch_size=1)
    assert {(report.outcome, "HTTP 503" in report.note) for report in reports} == {("failed", True)}
    assert len(irsa.faults["submit"]) >= 100 - 5 * 3


def test_a_job_that_never_ends_is_given_up(conn, irsa):
    irsa.holds = lambda job: True
    (report,) = run(conn, irsa, add_row_of_stars(irsa, 1), Patience(0, 0.005, job_timeout_s=0.2))
    assert "its job was still" in report.note
    assert irsa.deleted == {0}


def test_polls_start_soon_and_grow_rare():
    times_s = [0.0]
    while times_s[-1] < 600:
        times_s.append(times_s[-1] + poll_pause_s(times_s[-1], Patience().backoff_s))
    assert times_s[1] < 0.05
    assert (np.diff(times_s, 2) > -1e-9).all()
    assert (np.searchsorted(times_s, [1, 60, 600]) <= [8, 25, 61]).all()


def test_a_cone_gives_every_source_in_it_whole(conn, irsa):
    for north_arcsec in (0, 20, -59.5, 62):
        add_star(irsa, 10.0, 20.0 + north_arcsec * ARCSEC)
    add_star(irsa, 10.0, 20.0 - 60.5 * ARCSEC, frames=range(30, 40))
    add_star(irsa, 10.0, 20.0 + 40 * ARCSEC, frames=[1])
    (report,) = run(conn, irsa, fetch_targets.cone_target("00:40:00", "+20:00:00", 60))
    assert (report.outcome, report.n_sources, report.n_exposures) == ("matched", 3, 100)
    assert n_stored(conn) == (3, 100)


def test_names_that_are_known_here_need_no_resolver(conn, irsa, tmp_path):
    add_row_of_stars(irsa, 4)
    load(conn, save(tmp_path / "V0743_Pup.csv", wise_rows(10.0, 20.0, frames=range(100, 105))))
    (labels := tmp_path / "labels.csv").write_text("name,ra,dec,type\nRR Lyr,11,20,RRAB\n")
    import_labels(conn, labels)
    irsa.names["BD+20 1 & co"] = (13.0002, 20.0)
    irsa.faults["resolve"] = [503]

    def by_name(*names):
        return run(conn, irsa, fetch_targets.named_targets(conn, names, 3.0, irsa.resolver_url, HASTY))

    names = ("V743 Pup", "rr  lyr", "WISE J004800.00+200000.0", "BD+20 1 & co")
    assert outcomes(by_name(*names)) == ["matched"] * 4
    assert n_stored(conn) == (4, 125)
    assert outcomes(by_name(*names)) == ["matched"] * 4
    assert (irsa.resolved, len(irsa.jobs)) == (["BD+20 1 & co"], 3)

    irsa.faults["resolve"] = [500]
    assert ["resolver failed" in report.note for report in by_name("Mira", "Algol")] == [True, True]


def test_truth_fetches_the_firm_labels(conn, irsa, tmp_path):
    add_row_of_stars(irsa, 4)
    with pytest.raises(InputError, match="labels import"):
        fetch_targets.truth_targets(conn)
    (path := tmp_path / "labels.csv").write_text(
        "name,ra,dec,type\nA,10,20,RRAB\nB,11,20,RRC\nC,12,20,EA\nD,13,20,EA:\nE,,,EW\n"
    )
    import_labels(conn, path)
    assert len(fetch_targets.truth_targets(conn, per_class=1).targets) == 2
    targets = fetch_targets.truth_targets(conn)
    assert (outcomes(run(conn, irsa, targets)), targets.n_left_out) == (["matched"] * 3, 1)
    assert rows(conn, "SELECT name, label FROM wvsdb.truth ORDER BY 1") == [
        ("A", "RRAB"),
        ("B", "RRC"),
        ("C", "EA"),
    ]


def test_a_moving_star_keeps_its_catalogue_row(conn, irsa):
    table = wise_rows(frames=range(100))
    irsa.add(NEOWISE, table.assign(dec=20.0 + np.linspace(1.5, 5.5, 100) * ARCSEC))
    early = wise_rows(frames=range(20)).rename(columns={"w1mpro": "w1mpro_ep", "w1sigmpro": "w1sigmpro_ep"})
    irsa.add(MEP, early.assign(mjd=early.mjd - 1700, cat=1))
    irsa.add(CATALOGUE, pd.DataFrame({"designation": ["J004000.00+200000.0"], "ra": 10.0, "dec": 20.0}))
    (report,) = run(conn, irsa, TargetList("mine", [Target("1", 10.0, 20.0)]))
    assert (report.outcome, report.n_exposures, report.designation) == ("matched", 120, "J004000.00+200000.0")


def test_the_command_resumes_its_jobs_after_ctrl_c(conn, database_url, irsa, run_wvsdb, tmp_path):
    targets = add_row_of_stars(irsa, 4)
    path = save(
        tmp_path / "list.csv",
        pd.DataFrame({"id": t.target_id, "ra": t.ra, "dec": t.dec} for t in targets.targets),
    )
    arguments = [
        "fetch",
        "--targets",
        str(path),
        "--batch-size",
        "2",
        "--connections",
        "1",
        "--format",
        "json",
    ]
    environment = os.environ | {
        "WVSDB_URL": database_url,
        "WVSDB_IRSA_URL": irsa.url,
        "WVSDB_RESOLVER_URL": irsa.resolver_url,
    }
    irsa.holds = lambda job: job.table == MEP and job.positions[0][0] == 12.0
    command = [sys.executable, "-m", "wvsdb", *arguments]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (len(irsa.jobs) == 5 and irsa.jobs[4].phase == "EXECUTING"):
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1].strip() == "Stopped. Run the same command again to go on."
    assert (process.returncode, n_stored(conn)) == (130, (2, 60))

    irsa.holds = lambda job: False
    printed = json.loads(run_wvsdb(*arguments, env=environment).stdout)
    assert [(row["target_id"], row["outcome"]) for row in printed] == [(f"s{i}", "matched") for i in range(4)]
    assert (len(irsa.jobs), n_stored(conn)) == (6, (4, 120))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give one of"),
        (["Mira", "--truth"], "Give one of"),
        (["Mira"], "no-stand-in is no service address"),
    ],
)
def test_the_command_refuses_slips(run_wvsdb, arguments, message):
    assert message in run_wvsdb("fetch", *arguments, expect=1).stderr


def test_sizes_past_the_limits_are_refused():
    with pytest.raises(InputError, match="wvsdb scan"):
        fetch_targets.cone_target("10", "20", 3600)
    with pytest.raises(InputError, match="not a position"):
        fetch_targets.cone_target("10", "95", 10)
