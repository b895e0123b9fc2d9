import os
import shutil
import subprocess

import numpy as np
import psycopg
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Table
from numpy.testing import assert_allclose

from tests.support import rows
from wvsdb.store.installed import data_folder

ARRAYS = "wvsdb.crossmatch(%s::float8[], %s::float8[], %s, %s, %s)"


def match(sky, radius_arcsec, mode, keep_unmatched=False, targets=None):
    ra, dec = (sky.targets if targets is None else targets).tolist()
    query = f"SELECT input_number - 1, source_id - 1, separation_arcsec FROM {ARRAYS}"
    return sky.conn.execute(query, [ra, dec, radius_arcsec, mode, keep_unmatched]).fetchall()


@pytest.fixture
def scratch(sky):
    with sky.conn.transaction(force_rollback=True):
        yield sky.conn


@pytest.mark.parametrize("mode", ["nearest", "brightest", "all"])
@pytest.mark.parametrize("radius_arcsec", [0.5, 2.5, 61, 1000, 2 * 3600, 35 * 3600, 180 * 3600])
def test_agrees_with_astropy(sky, mode, radius_arcsec):
    targets = sky.targets if radius_arcsec < 10 * 3600 else sky.targets[:, :10]
    expected = []
    for number, position in enumerate(targets.T):
        separations = sky.separations_arcsec(*position)
        near = sorted(np.flatnonzero(separations <= radius_arcsec), key=separations.__getitem__)
        if mode == "brightest":
            near.sort(key=np.nan_to_num(sky.w1_mag, nan=99).__getitem__)
        chosen = near if mode == "all" else near[:1]
        expected += [(number, index, separations[index]) for index in chosen] or [(number, None, None)]
    kept = match(sky, radius_arcsec, mode, True, targets)
    assert [row[:2] for row in kept] == [row[:2] for row in expected]
    assert_allclose(np.array(kept, float), np.array(expected, float), atol=1e-6, rtol=1e-8)
    assert match(sky, radius_arcsec, mode, False, targets) == [row for row in kept if row[1] is not None]


@pytest.mark.parametrize(("mode", "find"), [("all", "all"), ("nearest", "best1")])
def test_gives_the_pairs_that_stilts_gives(sky, tmp_path, mode, find):
    if not shutil.which("stilts"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("STILTS is not installed")
    for name, (ra, dec) in (("targets", sky.targets), ("sources", (sky.ra, sky.dec))):
        x, y, z = SkyCoord(ra, dec, unit="deg").cartesian.xyz.value
        Table({"n": np.arange(len(ra)), "x": x, "y": y, "z": z}).write(tmp_path / f"{name}.fits")
    # Unit vectors, because the sky matcher of STILTS 3.4.7 loses some of these pairs across RA 0.
    inputs = ["in1=targets.fits", "in2=sources.fits", "values1=x y z", "values2=x y z"]
    chord = 2 * np.sin(np.radians(30 / 3600) / 2)
    options = ["matcher=3d", f"params={chord}", f"find={find}", "progress=none", "out=pairs.fits"]
    subprocess.run(["stilts", "tmatch2", *inputs, *options], cwd=tmp_path, check=True)
    theirs = Table.read(tmp_path / "pairs.fits")
    assert len(theirs) > 50
    assert sorted(row[:2] for row in match(sky, 30, mode)) == sorted(theirs.iterrows("n_1", "n_2"))


@pytest.mark.parametrize("mode", ["nearest", "brightest", "all"])
@pytest.mark.parametrize("radius_arcsec", [2.5, 2 * 3600])
def test_finds_its_pairs_through_the_index_alone(index_use, mode, radius_arcsec):
    arguments = [[250.0, 20.0], [5.0, -60.0], radius_arcsec, mode, True]
    table_scans, index_scans, entries = index_use(f"SELECT * FROM {ARRAYS}", arguments)
    assert (table_scans, index_scans >= 2, entries < 30) == (0, True, True)


def test_the_nearest_at_any_distance_does_not_read_the_whole_sky(index_use):
    _, _, entries = index_use(f"SELECT * FROM {ARRAYS}", [[250.0], [5.0], 180 * 3600, "nearest", False])
    assert 0 < entries < 100


def test_brightness_comes_from_the_wise_catalogue_until_there_is_a_fit(conn):
    conn.execute(
        """INSERT INTO wvsdb.sources (name, ra, "dec") VALUES ('near', 10, 0), ('bright', 10, 0.0005);
        INSERT INTO wvsdb.current_results (source_id, w1_mag) VALUES (1, 12);
        INSERT INTO wvsdb.ingested_files (path, sha256, size_bytes, dataset, wvsdb_version) VALUES ('', '', 0, '', '');
        INSERT INTO wvsdb.wise_entries (source_id, w1_mag, file_id) VALUES (1, 5, 1), (2, 9, 1)"""
    )
    query = (
        "SELECT input_id, name FROM wvsdb.crossmatch(ARRAY[10], ARRAY[0], mode => 'Brightest', ids => '{x}')"
    )
    assert rows(conn, query) == [("x", "bright")]


def test_a_readers_temporary_table_with_awkward_names(scratch):
    scratch.execute(
        """SET LOCAL ROLE wvsdb_reader; SET LOCAL search_path = '';
        CREATE TEMP TABLE "My ""list""; DROP %s" AS
        SELECT 2569127201351021166 + source_id AS "Gaia %I", ra::numeric - 360 AS "R.A.", "dec"::text AS "de'c"
        FROM wvsdb.sources WHERE source_id <= 2 ORDER BY source_id"""
    )
    query = """SELECT input_id, name, w1_mag IS NOT DISTINCT FROM (SELECT w1_mag FROM wvsdb.lookup(name))
        FROM wvsdb.crossmatch(%s::regclass, %s, id_column => %s, ra_column => %s, dec_column => %s)"""
    for radius_arcsec in (1, 4000):
        found = scratch.execute(query, ['"My ""list""; DROP %s"', radius_arcsec, "Gaia %I", "r.a.", "de'c"])
        assert found.fetchall() == [
            ("2569127201351021167", "star 1", True),
            ("2569127201351021168", "star 2", True),
        ]
    for call in (
        "cone('star 1', 7200)",
        "cone_galactic(0, 0, 36000)",
        "crossmatch(ARRAY[0], ARRAY[0], 9, 'brightest')",
    ):
        assert rows(scratch, f"SELECT * FROM wvsdb.{call}")


def test_reads_a_table_with_the_callers_rights(scratch):
    scratch.execute("CREATE TABLE private AS SELECT 1 AS ra, 2 AS dec; SET LOCAL ROLE wvsdb_reader")
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="private"):
        scratch.execute("SELECT * FROM wvsdb.crossmatch('private')")


