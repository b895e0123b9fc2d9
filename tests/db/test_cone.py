import re

import erfa
import numpy as np
import psycopg
import pytest
from astropy.coordinates import SkyCoord
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tests.support import rows

RADII_ARCSEC = [
    0.3,
    2.5,
    60,
    3599,
    3601,
    *(3600 * degrees for degrees in (5, 30, 35, 45, 89, 90, 135, 179, 180)),
]
# q3c's haversine is good to rounding nearby, and to a few milliarcseconds at the antipode.
TOLERANCE = {"atol": 1e-6, "rtol": 1e-8}
longitudes, latitudes = st.floats(-360, 360), st.floats(-90, 90)


def check_cone(sky, ra, dec, radius_arcsec):
    query = "SELECT source_id - 1, separation_arcsec FROM wvsdb.cone(%s, %s, %s)"
    found = sky.conn.execute(query, [float(ra), float(dec), float(radius_arcsec)]).fetchall()
    expected = sky.separations_arcsec(ra, dec)
    indices, separations = [row[0] for row in found], [row[1] for row in found]
    assert sorted(indices) == np.flatnonzero(expected <= radius_arcsec).tolist()
    assert separations == sorted(separations)
    assert_allclose(separations, expected[indices], **TOLERANCE)


@pytest.mark.parametrize("radius_arcsec", RADII_ARCSEC)
def test_agrees_with_astropy_in_awkward_places(sky, radius_arcsec):
    for place in sky.places:
        check_cone(sky, *place, radius_arcsec)


@given(longitudes, latitudes, st.floats(3, 5.9))
def test_agrees_with_astropy_anywhere(sky, ra, dec, log_radius):
    check_cone(sky, ra, dec, 10**log_radius)


def test_radius_zero_finds_the_star_itself_and_infinity_its_antipode(sky):
    itself = """SELECT count(*) FROM (SELECT * FROM wvsdb.sources WHERE ra IS NOT NULL OFFSET 0) AS s,
        wvsdb.cone(s.ra, s."dec", 0) AS c WHERE c.name = s.name"""
    assert rows(sky.conn, itself) == [(len(sky.ra),)]
    for ra, dec in zip(sky.ra[:10].tolist(), sky.dec[:10].tolist(), strict=True):
        query = "SELECT count(*), round(max(separation_arcsec)) FROM wvsdb.cone(%s, %s, 'Infinity')"
        assert sky.conn.execute(query, [ra - 180, -dec]).fetchone() == (len(sky.ra), 180 * 3600)


@pytest.mark.parametrize("radius_arcsec", [10, 3600, 10 * 3600, 35 * 3600, 180 * 3600])
def test_reads_little_more_than_the_cone_and_only_through_the_index(sky, index_use, radius_arcsec):
    table_scans, index_scans, entries = index_use("SELECT * FROM wvsdb.cone(250, 5, %s)", [radius_arcsec])
    assert (table_scans, index_scans > 0) == (0, True)
    assert entries <= 3 * (sky.separations_arcsec(250, 5) <= radius_arcsec).sum() + 5


def test_a_plan_made_for_an_empty_catalogue_still_uses_the_indexes(conn):
    conn.execute("ANALYZE; SELECT wvsdb.cone(1, 1, 1) FROM generate_series(1, 10)")
    conn.execute(
        """INSERT INTO wvsdb.sources (name, ra, "dec") SELECT n, n / 10.0, 0 FROM generate_series(1, 2000) AS n;
        INSERT INTO wvsdb.current_results (source_id) SELECT source_id FROM wvsdb.sources"""
    )
    read = """SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
        WHERE relnamespace = 'wvsdb'::regnamespace AND relname ~ '^(sources|current_results)'"""
    with conn.transaction():
        [(before,)] = rows(conn, read)
        assert rows(conn, "SELECT name FROM wvsdb.cone(100, 0, 1)") == [("1000",)]
        assert rows(conn, read)[0][0] - before < 10


def test_filtering_the_catalogue_uses_an_index(sky):
    query = "SELECT * FROM wvsdb.catalog WHERE class = 'RR' AND period_days BETWEEN 0.5 AND 0.6 AND probability > 0.9"
    plan = "\n".join(line for (line,) in rows(sky.conn, f"EXPLAIN {query}"))
    assert re.search(r"Index Cond: .*(class|period_days)", plan)
    assert not re.search("Seq Scan on (sources|current_results)", plan)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("cone(NULL, 0, 1)", r"\(NULL, 0\) is not on the sky"),
        ("cone(10, 'NaN', 1)", r"\(10, NaN\)"),
        ("cone(10, 120, 1)", r"\(10, 120\)"),
        ("cone('Infinity', 0, 1)", "Infinity"),
        ("cone(10, 0, -1)", "radius_arcsec is -1"),
        ("cone(10, 0, 'NaN')", "radius_arcsec is NaN"),
        ("cone(10, 0, NULL)", "radius_arcsec is NULL"),
        ("cone_galactic(10, 91, 1)", r"\(10, 91\)"),
        ("cone('24 00 00 +10 00 00', 1)", "not on the sky"),
        ("cone('12:61:00 +10:00:00', 1)", "not on the sky"),
        ("cone('12:00:00 -90:00:01', 1)", "not on the sky"),
        ("cone('12 100', 1)", r"\(12, 100\)"),
        ("cone('12 30 45 10', 1)", "neither a position nor"),
        ("cone('Vega', 1)", "'Vega' is neither a position nor the name"),
        ("cone(NULL, 1)", "NULL is neither"),
        ("cone('nowhere', 1)", "has no position"),
    ],
)
def test_names_what_is_wrong(sky, call, cause):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=cause):
        sky.conn.execute(f"SELECT * FROM wvsdb.{call}")


