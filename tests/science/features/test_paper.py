"""The paper's features against its equations, written out plainly."""

import itertools
import math

import numpy as np
import pytest
from astropy.timeseries import LombScargle
from hypothesis import given
from hypothesis import strategies as st

from wvsdb.science.features import PAPER_FEATURES, measure
from wvsdb.science.features.paper import paper_features
from wvsdb.science.lightcurve.curve import Band
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.science.periods import gls_peak
from wvsdb.science.simulate.field import FieldDesign, simulate_star
from wvsdb.science.simulate.photometry import Columns


def deltas(mags, errs):
    n, mean = len(mags), sum(mags) / len(mags)
    return [math.sqrt(n / (n - 1)) * (mag - mean) / err for mag, err in zip(mags, errs, strict=True)]


def plain_stetson_l(first, second):
    own = deltas(first.mag, first.err)
    if second is None:
        products = [a * b for a, b in itertools.pairwise(own)]
    else:
        _, i, j = np.intersect1d(first.time, second.time, return_indices=True)
        both = zip(deltas(first.mag[i], first.err[i]), deltas(second.mag[j], second.err[j]), strict=True)
        products = [a * b for a, b in both]
    j = sum(np.sign(p) * math.sqrt(abs(p)) for p in products) / len(products)
    k = sum(map(abs, own)) / math.sqrt(len(own)) / math.sqrt(sum(d * d for d in own))
    return j * k / 0.798


def plain_fourier(band, period):
    closeness = np.exp(-0.5 * ((band.time[:, None] - band.time) / 0.05) ** 2)
    smoothed = closeness @ band.mag / closeness.sum(axis=1)
    angles = 2 * np.pi * np.outer((band.time - 57000.3) / period % 1, np.arange(1, 6))
    design = np.column_stack([np.cos(angles), np.sin(angles), np.ones(len(angles))])
    fit = np.linalg.lstsq(design, smoothed, rcond=None)[0]
    return fit[:5] - 1j * fit[5:10]  # A exp(i phi)


@given(st.integers(0, 10_000), st.booleans(), st.sampled_from(["full", "neowise"]))
def test_features_follow_the_equations(index, has_w2, span):
    design = FieldDesign(["EW", "RR"], span, Columns(w2=has_w2), (9, 14.5), cone_deg=(20, 0, 40))
    curve = prepare(simulate_star(index, 1, design).curve)
    found, mag = measure(curve), curve.first.mag
    terms = plain_fourier(curve.first, found["gls_period_days"])
    assert found["stetson_l"] == pytest.approx(plain_stetson_l(curve.first, curve.second), rel=1e-9)
    assert found["magnitude_ratio"] == pytest.approx((max(mag) - np.median(mag)) / (max(mag) - min(mag)))
    # The product cuts the Gaussian off at six sigma, where it is 1e-8.
    assert found["fourier_a2_mag"] == pytest.approx(abs(terms[1]), abs=1e-6)
    assert found["fourier_a4_mag"] == pytest.approx(abs(terms[3]), abs=1e-6)
    for name, harmonic in (("phi21_rad", 2), ("phi31_rad", 3)):
        assert 0 <= found[name] < 2 * np.pi
        relative = terms[harmonic - 1] / terms[0] ** harmonic
        assert np.exp(1j * found[name]) == pytest.approx(relative / abs(relative), abs=1e-3)
    assert ("one_band" in found.flags) == (not has_w2)


def test_recovered_period_is_astropys_highest_peak():
    curve = prepare(simulate_star(3, 1, FieldDesign(["EW"], "2010", w1_mags=(10, 11))).curve)
    points = curve.first.time, curve.first.mag, curve.first.err
    frequencies = gls_peak(*points).grid.frequency
    power = LombScargle(*points).power(frequencies, method="cython")
    assert measure(curve)["gls_period_days"] == pytest.approx(1 / frequencies[power.argmax()], rel=1e-9)


def test_phases_are_those_of_a_cosine_series():
    time = 57000 + 1.37 * np.arange(200)  # too far apart to be smoothed
    angle = 2 * np.pi * time / 0.61
    terms = ((0.2, 0.3), (0.07, 0.6 + 4.0), (0.03, 0.9 + 1.5), (0.01, 2.0))
    mag = 11 + sum(a * np.cos(j * angle + phi) for j, (a, phi) in enumerate(terms, 1))
    found = paper_features(Band("W1", time, mag, np.full(200, 0.02)), None, None, 0.61)
    assert set(found) == set(PAPER_FEATURES)
    names = ("fourier_a2_mag", "fourier_a4_mag", "phi21_rad", "phi31_rad")
    assert [found[name] for name in names] == pytest.approx([0.07, 0.01, 4.0, 1.5], abs=1e-6)


def test_a_series_that_the_phases_cannot_fix_has_no_value():
    rng = np.random.default_rng(0)
    time = 57000 + np.arange(100) + rng.uniform(0, 0.15, 100)  # nightly, at a period of one day
    found = paper_features(Band("V", time, rng.normal(15, 0.1, 100), np.full(100, 0.1)), None, None, 1.0)
    assert set(found) == {"gls_period_days", "stetson_l", "magnitude_ratio"}
