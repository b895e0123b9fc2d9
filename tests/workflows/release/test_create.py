import threading

import psycopg
import pytest
from astropy.coordinates import SkyCoord
from psycopg.conninfo import make_conninfo

from tests.release_support import classified_star, frozen_state, promote_variant
from tests.support import load, rows, save, wise_rows
from wvsdb.columns import CATALOG
from wvsdb.errors import InputError, ModelError
from wvsdb.store import releases
from wvsdb.store.connection import connect, scalar
from wvsdb.workflows.release import create
from wvsdb.workflows.release.create import create_release
from wvsdb.workflows.worker import run_worker


def test_the_default_is_every_variable_exactly_as_the_catalogue_shows_it(classified):
    release = create_release(classified, "DR1")
    shown = rows(classified, "SELECT * FROM wvsdb.catalog WHERE class NOT IN ('CST', 'unknown') ORDER BY 1")
    frozen = rows(classified, "SELECT * FROM wvsdb.release_catalog WHERE release = 'DR1' ORDER BY 1")
    assert [row[: len(CATALOG)] for row in frozen] == shown
    assert (
        20 < release.n_stars == len(shown) == sum(release.classes.values()) == 40 - release.omitted["class"]
    )
    assert release.simulated
    for view in ("features", "epochs"):
        names = ", ".join(
            f'"{c.name}"' for c in classified.execute(f"TABLE wvsdb.{view} LIMIT 0").description
        )
        expected = rows(
            classified,
            f"SELECT * FROM wvsdb.{view} WHERE source_id = ANY (%s) ORDER BY 1, 2, 3",
            [[row[0] for row in shown]],
        )
        assert rows(classified, f"SELECT {names} FROM wvsdb.release_{view} ORDER BY 1, 2, 3") == expected


def test_selections(classified):
    classified.execute("INSERT INTO wvsdb.labels (source_id, class) VALUES (1, 'RRD')")
    cases = {
        "true": {"classes": ["all"]},
        "class = 'EA' OR subclass = 'RRD'": {"classes": ["ea", "RRD"]},
        "class NOT IN ('CST', 'unknown') AND (probability >= 0.95 OR source_id = 1)": {
            "thresholds": {"all": 0.95}
        },
        "class NOT IN ('CST', 'unknown') AND name LIKE '%1'": {"condition": "name LIKE '%1' -- a comment"},
    }
    for number, (condition, options) in enumerate(cases.items()):
        create_release(classified, f"R{number}", **options)
        taken = rows(
            classified, f"SELECT source_id FROM wvsdb.release_catalog WHERE release = 'R{number}' ORDER BY 1"
        )
        assert (
            []
            != taken
            == rows(classified, f"SELECT source_id FROM wvsdb.catalog WHERE {condition} ORDER BY 1")
        )


def test_a_bad_request_leaves_nothing(classified):
    create_release(classified, "DR1")
    for name, options, message in [
        ("dr1", {}, "exists"),
        ("../x", {}, "cannot name"),
        ("A", {"classes": ["XX"]}, "no class 'XX'"),
        ("A", {"thresholds": {"RR": 80}}, "from 0 to 1"),
        ("A", {"condition": "colour > 1"}, 'column "colour" does not exist'),
        ("A", {"condition": "1 / (source_id - 30) > 0"}, "division by zero"),
    ]:
        with pytest.raises(InputError, match=message):
            create_release(classified, name, **options)
    assert [release.release for release in releases.list_releases(classified)] == ["DR1"]
    assert rows(classified, "SELECT DISTINCT release_id FROM wvsdb.release_sources") == [(1,)]
    assert (
        scalar(
            classified, "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"
        )
        == 0
    )


def test_mixed_models_are_refused_but_a_source_that_is_set_aside_is_left_out(classified):
    promote_variant(classified, title="second")
    with pytest.raises(ModelError, match="40 sources"):
        create_release(classified, "DR1")
    classified.execute(
        """DELETE FROM wvsdb.sweeps;
        INSERT INTO wvsdb.jobs (source_id, failed) SELECT source_id, source_id = 7 FROM wvsdb.sources"""
    )
    run_worker(classified, until_idle=True)
    release = create_release(classified, "DR1", classes=["all"])
    assert (release.n_stars, release.omitted) == (39, {"set_aside": 1})


def test_the_database_refuses_every_change(classified):
    create_release(classified, "DR1")
    before = frozen_state(classified, "DR1")
    statements = ["DELETE FROM wvsdb.photometry", "DELETE FROM wvsdb.measurements"]
    for table in ("releases", "release_stars", "release_omissions", "release_counts", "release_files"):
        statements += [f"{verb} wvsdb.{table}" for verb in ("DELETE FROM", "TRUNCATE")]
        statements.append(f"UPDATE wvsdb.{table} SET release_id = 9")
    statements += [
        "DELETE FROM wvsdb.iau_names",
        """INSERT INTO wvsdb.photometry SELECT (jsonb_populate_record(p, '{"survey": "other", "band": "V"}')).*
        FROM wvsdb.photometry AS p""",
        "INSERT INTO wvsdb.release_files VALUES (1, 'extra', '')",
        "INSERT INTO wvsdb.release_stars (release_id, source_id, photometry_version, classification_id) "
        "VALUES (1, 99, 1, 1)",
        "INSERT INTO wvsdb.release_files VALUES (2, 'for the next release', '')",
    ]
    for statement in statements:
        with pytest.raises(psycopg.errors.RestrictViolation):
            classified.execute(statement)
    assert frozen_state(classified, "DR1") == before


