import csv
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from tests.science.periods.curves import (
    algol,
    contact_binary,
    damped_walk,
    ground_times,
    sawtooth,
    wise_times,
)
from wvsdb.errors import InputError
from wvsdb.science.lightcurve.curve import Band, PreparedCurve
from wvsdb.science.periods import find_period, gls_peak, solve_periods

EPOCH = 57123.456
ERR = 0.02


def observe(shape, period, seed=0, times=wise_times):
    """A generator, times, and noisy magnitudes of a shape whose phase 0 is at EPOCH."""
    rng = np.random.default_rng(seed)
    time = times(rng)
    return rng, time, 12 + shape((time - EPOCH) / period % 1) + rng.normal(0, ERR, len(time))


def assert_secure(found, period):
    assert found.verdict == "secure"
    assert found.period == pytest.approx(period, abs=5 * found.period_err)
    assert found.period_err < 1e-4 * period


def sinusoid(phase):
    return -0.15 * np.cos(2 * np.pi * phase)


@pytest.mark.parametrize(
    ("shape", "period", "kind"),
    [
        (contact_binary, 0.3417, "eclipsing"),
        (algol, 1.8312, "eclipsing"),
        (lambda phase: algol(phase, 0.5, 0.5), 2.6131, "eclipsing"),
        (lambda phase: algol(phase, 0.6, 0.5, 0.035, 0.37), 7.3319, "eclipsing"),
        (lambda phase: algol(phase, 0.6, 0.5, 0.06, 0.665), 3.2719, "eclipsing"),
        (sawtooth, 0.5713, "pulsating"),
        (sawtooth, 7.4219, "pulsating"),
    ],
    ids=["W UMa", "Algol", "twins", "narrow and eccentric", "a third apart", "RR Lyrae", "Cepheid"],
)
@pytest.mark.parametrize("seed", range(3))
def test_finds_the_orbit_or_the_pulsation(shape, period, kind, seed):
    _, time, mag = observe(shape, period, seed)
    found = find_period(time, mag, ERR)
    assert_secure(found, period)
    assert found.shape == kind
    assert np.std(mag - found.fit(time)) < 1.25 * ERR
    assert math.isnan(found.second_period)


@pytest.mark.parametrize(("shape", "period"), [(contact_binary, 0.3417), (algol, 1.8312), (sawtooth, 0.5713)])
def test_from_the_ground(shape, period):
    _, time, mag = observe(shape, period, times=ground_times)
    assert_secure(find_period(time, mag, ERR), period)


@pytest.mark.parametrize(("shape", "period"), [(algol, 1.8312), (sinusoid, 5.3171)])
def test_epoch_is_a_binarys_minimum_and_a_pulsators_maximum(shape, period):
    _, time, mag = observe(shape, period)
    found = find_period(time + 2400000.5, mag, ERR)
    cycles = (found.epoch - 2400000.5 - EPOCH) / period
    assert cycles == pytest.approx(round(cycles), abs=0.03)
    assert time[0] < found.epoch - 2400000.5 < time[-1]


def test_each_band_has_its_own_level_and_amplitude():
    rng, time, mag = observe(algol, 1.8312)
    mag2 = 11.5 + 0.8 * algol((time - EPOCH) / 1.8312 % 1) + rng.normal(0, ERR, len(time))
    found = find_period(time, mag, ERR, time2=time[::2], mag2=mag2[::2], err2=ERR)
    assert found.fit.at_phase([0, 0.25, 0.5]) == pytest.approx([12.5, 12, 12.3], abs=0.03)
    assert found.fit2.at_phase([0, 0.25, 0.5]) == pytest.approx([11.9, 11.5, 11.74], abs=0.03)


