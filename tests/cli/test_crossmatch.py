import csv
import json
import subprocess
import sys

import pytest


@pytest.fixture
def crossmatch(conn, database_url, run_wvsdb, tmp_path):
    conn.execute(
        """INSERT INTO wvsdb.sources (name, ra, "dec") VALUES ('near', 15, -0.5), ('farther', 15, -0.5005)"""
    )

    def run(text, *options, **expectation):
        (tmp_path / "targets.csv").write_text(text)
        return run_wvsdb(
            "crossmatch", tmp_path / "targets.csv", "--url", database_url, *options, **expectation
        )

    return run


def test_every_target_comes_back_under_its_own_id(crossmatch):
    text = "name,RAJ2000,DEJ2000\n007,01:00:00,-00:30:00\nlost,,\nempty sky,12:00:00,+10:00:00\n"
    done = crossmatch(text, "--mode", "all", "--keep-unmatched", "--format", "json")
    found = json.loads(done.stdout)
    assert [(row["input_id"], row["name"]) for row in found] == [
        ("007", "near"),
        ("007", "farther"),
        ("lost", None),
        ("empty sky", None),
    ]
    assert found[1]["separation_arcsec"] == pytest.approx(1.8)
    assert "1 of 3 targets have a source within 2.5 arcsec" in done.stderr
    assert "no position: 1" in done.stderr


def test_csv_holds_what_json_does_and_no_formula(crossmatch):
    text = 'name,ra,dec\n=1+1,15,-0.5001\n"a, ""b""",100,5\n'
    done, as_json = (crossmatch(text, "--keep-unmatched", "--format", each) for each in ("csv", "json"))
    found, expected = list(csv.DictReader(done.stdout.splitlines())), json.loads(as_json.stdout)
    assert list(found[0]) == list(expected[0])
    assert [(row["input_id"], row["name"]) for row in found] == [("'=1+1", "near"), ('a, "b"', "")]
    assert float(found[0]["separation_arcsec"]) == expected[0]["separation_arcsec"]
    assert "1 of 2 targets" in done.stderr


def test_it_ends_when_its_reader_stops(database_url, tmp_path):
    (targets := tmp_path / "targets.csv").write_text("ra,dec\n" + "15,-0.5\n" * 20_000)
    options = [targets, "--keep-unmatched", "--format", "csv", "--url", database_url]
    with subprocess.Popen(
        [sys.executable, "-m", "wvsdb", "crossmatch", *options], stdout=subprocess.PIPE
    ) as process:
        try:
            assert process.stdout.readline().startswith(b"input_number")
            process.stdout.close()
            assert process.wait(120) == 1
        finally:
            process.kill()


def test_the_default_is_a_table_of_nearest_matches(crossmatch):
    _, _, row = crossmatch("15.0 -0.5004\n100.0 5.0\n").stdout.splitlines()
    assert "farther" in row


def test_a_file_without_positions_is_refused(crossmatch):
    done = crossmatch("name,period\na,1.5\n", expect=1)
    assert "right ascension" in done.stderr
    assert not done.stdout
