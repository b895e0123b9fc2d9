import gzip

import numpy as np
import pytest
from astropy.io import fits

from wvsdb.errors import InputError
from wvsdb.formats.flux import read_flux


def mission_file(path, telescope, zero_jd, quality_name, quality):
    n = len(quality)
    columns = [
        fits.Column("TIME", "D", f"BJD - {zero_jd}, days", array=1400 + np.arange(n)),
        fits.Column("SAP_FLUX", "E", "e-/s", array=np.full(n, 1.0)),
        fits.Column("PDCSAP_FLUX", "E", "e-/s", array=np.append(np.arange(n - 1), np.nan)),
        fits.Column("PDCSAP_FLUX_ERR", "E", "e-/s", array=np.ones(n)),
        fits.Column(quality_name, "J", array=quality),
    ]
    primary = fits.PrimaryHDU(
        header=fits.Header({"TELESCOP": telescope, "OBJECT": "X 1", "RA_OBJ": 9.5, "DEC_OBJ": -8})
    )
    table = fits.BinTableHDU.from_columns(columns, fits.Header({"BJDREFI": zero_jd, "BJDREFF": 0.0}))
    fits.HDUList([primary, table]).writeto(path)
    return path


@pytest.mark.parametrize(
    ("telescope", "zero_jd", "quality_name", "kept"),
    [("Kepler", 2_454_833, "SAP_QUALITY", [0, 2, 4]), ("TESS", 2_457_000, "QUALITY", [0, 3])],
)
def test_each_mission_has_its_own_flags_and_time_offset(tmp_path, telescope, zero_jd, quality_name, kept):
    path = mission_file(tmp_path / "lc.fits", telescope, zero_jd, quality_name, [0, 32, 128, 256, 4096, 0])
    packed = tmp_path / "lc.fits.gz"
    packed.write_bytes(gzip.compress(path.read_bytes()))
    for series in map(read_flux, (path, packed)):
        assert series.flux.tolist() == kept
        np.testing.assert_allclose(series.time, 1400 + np.array(kept), atol=1e-9, rtol=0)
        assert series.clock.bjd(series.time)[0] == zero_jd + 1400
        assert (series.name, series.clock.position_deg) == ("X 1", (9.5, -8))
        assert len(series.notes) == 2


def test_a_real_kepler_file_gives_astropys_values(public_data):
    path = public_data / "kepler/kplr009726699-2009350155506_llc.fits"
    rows, series = fits.getdata(path), read_flux(path)
    finite = np.isfinite(rows["PDCSAP_FLUX"])
    np.testing.assert_array_equal(series.flux, rows["PDCSAP_FLUX"][finite])
    np.testing.assert_allclose(
        series.clock.bjd(series.time), rows["TIME"][finite] + 2_454_833, atol=1e-8, rtol=0
    )


@pytest.mark.parametrize(
    "text",
    [
        "  1.5  10.25  0.1\n  2.5  11.5  0.1\n  3.5  99  -4\n",
        "# from my notebook\n1.5,10.25\n2.5,11.5\n3.5,nan\n",
        "1.5 10.25 0\n2.5 11.5 0\n",
        "\ufeffTime;Flux;Flux_Err\r\n1,5;10,25;0,1\r\n2,5;11,5;0,1\r\n",
        "flux,quality,time\n10.25,0,1.5\n11.5,0,2.5\n99,1,3.5\n",
        "# time flux\n1.5 10.25\n2.5 11.5\n",
        "BTJD\tPDCSAP_FLUX\n1.5\t10.25\n2.5\t11.5\n",
        "BJD-2457000,rel_flux\n1.5,10.25\n2.5,11.5\n",
    ],
)
def test_plain_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "star.txt").write_text(text)
    series = read_flux(tmp_path / "star.txt")
    assert (series.time.tolist(), series.flux.tolist()) == ([1.5, 2.5], [10.25, 11.5])


def test_full_julian_dates_stay_dates_without_a_header(tmp_path):
    (tmp_path / "star.txt").write_text("2458000.5 1\n2458001.5 2\n")
    series = read_flux(tmp_path / "star.txt")
    assert (series.time + series.clock.zero_jd).tolist() == [2_458_000.5, 2_458_001.5]


def test_magnitudes_are_left_to_the_photometry_reader(tmp_path):
    (tmp_path / "star.csv").write_text("mjd,mag,flux\n58000,12,3\n")
    assert read_flux(tmp_path / "star.csv") is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2 3 4\n2 3 4 5\n", "no header row"),
        ("flux,err\n1,2\n", "no time column"),
        ("time,flux\n", "no rows"),
        ("time,flux\n1,2\n2,bright\n", "row 2, column 'flux'"),
        ("id,time,flux\na,1,2\nb,2,3\n", "one star in one band"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "star.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_flux(tmp_path / "star.csv")
