import pytest
from astropy.coordinates import SkyCoord

from wvsdb.archives.names import spelled_position


@pytest.mark.parametrize(
    ("name", "position"),
    [
        ("J120544.68+342252.4", "12:05:44.68 +34:22:52.4"),
        ("WISEA J000000.15-003012.1", "00:00:00.15 -00:30:12.1"),
        ("CSS_J002343.1+292404", "00:23:43.1 +29:24:04"),
        ("2MASS J08152329-3859234", "08:15:23.29 -38:59:23.4"),
        ("2MASS 08152329\N{MINUS SIGN}3859234", "08:15:23.29 -38:59:23.4"),
        ("187.5 -45.5", "12:30:00 -45:30:00"),
        ("187.5,-45.5", "12:30:00 -45:30:00"),
        ("187.5, 45.5", "12:30:00 +45:30:00"),
        ("12:30:00.0 -00:30:00", "12:30:00 -00:30:00"),
        ("12 30 00.0 -45 30 00", "12:30:00 -45:30:00"),
        ("12h30m00s +45d30m00s", "12:30:00 +45:30:00"),
    ],
)
def test_a_name_that_spells_its_position(name, position):
    expected = SkyCoord(position, unit="hourangle,deg")
    assert spelled_position(name) == pytest.approx((expected.ra.deg, expected.dec.deg), abs=1e-9)


@pytest.mark.parametrize(
    "name", ["SW And", "J1205+3422", "ASAS J120544+3422.9", "HD 12345", "57", "400 10", "J250000.0+100000"]
)
def test_other_names_spell_none(name):
    assert spelled_position(name) is None
