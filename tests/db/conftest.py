from types import SimpleNamespace

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import angular_separation

from wvsdb.store.connection import connect

CUBE_CORNER_DEC = np.degrees(np.arctan(0.5**0.5))
# Both poles, RA 0, and an edge and a corner of q3c's cube.
AWKWARD_PLACES = [
    (0, 90),
    (200, -90),
    (0, 0),
    (359.9999999, -30),
    (45, 10),
    (90, 45),
    (135, -CUBE_CORNER_DEC),
]


def scatter(rng, ra, dec, distance_arcsec):
    """Positions at the given distances from one, in random directions."""
    ra, dec, distance = np.radians(ra), np.radians(dec), np.radians(distance_arcsec / 3600)[:, None]
    centre = np.array([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)])
    sideways = np.cross(centre, rng.normal(size=(len(distance), 3)))
    sideways /= np.linalg.norm(sideways, axis=1, keepdims=True)
    x, y, z = (centre * np.cos(distance) + sideways * np.sin(distance)).T
    return np.degrees(np.arctan2(y, x)) % 360, np.degrees(np.arctan2(z, np.hypot(x, y)))


@pytest.fixture(scope="package")
def sky(clone_database):
    """A catalogue of made-up sources all over the sky, and in swarms around the awkward places.

    Source i + 1 is row i of `ra`, `dec` and `w1_mag`. Tests must leave it as they find it.
    """
    rng = np.random.default_rng(4)
    parts = [(rng.uniform(0, 360, 3000), np.degrees(np.arcsin(rng.uniform(-1, 1, 3000))))]
    parts += [scatter(rng, *place, 10 ** rng.uniform(-1, 4.5, 300)) for place in AWKWARD_PLACES]
    ra, dec = np.concatenate(parts, axis=1)
    w1_mag = np.where(rng.random(len(ra)) < 0.1, np.nan, rng.uniform(8, 15, len(ra)))

    def separations_arcsec(centre_ra, centre_dec):
        angles = (angle * u.deg for angle in (centre_ra, centre_dec, ra, dec))
        return angular_separation(*angles).to_value(u.arcsec)

    with clone_database() as url, connect(url) as conn:
        conn.execute(
            """INSERT INTO wvsdb.sources (name, ra, "dec")
            SELECT 'star ' || n, ra, "dec"
            FROM unnest(%s::float8[], %s::float8[]) WITH ORDINALITY AS s (ra, "dec", n)""",
            [ra.tolist(), dec.tolist()],
        )
        conn.execute("INSERT INTO wvsdb.sources (name) VALUES ('nowhere')")
        conn.execute(
            """INSERT INTO wvsdb.current_results (source_id, w1_mag, class, period_days, probability)
            SELECT n, nullif(mag, 'NaN'), ('{EA,EW,RR}'::text[])[n %% 3 + 1], n / 1000.0, n %% 100 / 100.0
            FROM unnest(%s::float8[]) WITH ORDINALITY AS r (mag, n)""",
            [w1_mag.tolist()],
        )
        conn.execute("ANALYZE")
        near = [scatter(rng, *place, 10 ** rng.uniform(-1, 4, 20)) for place in AWKWARD_PLACES]
        yield SimpleNamespace(
            url=url,
            conn=conn,
            ra=ra,
            dec=dec,
            w1_mag=w1_mag,
            places=AWKWARD_PLACES,
            targets=np.concatenate([np.transpose(AWKWARD_PLACES), *near], axis=1),
            separations_arcsec=separations_arcsec,
        )


@pytest.fixture
def index_use(sky):
    """Run a query; give the table scans of `sources`, the q3c index's scans, and the entries read from it."""

    def measure(query, parameters=None):
        counters = """SELECT pg_stat_get_xact_numscans('wvsdb.sources'::regclass),
            pg_stat_get_xact_numscans(index), pg_stat_get_xact_tuples_returned(index)
            FROM CAST('wvsdb.sources_q3c_idx' AS regclass) AS index"""
        with sky.conn.transaction():
            before = sky.conn.execute(counters).fetchone()
            sky.conn.execute(query, parameters)
            return np.subtract(sky.conn.execute(counters).fetchone(), before)

    return measure