@pytest.mark.parametrize(
    "fault",
    [
        lambda time: np.where(np.arange(len(time)) == 100, 3.0, 0),
        lambda time: np.where(np.arange(len(time)) == 100, -3.0, 0),
        lambda time: np.where(np.arange(len(time)) % 50 == 0, 88.0, 0),
        lambda time: (time - EPOCH) / 4000,
        lambda time: 0.5 * np.sin(time / 700),
        lambda time: np.where(time < 55800, 0.6, 0),
    ],
    ids=["faint frame", "bright frame", "placeholders", "trend", "slow swell", "step"],
)
@pytest.mark.parametrize(("shape", "period"), [(sawtooth, 0.5713), (algol, 1.8312)])
def test_faults_do_not_set_the_period(fault, shape, period):
    _, time, mag = observe(shape, period)
    assert_secure(find_period(time, mag + fault(time), ERR), period)


@pytest.mark.parametrize(("first", "second"), [(0.3611, 0.4853), (0.4853, 0.3611)])
def test_double_mode_star_gets_both_periods(first, second):
    _, time, mag = observe(lambda phase: sinusoid(phase) / 3, first)
    found = find_period(time, mag + 0.03 * np.sin(2 * np.pi * time / second), ERR)
    assert_secure(found, first)
    assert found.second_period == pytest.approx(second, rel=1e-4)
    assert found.fundamental_period == pytest.approx(0.4853, rel=1e-4)


def test_two_visits_leave_the_cycle_count_in_doubt():
    _, time, mag = observe(sawtooth, 0.5713, times=lambda rng: wise_times(rng, 2, 20))
    found = find_period(time, mag, ERR)
    assert (found.verdict, found.rival_kind) == ("ambiguous", "six-month alias")
    assert abs(1 / found.period - 1 / found.rival_period) == pytest.approx(1 / np.ptp(time), rel=0.05)


def test_a_faint_sinusoid_may_be_half_an_orbit():
    _, time, mag = observe(lambda phase: sinusoid(phase) / 3, 0.2317)
    found = find_period(time, mag, ERR)
    assert found.verdict == "ambiguous"
    assert sorted((found.period, found.rival_period)) == pytest.approx([0.2317, 0.4634], rel=1e-4)
    assert found.rival_kind == ("double" if found.period < 0.3 else "half")


def test_regular_sampling_cannot_tell_a_period_from_its_alias():
    _, time, mag = observe(sinusoid, 3.71, times=lambda _: 57000 + np.arange(200.0))
    found = find_period(time, mag, ERR)
    assert found.verdict == "ambiguous"


@pytest.mark.parametrize("times", [wise_times, ground_times])
@pytest.mark.parametrize(("sigma", "timescale_days"), [(0, 1), (0.1, 2), (0.2, 300)])
def test_false_alarm_probability_holds_for_red_noise(times, sigma, timescale_days):
    alarms = []
    for seed in range(60):
        rng, time, mag = observe(np.zeros_like, 1, seed, times)
        found = find_period(time, mag + damped_walk(rng, time, sigma, timescale_days), ERR)
        alarms.append(found.false_alarm_probability)
        assert found.verdict != "secure"
    assert np.mean(np.array(alarms) < 0.1) <= 0.1


def test_a_bias_of_alternate_orbits_is_no_period_but_a_binary_beside_it_is():
    _, time, mag = observe(np.zeros_like, 1, times=lambda rng: wise_times(rng, 23, 30))
    is_odd = np.cumsum(np.rint(np.diff(time, prepend=time[0]) / 0.0653)) % 2
    assert find_period(time, mag + 0.08 * is_odd, ERR).verdict == "none"
    _, time, mag = observe(contact_binary, 0.2655)
    assert_secure(find_period(time, mag, ERR), 0.2655)


