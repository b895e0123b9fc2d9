import numpy as np
import pytest
from astropy import units
from astropy.coordinates import SkyCoord
from hypothesis import given
from hypothesis import strategies as st

from wvsdb.science.sky import iau_name, matches_within, pairs_within, separation_arcsec

PLACES = [(0.0, 0.0), (359.9999, 45.0), (12.0, 89.9999), (200.0, -90.0), (123.4, -33.3)]


def scattered(rng, place, size_arcsec, n):
    away = rng.uniform(0, size_arcsec, n) * units.arcsec
    return SkyCoord(*place, unit="deg").directional_offset_by(rng.uniform(0, 360, n) * units.deg, away)


@given(st.sampled_from(PLACES), st.sampled_from([0.01, 3.0, 100.0, 2e5]), st.integers(0, 99))
def test_separations_and_pairs_match_astropy(place, radius_arcsec, seed):
    stars = scattered(np.random.default_rng(seed), place, 3 * radius_arcsec, 60)
    ra, dec = stars.ra.deg, stars.dec.deg
    exact = stars[:, None].separation(stars).arcsec
    assert separation_arcsec(ra[:, None], dec[:, None], ra, dec) == pytest.approx(exact, abs=1e-6)
    near = exact <= radius_arcsec
    assert sorted(zip(*pairs_within(ra, dec, radius_arcsec), strict=True)) == list(
        zip(*np.nonzero(np.triu(near, 1)), strict=True)
    )
    assert sorted(zip(*matches_within(ra[:20], dec[:20], ra, dec, radius_arcsec), strict=True)) == list(
        zip(*np.nonzero(near[:20]), strict=True)
    )


def test_missing_positions_have_no_pairs():
    assert [side.tolist() for side in pairs_within([1, np.nan, 1], [2, np.nan, 2], 1)] == [[0], [2]]
    assert len(matches_within([], [], [1.0], [1.0], 5)[0]) == 0


@pytest.mark.parametrize(
    ("ra", "dec", "name"),
    [
        (359.9999999, -0.0000001, "J235959.99-000000.0"),
        (10.1, 10.1, "J004024.00+100600.0"),
        (360.0, 90.0, "J000000.00+900000.0"),
        (15.00004, -29.99999, "J010000.00-295959.9"),
    ],
)
def test_names_are_truncated_not_rounded(ra, dec, name):
    assert iau_name(ra, dec) == name