@given(longitudes, latitudes)
def test_galactic_positions_agree_with_erfa_and_astropy(sky, l_deg, b_deg):
    converted = sky.conn.execute("SELECT * FROM wvsdb.from_galactic(%s, %s)", [l_deg, b_deg]).fetchone()
    assert 0 <= converted[0] < 360
    ours = SkyCoord(*converted, unit="deg")
    assert ours.separation(SkyCoord(*erfa.g2icrs(*np.radians([l_deg, b_deg])), unit="rad")).arcsec < 1e-6
    # astropy defines the Galactic frame through FK5, whose axes differ from ICRS's by about this much.
    assert ours.separation(SkyCoord(l_deg, b_deg, unit="deg", frame="galactic")).arcsec < 0.03


def test_a_galactic_cone(sky):
    star = SkyCoord(sky.ra[7], sky.dec[7], unit="deg").galactic
    query = "SELECT name FROM wvsdb.cone_galactic(%s, %s, 0.1)"
    assert sky.conn.execute(query, [star.l.deg, star.b.deg]).fetchall() == [("star 8",)]


@pytest.mark.parametrize(
    "text",
    [
        "01:02:03.4 -00:30:06",
        "1 2 3.4 -0 30 6",
        " 01 02 03.40, - 00 30 06.0\n",
        "01h02m03.4s -00d30m06s",
        "01h 02m 03.4s \N{MINUS SIGN}00° 30\N{PRIME} 06\N{DOUBLE PRIME}",
        "01:02:03.4-00:30:06",
        "J010203.40-003006.0",
        "WISEA J010203.40-003006.0",
        "15.514166666667 -0.501666666667",
        "15.514166666667d,-0.501666666667d",
    ],
)
def test_reads_a_position_as_people_write_it(sky, text):
    position = sky.conn.execute("SELECT * FROM wvsdb.parse_position(%s)", [text]).fetchone()
    assert position == pytest.approx((15.514166666667, -0.501666666667), abs=1e-11)


@given(st.floats(0, 359.99), latitudes, st.sampled_from([":", " ", "fromunit"]))
def test_reads_what_astropy_writes(sky, ra, dec, separator):
    written = SkyCoord(ra, dec, unit="deg")
    text = written.to_string("hmsdms", sep=separator, precision=5)
    position = sky.conn.execute("SELECT * FROM wvsdb.parse_position(%s)", [text]).fetchone()
    assert written.separation(SkyCoord(*position, unit="deg")).arcsec < 1e-4


def test_finds_stars_by_name_alias_and_former_name(conn):
    conn.execute(
        """INSERT INTO wvsdb.sources (name, ra, "dec")
        VALUES ('V0743 Pup', 10, 20), ('other', 30, 40), ('J010203.40-003006.0', 15.5142, -0.5017), ('v743pup', 50, 0);
        INSERT INTO wvsdb.source_aliases
        SELECT *, wvsdb.name_key(alias)
        FROM (VALUES (1, '', 'V0743 Pup'), (1, 'a', '57'), (2, 'b', '57'), (2, '', '100%'), (4, '', 'v743pup'))
            AS a (id, dataset, alias);
        INSERT INTO wvsdb.source_redirects (source_id, name, merged_into) VALUES (9, 'former', 2)"""
    )

    def ids(call, star):
        return [row[0] for row in conn.execute(f"SELECT source_id FROM wvsdb.{call}", [star])]

    names = {
        "V743 PUP": [1, 4],
        "v743pup": [4, 1],
        " former ": [2],
        "57": [1, 2],
        "100%": [2],
        "%": [],
        None: [],
    }
    assert {name: ids("lookup(%s)", name) for name in names} == names
    centres = {"former": [2], "V0743 Pup": [1], "v743pup": [4], "J010203.40-003006.0": [3], "30 40": [2]}
    assert {centre: ids("cone(%s::text, 0)", centre) for centre in centres} == centres
    assert ids("cone(%s::text, 1)", "WISE J010203.40-003006.0") == [3]
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=r"2 sources .* V0743 Pup, other"):
        ids("cone(%s::text, 1)", "57")
