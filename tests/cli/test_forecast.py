import json

import astropy.units as u
import numpy as np
import pytest
from astropy.time import Time
from astropy.utils.masked import Masked
from typer.testing import CliRunner

import wvsdb
from benchmarks.dense_curves import periodic
from wvsdb.cli.app import make_app
from wvsdb.errors import InputError
from wvsdb.formats.flux import read_flux
from wvsdb.science.forecast.grid import binned
from wvsdb.science.forecast.windowed import as_published, checked_samples

KEPLER_17 = "kepler/kepler17_downsample2.dat"


def run(*arguments):
    done = CliRunner().invoke(make_app(), ["forecast", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.stderr
    return done


def save(path, header, *columns):
    np.savetxt(path, np.column_stack(columns), delimiter=",", header=header, comments="")
    return path


@pytest.mark.parametrize(
    ("file", "period_days"), [(KEPLER_17, 12.0), ("kepler/kplr009726699-2009350155506_llc.fits", 0.59)]
)
def test_real_rotators_by_default(public_data, file, period_days):
    report = json.loads(run(public_data / file, "--format", "json").stdout)
    assert report["period_days"] == pytest.approx(period_days, rel=0.05)
    assert report["horizon_days"] > 0.95 * period_days
    assert len(report["backtest"]["baseline_errors"]) == 3
    assert report["backtest"]["beats_baselines"]
    assert 0.85 <= report["backtest"]["coverage"] <= 0.95


def test_the_published_picture(public_data):
    series = read_flux(public_data / KEPLER_17)
    grid = binned(checked_samples(series.time, series.flux, origin=600), 0.2, 0.2, 400)
    importance, lag_days = as_published(grid, 100)[1], 0.2 * np.arange(1, 101)
    assert np.argsort(-importance["binned"])[:2].tolist() == [0, 1]
    assert min(each[:2].sum() for each in importance.values()) > 0.7
    assert 11 < lag_days[lag_days > 3][importance["smoothed"][lag_days > 3].argmax()] < 13


def test_the_published_method_has_its_own_settings_and_figure(tmp_path):
    time, flux, _ = periodic("sine", 4, 250)
    path = save(tmp_path / "star.csv", "time,flux", time * 9, flux)
    report = json.loads(
        run(path, "--method", "published", "--format", "json", "--plot", tmp_path / "a.png").stdout
    )
    assert (report["bin_days"], report["window_days"], len(report["predictions"])) == (0.2, 20, 1)
    assert sum(report["published_importance"]["binned"]) == pytest.approx(1)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_a_wise_file_gives_magnitudes_and_eclipses(public_data, tmp_path):
    path = public_data / "wise/stars/V392_Car.csv"
    done = run(path, "--at", "2027-03-01T04:00", "--after", "2027-03-01", "--plot", tmp_path / "figure.svg")
    assert "W2    2027-03-01T04:00:00Z" in done.stdout
    assert done.stdout.count("primary eclipse    2027-03-") == 5
    assert "the period is 3.17" in done.stderr
    assert "beats every baseline" in done.stderr
    assert "<svg" in (tmp_path / "figure.svg").read_text()
    moments = "2027-03-01 05:00+01:00", 61_465 + 1 / 6, 2_461_465.5 + 1 / 6, np.datetime64("2027-03-01T04")
    for at in (*moments[1:3], [moments[0]], moments[3], Time(["2027-03-01T04:00"])):
        predictions = wvsdb.forecast(path, at=at, origin=57_500, n_events=0).predictions
        assert predictions["utc"][0] == "2027-03-01T04:00:00Z"
    assert predictions["mag"].unit == u.mag


def test_files_and_arrays_give_one_answer(tmp_path):
    time, flux, period = periodic("sawtooth", 3, 500)
    from_file = wvsdb.forecast(save(tmp_path / "star.csv", "time,flux", time, flux))
    masked = Masked(np.append(flux, 1000) * u.electron, mask=np.arange(len(flux) + 1) == len(flux))
    from_arrays = wvsdb.forecast((np.append(time, 1.001) * u.day).to("hour"), masked)
    np.testing.assert_allclose(from_arrays.predictions["flux"], from_file.predictions["flux"], rtol=1e-6)
    assert from_file.period_days == pytest.approx(period, rel=0.05)
    assert from_file.to_dict() == json.loads(run(tmp_path / "star.csv", "--format", "json").stdout)
    from_file.plot(tmp_path / "figure.pdf")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")


def test_the_sampling_chooses_the_method(tmp_path):
    time, flux, period = periodic("sine", 4, 500)
    dense = wvsdb.forecast(save(tmp_path / "dense.csv", "mjd,mag", 58_000 + time, 12 + (flux - 1000) / 100))
    assert (dense.details.method, dense.period_days) == ("window", pytest.approx(period, rel=0.05))
    rng = np.random.default_rng(0)
    nights = np.sort(rng.uniform(55_000, 57_000, 150))
    flux = 100 + 9 * np.sin(2 * np.pi * nights / 3.3) + rng.standard_normal(150)
    sparse = wvsdb.forecast(save(tmp_path / "sparse.csv", "mjd,flux", nights, flux), after=57_000)
    assert (sparse.details.method, sparse.period_days) == ("fold", pytest.approx(3.3, rel=1e-3))
    maxima = sparse.events["mjd"][sparse.events["event"] == "maximum"]
    np.testing.assert_allclose(maxima / 3.3 % 1, 0.25, atol=0.03)


def test_a_file_of_several_stars_needs_a_name(public_data):
    path = public_data / "wise/irsa/neowise_upload_3_quasars.tbl"
    with pytest.raises(InputError, match=r"holds 3 stars\. Name one"):
        wvsdb.forecast(path)
    name = wvsdb.read(path)[1].name
    assert wvsdb.forecast(path, name=name).details.name == name
    with pytest.raises(InputError, match="'soon' is not a time"):
        wvsdb.forecast(path, name=name, at="soon")


def test_a_fold_of_fluxes_takes_times_on_the_files_own_axis(public_data):
    path = public_data / "kepler/kplr009726699-2009350155506_llc.fits"
    result = wvsdb.forecast(path, method="fold", origin=300, at=[301.5])
    assert result.predictions["bjd"][0] == pytest.approx(2_454_833 + 301.5, abs=1e-5)
