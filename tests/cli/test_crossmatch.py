import json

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


def test_the_default_is_a_table_of_nearest_matches(crossmatch):
    _, _, row = crossmatch("15.0 -0.5004\n100.0 5.0\n").stdout.splitlines()
    assert "farther" in row


def test_a_file_without_positions_is_refused(crossmatch):
    done = crossmatch("name,period\na,1.5\n", expect=1)
    assert "right ascension" in done.stderr
    assert not done.stdout
