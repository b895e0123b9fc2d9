import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wvsdb.errors import InputError
from wvsdb.science.lightcurve import quality
from wvsdb.science.lightcurve.curve import LightCurve, Series
from wvsdb.science.lightcurve.exposures import build_exposures
from wvsdb.science.lightcurve.loads import merge_curves
from wvsdb.science.lightcurve.merge import merge_exposures, same_exposures
from wvsdb.science.lightcurve.quality import Origin, TimeScale

SECOND = 1 / 86400


def rows(mjd, mag, **columns):
    return build_exposures(mjd, [mag], [np.full(len(mjd), 0.02)], **columns)


def test_frames_eleven_seconds_apart_both_count():
    assert len(merge_exposures(rows([57000.0, 57000 + 11 * SECOND], [12.0, 12.0]))) == 2


def test_multi_epoch_row_replaces_the_single_exposure_and_takes_its_frame_score():
    single = rows([55300.0], [12.0], frame=7, origin=Origin.SINGLE_EXPOSURE, qual_frame=[0])
    multi_epoch = rows([55300 + 2 * SECOND], [12.1], frame=7, origin=Origin.ALLWISE_MEP)
    (kept,) = merge_exposures(np.concatenate([single, multi_epoch]))
    assert kept["mag1"] == np.float32(12.1)
    assert quality.QUAL_FRAME.codes(kept["quality"]) == 1


def test_a_row_without_a_frame_is_the_frame_at_its_time():
    framed = rows([57000.0], [12.0], frame=7)
    bare = rows([57000 - 0.5 * SECOND, 57000 + 11 * SECOND], [11.9, 11.8])
    assert merge_exposures(np.concatenate([bare, framed]))["frame"].tolist() == [7, 0]


def test_wise_times_rounded_to_four_decimals_are_the_same_exposures():
    mjd = 57000.01234 + (np.arange(50)[:, None] * 0.06561 + [0, 11 * SECOND]).ravel()
    mag = np.full(100, 12.0)
    assert len(merge_exposures(np.concatenate([rows(mjd, mag), rows(mjd.round(4), mag)]))) == 100


def test_another_surveys_exposure_is_the_same_as_jd_and_as_mjd():
    mjd = 53555.757065 + np.arange(20) * 0.007013
    mag = np.full(20, 14.7)
    both = np.concatenate([rows(mjd, mag), rows((mjd + 2400000.5).round(5) - 2400000.5, mag)])
    assert len(merge_exposures(both, "Catalina")) == 20


def test_high_speed_photometry_keeps_every_time():
    fast = rows(58000 + np.arange(100) * 0.2 * SECOND, np.full(100, 14.7))
    assert len(merge_exposures(np.concatenate([fast, fast]), "ULTRACAM")) == 100


def test_one_exposure_in_mjd_hjd_and_bjd_counts_once_in_any_order():
    mjd, mag = 57000 + np.arange(30) * 0.0656, 12 + np.arange(30) % 7 / 100
    loads = [
        rows(mjd[:20], mag[:20]),
        rows(mjd[5:25] + 480 * SECOND, mag[5:25], time_scale=TimeScale.HELIOCENTRIC_UTC),
        rows(mjd[10:] + 549 * SECOND, mag[10:], time_scale=TimeScale.BARYCENTRIC_TDB),
    ]
    for survey, order in itertools.product(("WISE", "other"), itertools.permutations(loads)):
        stored = loads[0][:0]
        for load in order:
            stored = merge_exposures(np.concatenate([stored, load]), survey)
        assert quality.TIME_SCALE.codes(stored["quality"]).tolist() == [0] * 20 + [1] * 5 + [2] * 5
        assert stored["mjd"][:20].tolist() == mjd[:20].tolist()


def test_another_survey_keeps_two_magnitudes_at_one_time():
    assert len(merge_exposures(rows([54000.0] * 3, [15.0, 15.1, 15.0]), "Catalina")) == 2


def merged(*loads, on_conflict="refuse"):
    curves = [LightCurve("star", (Series("ZTF", "r", each),)) for each in loads]
    return merge_curves(curves, on_conflict).series[0].exposures


MJD = 58000.12345 + np.arange(40) * 1.0137
MAG = np.random.default_rng(0).normal(15, 0.1, 40)


def test_a_copy_with_fewer_decimals_adds_only_its_new_times():
    found = merged(rows(MJD[:30], MAG[:30]), rows(MJD + 0.3 * SECOND, MAG.round(2)))
    np.testing.assert_allclose(found["mag1"], np.r_[MAG[:30], MAG[30:].round(2)], atol=1e-5)


