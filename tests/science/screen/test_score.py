import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from wvsdb.formats import read
from wvsdb.science.lightcurve.exposures import build_exposures
from wvsdb.science.screen import variability_scores
from wvsdb.science.screen.statistics import Sources
from wvsdb.science.simulate.field import FieldDesign, simulate_field

MJD = (57_000 + 182 * np.arange(20)[:, None] + 0.0655 * np.array([0, 2, 4, 5, 6, 7, 8, 9, 11, 13])).ravel()


def scores(tables):
    return variability_scores(np.concatenate(tables), np.cumsum([0, *map(len, tables)]))


def star(w1=0.0, w2=None, *, noise=0.025, n_bands=2, **flags):
    signal = np.array([w1 + 0 * MJD, (w1 if w2 is None else w2) + 0 * MJD])
    mags = 12 + signal + noise * np.random.default_rng(1).standard_normal(signal.shape)
    return build_exposures(MJD, list(mags[:n_bands]), [0.025] * n_bands, **flags)


def at(rows, mag):
    return mag * np.isin(np.arange(len(MJD)), rows)


def test_each_kind_of_variation_is_kept():
    waves = [0.075 * np.sin(2 * np.pi * MJD / period) for period in (0.0655 * 4, 0.131, 0.05, 0.6, 9, 900)]
    others = [at([13, 77, 151], 0.3), at([52, 53], -1.0)]
    assert (scores([star(signal) for signal in waves + others]) >= 1).all()
    assert (scores([star(signal, n_bands=1) for signal in waves]) >= 1).all()


def test_faults_are_not_taken_for_variation():
    rows = [13, 14, 77, 151, 152, 180]
    faulty = [
        star(),
        star(noise=0.08),  # errors that are quoted too small
        star(at(rows, -1.0), 0.0),  # cosmic rays
        star(at([55], 1.0)),
        star(at(rows, 2.0), ra_deg=10 + 0 * MJD, dec_deg=20 + at(rows, 4 / 3600)),
        star(at(rows, 0.5), qual_frame=10 - at(rows, 10)),
        star(at(rows, 0.5), nb=1 + at(rows, 1)),
        star(at(rows, 0.5), rchi2=[1 + at(rows, 4)]),
    ]
    faulty.append(star(at(range(30), 0.2)))
    faulty[-1]["mjd"][:30] -= 1790  # to before the hibernation
    assert (scores(faulty) < 1).all()


def test_too_few_good_points_have_no_score():
    assert np.isnan(scores([star()[:19], star(qual_frame=0 * MJD), star()[:0]])).all()
    assert scores([star(noise=0)]).tolist() == [0]


def test_a_score_does_not_depend_on_the_other_sources():
    tables = [each.curve.series[0].exposures for each in simulate_field(15, 4)]
    np.testing.assert_array_equal(scores(tables), [scores([table])[0] for table in tables])


def test_simulated_variables_are_kept_and_constants_are_not():
    stars = list(simulate_field(900, 2026, FieldDesign(span="neowise")))
    clear = [s for s in stars if s.truth.amplitude_mag >= 0.15 and s.truth.w1_mag < 13]
    constants = list(simulate_field(600, 2027, FieldDesign(["CST"], "neowise")))
    kept, passed = (
        np.mean(scores([s.curve.series[0].exposures for s in each]) >= 1) for each in (clear, constants)
    )
    assert kept >= 0.98
    assert passed < 0.01


def test_real_periodic_stars_are_kept_and_real_constants_are_not(public_data):
    curves = read(public_data / "wise" / "photometry.parquet")
    objects = pd.read_csv(public_data / "wise" / "objects.csv", dtype=str, index_col="object_id")
    objects = objects.loc[[curve.object_id for curve in curves]]
    kept = scores([curve.series[0].exposures for curve in curves]) >= 1
    assert kept[objects.period_days.notna()].all()
    assert not kept[objects["class"] == "Constant"].any()


@given(st.lists(st.lists(st.floats(-20, 20) | st.just(np.nan), max_size=9), min_size=1, max_size=6))
def test_medians_agree_with_pandas(groups):
    sizes = np.array([len(group) for group in groups])
    sources = Sources(np.arange(len(groups)).repeat(sizes), sizes)
    expected = [pd.Series(group, dtype=float).quantile(0.5, interpolation="higher") for group in groups]
    np.testing.assert_allclose(sources.medians(np.concatenate(groups)), expected, atol=1e-4)
