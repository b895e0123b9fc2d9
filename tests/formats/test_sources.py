import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

from wvsdb.errors import InputError
from wvsdb.formats import read, read_photometry, read_positions, read_sources
from wvsdb.formats.table.positions import parse_angle

SPLIT = "RAh,RAm,RAs,DE-,DEd,DEm,DEs"


@given(st.floats(0, 359.99), st.floats(-90, 90), st.sampled_from([":", " ", "fromunit"]))
def test_sexagesimal_as_astropy_writes_it(ra, dec, separator):
    place = SkyCoord(ra, dec, unit="deg")
    ra_text = place.ra.to_string("hour", sep=separator, precision=5)
    dec_text = place.dec.to_string(sep=separator, precision=4, alwayssign=True)
    assert parse_angle(ra_text, is_ra=True) == pytest.approx(ra, abs=1e-7)
    assert parse_angle(dec_text, is_ra=False) == pytest.approx(dec, abs=1e-7)


@pytest.mark.parametrize("spelling", ["12", "12.0", '"12"', " 12 ", "1.2000e+01", "012"])
def test_an_id_is_the_same_as_a_number_or_as_text(saved, spelling):
    sources = saved(f"ID,Name,RA,Dec,other\n{spelling},SW And,5.9,29.4,x\n", "sources.csv")
    (curve,) = read(saved("object_id,mjd,mag\n12,58000,9\n"), sources)
    assert (curve.name, curve.ra, curve.dec) == ("SW And", 5.9, 29.4)


def test_stars_missing_from_the_sources_are_kept_and_reported(saved):
    sources = read_sources(saved("id,ra,dec\n1,5,6\n2,,\n", "sources.csv"))
    file = read_photometry(saved("id,mjd,mag\n1,58000,9\n2,58000,9\n3,58000,9\n1,58001,9\n"), sources)
    assert [curve.ra for batch in file.batches() for curve in batch] == [5, None, None]
    assert file.notes == [f"{sources.path} does not list 1 of its stars (3)."]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("ra,dec\n187.5,-0.25\n", ["1"]),
        ("187.5 -0.25\n", ["1"]),
        ("187,5;-0,25\n", ["1"]),
        ("T1, 187.5, -0.25\n", ["T1"]),
        ('name ra dec\n"RR Lyr" 12:30:00 -00:15:00\n', ["RR Lyr"]),
        ("Target,Coordinates\nT1,12 30 00.0 -00 15 00\n", ["T1"]),
        ("id,_RAJ2000,_DEJ2000,RAJ2000,DEJ2000\n5,187.5,-0.25,12 30,-00 15\n", ["5"]),
        ("ra,dec\n-172.5,-0.25\n", ["1"]),
        (f"Name,{SPLIT}\nT1,12,30,00.0,-,00,15,00\n", ["T1"]),
        ("RAh RAm RAs DE- DEd DEm DEs\n12 30 0 - 0 15 0\n", ["1"]),
        (f"{SPLIT}\nh,min,s,,deg,arcmin,arcsec\n12.0,30.0,0.0,-,0.0,15.0,0.0\n", ["1"]),
        ("ra_h,ra_m,ra_s,dec_d,dec_m,dec_s\n12,30,0,-00,15,0\n", ["1"]),
        (f"_RAJ2000,_DEJ2000,{SPLIT}\n187.5,-0.25,12,27,26,+,00,01,35\n", ["1"]),
    ],
)
def test_lists_of_positions(saved, text, ids):
    targets = read_positions(saved(text))
    assert targets.ids == ids
    np.testing.assert_allclose([targets.ra, targets.dec], [[187.5], [-0.25]])


@pytest.mark.parametrize("kind", ["ascii.csv", "ascii.ecsv", "ascii.ipac", "fits", "votable", "parquet"])
def test_positions_in_parts_are_astropys(tmp_path, kind):
    rng = np.random.default_rng(0)
    places = SkyCoord(rng.uniform(0, 360, 50), rng.uniform(-3, 3, 50), unit="deg")
    sign, *dec_parts = places.dec.signed_dms
    names = SPLIT.replace("-", "_" if kind in ("ascii.ipac", "votable") else "-").split(",")
    table = Table([*places.ra.hms, np.where(sign < 0, "-", "+"), *dec_parts], names=names)
    table.write(tmp_path / "list", format=kind)
    targets = read_positions(tmp_path / "list")
    np.testing.assert_allclose([targets.ra, targets.dec], [places.ra.deg, places.dec.deg], atol=1e-9)


def test_a_machine_readable_table(saved):
    labels = ["1- 6 A6 --- Name", "8- 9 I2 h RAh", "11-12 I2 min RAm", "14-17 F4.1 s RAs", "19 A1 --- DE-"]
    labels += ["20-21 I2 deg DEd", "23-24 I2 arcmin DEm", "26-27 I2 arcsec DEs"]
    lines = ["Title: Stars", "=" * 80, "Byte-by-byte Description of file: table1.txt", "-" * 80]
    lines += [" Bytes Format Units Label Explanations", "-" * 80, *(f" {each} ? Text" for each in labels)]
    text = "\n".join([*lines, "-" * 80, "RR Lyr 12 30 00.0 -00 15 00", "Mira", "SW And 01 00 36.0 +29 30 36"])
    targets = read_positions(saved(text + "\n"))
    assert targets.ids == ["RR Lyr", "Mira", "SW And"]
    np.testing.assert_allclose([targets.ra, targets.dec], [[187.5, np.nan, 15.15], [-0.25, np.nan, 29.51]])
    with pytest.raises(InputError, match="ends early"):
        read_positions(saved(text.replace("Mira\n", "")[:-1]))


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_sources, "id,ra,dec\n1,5,6\n1,7,8\n", "row 2, column 'id'.*another position"),
        (read_sources, "ra,dec\n5,6\n", "no id column"),
        (read_sources, "id,ra\n1,5\n", "no declination column"),
        (read_sources, "id,ra,dec\n1,5,96\n", "row 1, column 'dec'"),
        (read_positions, "187.5 -0.25 12.1\n", "no header row"),
        (read_positions, "RA (B1950),Dec (B1950)\n1,2\n", "B1950"),
        (read_positions, f"{SPLIT}\n12,30,0,S,0,15,0\n", "row 1, column 'DE-'.*not a sign"),
        (read_positions, f"{SPLIT}\n12,30,0,-,0,75,0\n", "row 1, column 'DEm'.*out of range"),
        (read_positions, f"{SPLIT}\n12,30,,-,0,15,\n", "row 1, column 'RAs'.*missing"),
        (read_positions, f"{SPLIT}\n187,30,0,-,0,15,0\n", "row 1, column 'RAh'.*0 to 23"),
        (read_positions, "RAh,RAm,RAs,DEd,DEm,DEs\n12,30,0,0,15,0\n", "lost a minus sign"),
        (read_positions, "RAh,RAm,RAs,DE-,DEd,DEm\n12,30,0,-,0,15\n", "needs all of"),
    ],
)
def test_refusals(saved, reader, text, message):
    with pytest.raises(InputError, match=message):
        reader(saved(text))
