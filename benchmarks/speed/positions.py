"""Cones and cross-matches."""

import operator
import shutil

import numpy as np
from astropy.table import Table

from benchmarks.plain import positions
from benchmarks.speed import calls
from benchmarks.speed.inputs import SEED
from benchmarks.speed.timing import Call, Page, Program, Query, Race, command, script
from wvsdb.store.connection import connect

MATCH_ARCSEC = 2.5
N_CONES = 20
RADIAL = """SELECT q3c_dist(ra, "dec", %(ra)s, %(dec)s) * 3600, * FROM wvsdb.catalog
    WHERE q3c_radial_query(ra, "dec", %(ra)s, %(dec)s, %(radius)s / 3600.0) ORDER BY 1"""
CONE = "SELECT * FROM wvsdb.cone(%(ra)s, %(dec)s, %(radius)s)"
# The best of the ways to write it that were tried: in the order of the sky, the index is read once.
BY_HAND = f"""
SELECT t.*, m.* FROM (SELECT * FROM targets ORDER BY q3c_ang2ipix(ra, "dec") OFFSET 0) AS t, LATERAL (
    SELECT q3c_dist(t.ra, t."dec", c.ra, c."dec") * 3600 AS separation, c.* FROM wvsdb.catalog AS c
    WHERE q3c_join(t.ra, t."dec", c.ra, c."dec", {MATCH_ARCSEC} / 3600.0) ORDER BY separation LIMIT 1) AS m"""


def _positions(path):
    return Table.read(path, memmap=True)["ra", "dec"].as_array()


def _same_rows(ours, theirs):
    return [row[1:] for row in ours] == [row[1:] for row in theirs]


def cone(inputs, is_large):
    url, path = inputs.catalogue(True), inputs.catalogue_file
    radius = 5 * 3600 if is_large else 10
    name = f"{'5°' if is_large else '10 arcsec'} in {inputs.catalogue_name(True)}"
    centres = [{"ra": ra, "dec": dec, "radius": radius} for ra, dec in _positions(path)[-N_CONES:].tolist()]
    many = centres[: 1 if is_large else N_CONES]
    ours, theirs = Query(url, CONE, *many), Query(url, RADIAL, *many)
    repeats = "" if is_large else f", {N_CONES} times"
    yield Race("SQL", name + repeats, "`q3c_radial_query`", ours, theirs, agree=_same_rows)
    centre, beside = centres[0], "astropy on a FITS file"
    plain = (positions.cone, path, *centre.values())
    theirs = Call(*plain)
    yield Race("command", name, beside, command("sql", CONE % centre, "--url", url), script(*plain))
    yield Race("Python", name, beside, Call(calls.query, url, CONE, centre), theirs, agree=operator.eq)
    page = Page(inputs.site(True), f"/scs?RA={centre['ra']}&DEC={centre['dec']}&SR={radius / 3600}")
    yield Race("page", name, beside, page, theirs)


def _targets(catalogue, n_targets):
    """Four in five lie within an arcsecond of a source."""
    rng = np.random.default_rng(SEED)
    chosen = catalogue[rng.choice(len(catalogue), n_targets, replace=False)]
    offset_arcsec = np.where(rng.random(n_targets) < 0.8, rng.random(n_targets), 100)
    dec = np.minimum(90, chosen["dec"] + offset_arcsec / 3600)
    return Table({"id": np.arange(n_targets), "ra": chosen["ra"], "dec": dec})


def crossmatch(inputs, is_large):
    url, path = inputs.catalogue(True), inputs.catalogue_file
    targets = _targets(_positions(path), 50_000 if is_large else 100)
    targets.write(targets_path := inputs.new_path(".fits"))
    name, columns = (
        f"{len(targets):,} in {inputs.catalogue_name(True)}",
        [each.tolist() for each in targets.itercols()],
    )
    with connect(url) as conn:
        conn.execute("DROP TABLE IF EXISTS targets; CREATE TABLE targets (id bigint, ra float8, dec float8)")
        conn.execute(
            "INSERT INTO targets SELECT * FROM unnest(%s::bigint[], %s::float8[], %s::float8[])", columns
        )
        conn.execute("ANALYZE targets")

    # The server makes every column but sends none, so that the client's speed does not blur the comparison.
    queries = (f"SELECT * FROM wvsdb.crossmatch('targets', {MATCH_ARCSEC})", BY_HAND)
    ours, theirs = (Query(url, f"SELECT count(found.*) FROM ({each}) AS found") for each in queries)
    yield Race("SQL", name, "`q3c_join`", ours, theirs, goal=1 / 1.2, agree=operator.eq)

    ours = command("crossmatch", targets_path, "--format", "csv", "--url", url)
    beside, plain = "astropy on a FITS file", (positions.crossmatch, path, targets_path, MATCH_ARCSEC)
    yield Race("command", name, beside, ours, script(*plain, inputs.new_path(".csv")))
    if shutil.which("stilts"):
        files = (f"in1={targets_path}", f"in2={path}", f"out={inputs.new_path('.csv')}")
        settings = ("values1=ra dec", "values2=ra dec", "matcher=sky", f"params={MATCH_ARCSEC}", "find=best1")
        yield Race(
            "command",
            name,
            "STILTS on a FITS file",
            ours,
            Program("stilts", "tmatch2", *files, *settings),
        )
    sql = "SELECT * FROM wvsdb.crossmatch(%b::float8[], %b::float8[])"
    yield Race(
        "Python", name, beside, Call(calls.query, url, sql, columns[1:]), Call(*plain), agree=operator.eq
    )
