import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import EarthLocation, SkyCoord
from astropy.time import Time
from astropy.utils import iers

from wvsdb.science.lightcurve.barycentre import barycentric_mjd
from wvsdb.science.lightcurve.quality import TimeScale

TOLERANCE_DAYS = 0.15 / 86400  # the rounded position, and interpolation between days


@pytest.mark.parametrize(("ra", "dec"), [(0.004, 0.0), (123.456, -38.987), (270.0, 66.56), (10.0, -90.0)])
def test_every_time_scale_agrees_with_astropy(ra, dec):
    mjd = np.random.default_rng(1).uniform(53000, 60523, 40)
    with iers.conf.set_temp("auto_download", False), iers.conf.set_temp("auto_max_age", None):
        observed = Time(mjd, format="mjd", location=EarthLocation.from_geocentric(0, 0, 0, u.m))
        star = SkyCoord(ra, dec, unit="deg")
        expected = (observed.tdb + observed.light_travel_time(star)).mjd
        heliocentric = mjd + observed.light_travel_time(star, "heliocentric").jd
    for scale, given in zip(TimeScale, (mjd, heliocentric, expected), strict=True):
        found = barycentric_mjd(given, np.full(len(mjd), scale), ra, dec)
        np.testing.assert_allclose(found, expected, rtol=0, atol=TOLERANCE_DAYS)