@pytest.mark.parametrize(
    ("columns", "expected_ids"),
    [
        ('label text, "RAJ2000" float8, "DEJ2000" float8', ["1", "2", "3", "4"]),
        ("tic text PRIMARY KEY, ra_deg real, dec_deg real", ["a", "b", "c", "d"]),
        ("name text, ra numeric, decl numeric", ["a", "b", "c", "d"]),
    ],
)
def test_usual_columns_are_found_and_rows_with_no_position_are_unmatched(scratch, columns, expected_ids):
    scratch.execute(f"CREATE TEMP TABLE targets ({columns})")
    assert rows(scratch, "SELECT * FROM wvsdb.crossmatch('targets')") == []
    scratch.execute(
        "INSERT INTO targets VALUES ('a', NULL, 0), ('b', 0, 90), ('c', 'NaN', 90), ('d', 0, NULL)"
    )
    for radius_arcsec in (1, 180 * 3600):
        query = f"SELECT input_id, name IS NOT NULL FROM wvsdb.crossmatch('targets', {radius_arcsec}, 'nearest', true)"
        assert rows(scratch, query) == list(zip(expected_ids, [False, True, False, False], strict=True))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("ARRAY[1, 2], ARRAY[1]", "ra_deg has 2 values, dec_deg 1"),
        ("ARRAY[1], ARRAY[1], ids => '{a,b}'", "ids 2"),
        ("'{}'::float8[], '{}'", "empty"),
        ("ARRAY[1], NULL::float8[]", "NULL"),
        ("ARRAY[[1, 2]], ARRAY[[1, 2]]", "nested"),
        ("ARRAY[1, NULL], ARRAY[1, 2]", r"\(NULL, 2\) at element 2"),
        ("ARRAY[1, 2], ARRAY['NaN'::float8, 2]", r"\(1, NaN\) at element 1"),
        ("ARRAY[1], ARRAY[1], -2", "radius_arcsec is -2"),
        ("ARRAY[1], ARRAY[1], 2, 'best'", "'best'; it must be nearest, brightest or all"),
        ("ARRAY[1], ARRAY[1], 2, NULL", "mode is NULL"),
        ("ARRAY[1], ARRAY[1], 2, 'all', NULL", "keep_unmatched is NULL"),
        (", ".join(["(SELECT array_fill(NULL::float8, '{20000001}'))"] * 2), "at most 20000000"),
        ("NULL::regclass", "targets is NULL"),
        ("'targets', ra_column => 'dec', dec_column => 'ra'", r"\(5, 200\) in row 1 of targets"),
        ("'targets', id_column => 'ra) --'", r"no column ra\) --; it has ra, dec"),
        ("'wvsdb.classes'", "wvsdb.classes has no column ra or ra_deg"),
    ],
)
def test_names_what_is_wrong(scratch, arguments, cause):
    scratch.execute("CREATE TEMP TABLE targets AS SELECT 200 AS ra, 5 AS dec")
    with pytest.raises(psycopg.Error, match=cause):
        scratch.execute(f"SELECT * FROM wvsdb.crossmatch({arguments})")


def test_users_views_survive_a_new_catalogue_column(conn):
    conn.execute(
        """INSERT INTO wvsdb.sources (name, ra, "dec") VALUES ('star', 1, 2);
        CREATE VIEW near AS SELECT * FROM wvsdb.cone_galactic(0, 0, 648000);
        CREATE VIEW matched AS SELECT * FROM wvsdb.crossmatch('wvsdb.sources')"""
    )
    [(catalog,)] = rows(conn, "SELECT rtrim(pg_get_viewdef('wvsdb.catalog'), ';')")
    conn.execute("SET search_path = pg_catalog, public, pg_temp")
    conn.execute(f"CREATE OR REPLACE VIEW wvsdb.catalog AS SELECT *, 7 AS added FROM ({catalog}) AS old")
    for path in sorted(data_folder("db").glob("4*.sql")):
        conn.execute(path.read_bytes())
    assert rows(conn, "SELECT near.name, matched.name FROM near, matched") == [("star", "star")]
    assert rows(conn, "SELECT a.added, b.added FROM wvsdb.cone(1, 2, 1) a, wvsdb.crossmatch('near') b") == [
        (7, 7)
    ]