@pytest.mark.parametrize(
    "object_id",
    # Three Algols whose few dips also fit a far longer period, and two RR Lyrae stars seen on few nights.
    ["3027065006306", "3029131012894", "3047003030300", "3049058007489", "3031126004922"],
)
def test_thinly_sampled_real_stars_get_their_listed_period(public_data, object_id):
    folder, this_star = public_data / "catalina_south", [("object_id", "==", object_id)]
    rows = parquet.read_table(folder / "photometry.parquet", filters=this_star)
    with (folder / "objects.csv").open(newline="") as stream:
        listed = next(row for row in csv.DictReader(stream) if row["object_id"] == object_id)
    found = find_period(*(rows[name].to_numpy() for name in ("mjd", "mag", "mag_err")))
    assert found.period == pytest.approx(float(listed["period_days"]), rel=1e-3)


def test_two_dips_are_no_orbit():
    _, time, mag = observe(np.zeros_like, 1)
    for start in (75, 200):
        mag[start : start + 3] += 0.3, 0.6, 0.3
    found = find_period(time, mag, ERR)
    assert found.verdict == "none"
    assert np.isnan([found.period, found.period_err, found.epoch]).all()


@pytest.mark.parametrize(("shape", "period"), [(sawtooth, 0.5713), (algol, 1.8312)])
def test_period_error_is_one_sigma(shape, period):
    found = [find_period(*observe(shape, period, seed)[1:], ERR) for seed in range(120)]
    covered = np.mean([abs(each.period - period) < each.period_err for each in found])
    assert 0.58 < covered < 0.83  # 0.68, a little more for the timing scatter, and 0.04 of sampling error


def test_every_way_in_gives_one_answer():
    rng, time, mag = observe(algol, 1.8312)
    err, mag2, order = (
        rng.uniform(0.015, 0.03, len(time)),
        mag + rng.normal(0, ERR, len(time)),
        rng.permutation(len(time)),
    )
    prepared = solve_periods(
        PreparedCurve("WISE", Band("W1", time, mag, err), Band("W2", time, mag2, err), ())
    )
    shuffled = find_period(time[order], mag[order], err[order], mag2=mag2[order], err2=err[order])
    assert (prepared.period, prepared.period_err) == (shuffled.period, shuffled.period_err)
    assert (prepared.gls_period, prepared.gls_power) == gls_peak(time, mag, err)[:2]
    assert find_period(time, mag).period == pytest.approx(prepared.period, rel=1e-5)


def test_period_limits_are_kept():
    _, time, mag = observe(sawtooth, 0.0713)
    assert_secure(find_period(time, mag, ERR, min_period=0.05, max_period=0.09), 0.0713)
    assert 2 <= find_period(time, mag, ERR, min_period=2, max_period=3).candidate_period <= 3


def test_bad_input_names_its_cause():
    _, time, mag = observe(sawtooth, 0.5713)
    with pytest.raises(InputError, match="without `mag2`"):
        find_period(time, mag, err2=mag)
    with pytest.raises(InputError, match="`time2`, `mag2` and `err2` have"):
        find_period(time, mag, mag2=mag[1:])
    with pytest.raises(InputError, match="on one scale"):
        find_period(time, mag, time2=time + 2400000.5, mag2=mag)


@settings(max_examples=100)
@given(
    rows=st.lists(
        st.tuples(
            st.one_of(st.floats(0, 3000), st.integers(0, 20)),
            st.one_of(st.floats(-1e6, 1e6), st.floats(11, 12), st.just(math.nan)),
            st.floats(1e-9, 1e3),
        ),
        min_size=8,
        max_size=40,
    ),
    two_bands=st.booleans(),
)
def test_any_numbers_give_a_consistent_solution(rows, two_bands):
    time, mag, err = np.array(rows, float).T
    found = find_period(time, mag, err, mag2=mag[::-1] if two_bands else None)
    assert math.isnan(found.period) == (found.verdict == "none")
    assert (found.rival_kind is not None) == (found.rival_period > 0) == (found.verdict == "ambiguous")
    if found.fit is not None:
        assert np.isfinite(found.fit.mag).all()
        assert 0.1 <= found.candidate_period <= 1000
        assert 0 <= found.false_alarm_probability <= 1