@pytest.mark.parametrize("decimals", [3, 4, 5])
def test_a_copy_with_coarser_times_is_the_same_exposures_in_either_order(decimals):
    fine, coarse = rows(MJD[:30] + 1.234e-5, MAG[:30]), rows((MJD + 1.234e-5).round(decimals), MAG)
    assert len(merged(fine, coarse)) == len(merged(coarse, fine)) == 40


@pytest.mark.parametrize(("survey", "decimals"), [("WISE", 4), ("ZTF", 3), ("ZTF", 2)])
def test_a_replacement_leaves_one_row_at_each_time(survey, decimals):
    loads = rows(MJD.round(2) if decimals == 2 else MJD, MAG), rows(MJD.round(decimals)[10:], MAG[10:] + 1)
    [series] = merge_curves(
        [LightCurve("star", (Series(survey, "r", each),)) for each in loads], "replace"
    ).series
    np.testing.assert_allclose(series.exposures["mag1"], MAG + (np.arange(40) >= 10), atol=1e-5)


@pytest.mark.parametrize("shift_mag", [0.5, -0.5, 0.3 * (np.arange(40) == 7)])
def test_other_magnitudes_at_the_same_times_are_refused_or_replace_the_old(shift_mag):
    loads = rows(MJD[:30], MAG[:30]), rows(MJD[5:], (MAG + shift_mag)[5:])
    with pytest.raises(InputError, match=r"star already has other magnitudes at (25|1) of these times"):
        merged(*loads)
    expected = np.r_[MAG[:5], (MAG + shift_mag)[5:]]
    np.testing.assert_allclose(merged(*loads, on_conflict="replace")["mag1"], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("later", "expected"),
    [(slice(30), {"KELT": 30}), (slice(5), {"ASAS": 30}), (slice(27, 40), {"ASAS": 30, "KELT": 13})],
)
def test_only_a_load_of_most_of_a_series_renames_it(later, expected):
    loads = {"ASAS": rows(MJD[:30], MAG[:30]), "KELT": rows(MJD[later], MAG[later])}
    star = merge_curves([LightCurve("star", (Series(name, "V", each),)) for name, each in loads.items()])
    assert {each.survey: len(each.exposures) for each in star.series} == expected


@pytest.mark.parametrize(("survey", "decimals"), [("WISE", 1), ("WISE", 0), ("WISE", -1), ("ZTF", -1)])
def test_times_that_a_spreadsheet_has_rounded_are_refused(survey, decimals):
    def star(jd):
        return [LightCurve("star", (Series(survey, "r", rows(jd - 2400000.5, MAG)),))]

    jd = 2457000.123 + 182.6 * (np.arange(40) // 20) + 0.0655 * np.arange(40)
    assert merge_curves(star(jd.round(3))).n_exposures == 40
    with pytest.raises(InputError, match="as if a spreadsheet had rounded them"):
        merge_curves(star(jd.round(decimals)))


def test_two_observers_who_share_some_times_or_round_them_keep_every_row():
    mjd = 58000.12345 + np.arange(40) * 1.0137
    assert len(merged(rows(mjd, [15.0] * 40), rows(mjd + 0.1 * (np.arange(40) > 3), [15.1] * 40))) == 80
    assert len(merged(rows(mjd.round(1), [15.0] * 40), rows(mjd.round(1), [15.1] * 40))) == 80


@st.composite
def files(draw):
    frames = np.array(draw(st.lists(st.integers(1, 6), min_size=1, max_size=6)))
    values = st.lists(st.sampled_from([0, 5, 10]), min_size=len(frames), max_size=len(frames))
    return rows(
        55300 + frames * 11 * SECOND + draw(st.sampled_from([0, 0.3])) * SECOND,
        12 + np.array(draw(values)) / 100,
        frame=frames * draw(st.booleans()),
        origin=draw(st.sampled_from(Origin)),
        qual_frame=draw(st.none() | values),
    )


@given(st.lists(files(), min_size=2, max_size=3))
def test_order_and_repetition_of_loads_change_nothing(loads):
    at_once = merge_exposures(np.concatenate(loads))
    for order in itertools.permutations(loads):
        stored = loads[0][:0]
        for load in (*order, order[0]):
            stored = merge_exposures(np.concatenate([stored, load]))
        assert same_exposures(stored, at_once)
