import numpy as np
import pytest

from wvsdb.errors import InputError
from wvsdb.science.lightcurve.curve import MAX_EXPOSURES, WISE, WISE_BANDS, LightCurve, Series
from wvsdb.science.lightcurve.exposures import build_exposures, mark_upper_limits
from wvsdb.science.lightcurve.prepare import prepare

N = 30
MJD = 57000 + np.arange(N) * 0.066
MAG = np.linspace(12, 12.3, N)
ERR = np.full(N, 0.03)


def star(mag=(MAG, MAG), err=(ERR, ERR), ra=10.0, mjd=MJD, **columns):
    rows = build_exposures(mjd, mag, err, **columns)
    mark_upper_limits(rows)
    return LightCurve("star", (Series(WISE, WISE_BANDS, rows),), ra, None if ra is None else 20.0)


def first_is(value, others):
    return np.r_[value, np.full(N - 1, others)]


@pytest.mark.parametrize(
    ("columns", "kept"),
    [
        ({}, (N, N)),
        ({"qual_frame": first_is(0, 10)}, (N - 1, N - 1)),
        ({"qual_frame": first_is(np.nan, 5)}, (N, N)),
        ({"qi_fact": first_is(0, 0.5)}, (N - 1, N - 1)),
        ({"saa_sep_deg": first_is(-3, 20)}, (N - 1, N - 1)),
        ({"sso_flg": first_is(1, 0)}, (N - 1, N - 1)),
        ({"moon_masked": (None, first_is(1, 0))}, (N, N - 1)),
        ({"cc_flag": (first_is(ord("D"), ord("h")), None)}, (N - 1, N)),
        ({"ph_qual": (None, first_is(ord("U"), ord("C")))}, (N, N - 1)),
        ({"err": (ERR, first_is(np.nan, 0.1))}, (N, N - 1)),
        ({"nb": np.full(N, 2), "rchi2": (np.full(N, 50.0),)}, (N, N)),
    ],
)
def test_cuts_apply_band_by_band(columns, kept):
    prepared = prepare(star(**columns))
    assert (len(prepared.first.time), len(prepared.second.time)) == kept


def test_faults_that_do_not_cut_flag_the_star():
    faulty = star(nb=np.full(N, 2), rchi2=(np.full(N, 50.0),), cc_flag=(np.full(N, ord("h")),))
    assert {"blended", "poor_fit", "contaminated"} <= set(prepare(faulty).flags)


def test_a_bare_curve_is_analysed_and_flagged():
    prepared = prepare(star(mag=(MAG,), err=(), ra=None))
    assert {"no_position", "no_errors", "one_band"} <= set(prepared.flags)
    assert prepared.first.time.tolist() == MJD.tolist()
    assert (prepared.first.err > 0).all()


def test_a_curve_whose_bad_frames_could_not_be_cut_is_flagged():
    assert "no_frame_scores" in prepare(star()).flags
    for column in ("qual_frame", "qi_fact"):
        assert "no_frame_scores" not in prepare(star(**{column: np.full(N, 1.0)})).flags


def test_a_band_of_upper_limits_is_not_a_second_band():
    assert prepare(star(err=(ERR, None))).second is None


def test_of_two_detections_in_a_frame_the_nearer_is_the_star():
    neighbour_then_star = np.r_[np.full(N, 20 + 2.5 / 3600), np.full(N, 20.0)]
    both = star(
        mjd=np.r_[MJD, MJD],
        mag=(np.r_[MAG - 1, MAG],),
        err=(np.r_[ERR, ERR],),
        ra_deg=np.full(2 * N, 10.0),
        dec_deg=neighbour_then_star,
    )
    np.testing.assert_allclose(prepare(both).first.mag, MAG, atol=1e-6)


def test_wise_is_preferred_and_otherwise_the_two_fullest_bands():
    def series(band, n):
        return Series(
            "SDSS", band, build_exposures(52000 + np.arange(n), [np.full(n, 17.0)], [np.full(n, 0.1)])
        )

    optical = (series("u", 40), series("g", 60), series("r", 50))
    alone = prepare(LightCurve("star", optical))
    assert (alone.survey, alone.first.name, alone.second.name) == ("SDSS", "g", "r")
    assert prepare(LightCurve("star", optical + star().series)).survey == WISE


def test_day_counts_are_left_as_they_are():
    rows = build_exposures(290 + np.arange(N), [MAG], [ERR])
    prepared = prepare(LightCurve("star", (Series("EROS", "B", rows),), 80.0, -69.0))
    assert "relative_time" in prepared.flags
    assert prepared.first.time[0] == 290


def test_too_many_exposures_are_refused():
    n = MAX_EXPOSURES + 1
    with pytest.raises(InputError, match="limit for one star"):
        prepare(star(mjd=np.linspace(56700, 60000, n), mag=(np.full(n, 12.0),), err=()))