def test_names_are_truncated_distinct_and_stay_with_their_star(conn, tmp_path):
    position = SkyCoord("23h59m59.999s -00d00m59.99s")
    classified_star(conn, tmp_path / "a.csv", ra=position.ra.deg, dec=position.dec.deg, object_id="A")
    classified_star(conn, tmp_path / "b.csv", ra=30.0, dec=40.0, object_id="B")
    classified_star(conn, tmp_path / "c.csv", ra=None, mag=9)
    conn.execute(
        "UPDATE wvsdb.sources SET (ra, dec) = (SELECT ra, dec FROM wvsdb.sources WHERE name = 'A') WHERE name = 'B'"
    )
    create_release(conn, "DR1", classes=["all"])
    conn.execute("UPDATE wvsdb.sources SET ra = 0.001 WHERE ra IS NOT NULL")
    create_release(conn, "DR2", classes=["all"])
    names = ["WVSDB J235959.99-000059.9", "WVSDB J235959.99-000059.9B", None]
    assert rows(conn, "SELECT iau_name FROM wvsdb.release_catalog ORDER BY release, source_id") == [
        (name,) for name in names * 2
    ]


def test_only_pinned_photometry_outlives_new_loads(conn, tmp_path):
    for version in (1, 2, 3, 4):
        classified_star(conn, tmp_path / f"{version}.csv", frames=range(20 + 10 * version))
        if version == 2:
            create_release(conn, "DR1", classes=["all"])
    assert rows(conn, "SELECT photometry_version FROM wvsdb.photometry ORDER BY 1") == [(2,), (4,)]
    assert rows(conn, "SELECT (SELECT count(*) FROM wvsdb.release_epochs), count(*) FROM wvsdb.epochs") == [
        (40, 60)
    ]


def test_a_star_that_waits_for_a_worker_keeps_the_photometry_behind_its_class(conn, tmp_path):
    classified_star(conn, tmp_path / "1.csv")
    load(conn, save(tmp_path / "2.csv", wise_rows(frames=range(50)), wise_rows(ra=50.0)))
    release = create_release(conn, "DR1", classes=["all"])
    run_worker(conn, until_idle=True)
    assert (release.flags["stale"], release.omitted) == (1, {"not_classified": 1})
    assert scalar(conn, "SELECT count(*) FROM wvsdb.release_epochs") == 30


def test_workers_go_on_during_a_snapshot_and_delete_nothing_that_it_pins(
    conn, database_url, tmp_path, monkeypatch
):
    classified_star(conn, tmp_path / "1.csv")
    require_one_model = releases.require_one_model

    def let_a_worker_run(snapshot):
        require_one_model(snapshot)
        with connect(database_url) as other:
            other.execute("SET lock_timeout = '5s'")
            for version in (2, 3):
                classified_star(other, tmp_path / f"{version}.csv", frames=range(20 + 10 * version))

    monkeypatch.setattr(create.releases, "require_one_model", let_a_worker_run)
    create_release(conn, "DR1", classes=["all"])
    assert rows(
        conn, "SELECT n_epochs, (SELECT count(*) FROM wvsdb.release_epochs) FROM wvsdb.release_catalog"
    ) == [(30, 30)]
    assert rows(conn, "SELECT photometry_version FROM wvsdb.photometry ORDER BY 1") == [(1,), (3,)]


def test_a_snapshot_waits_for_a_worker_that_has_pruned(conn, database_url, tmp_path):
    classified_star(conn, tmp_path / "1.csv")
    load(conn, save(tmp_path / "2.csv", wise_rows(frames=range(50))))
    creating = threading.Thread(target=create_release, args=(conn, "DR1"), kwargs={"classes": ["all"]})
    with connect(database_url) as worker, worker.transaction():
        run_worker(worker, until_idle=True)
        creating.start()
        while creating.is_alive() and not scalar(worker, "SELECT count(*) FROM pg_locks WHERE NOT granted"):
            creating.join(0.01)
    creating.join()
    assert rows(
        conn, "SELECT n_epochs, (SELECT count(*) FROM wvsdb.release_epochs) FROM wvsdb.release_catalog"
    ) == [(50, 50)]


def test_a_worker_may_make_a_release_and_a_reader_may_only_read_it(classified, classified_url):
    for role in ("worker", "reader"):
        classified.execute(f"CREATE ROLE releasing_{role} LOGIN IN ROLE wvsdb_{role}")
    with connect(make_conninfo(classified_url, user="releasing_worker")) as worker:
        release = create_release(worker, "DR1")
    with connect(make_conninfo(classified_url, user="releasing_reader")) as reader:
        assert releases.list_releases(reader) == [release]
        assert rows(reader, "SELECT * FROM wvsdb.release_diff('DR1', 'DR1')") == []
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            create_release(reader, "DR2")
