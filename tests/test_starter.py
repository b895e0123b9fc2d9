"""The shipped model, on stars that it never saw."""

import numpy as np
import pytest

from benchmarks import classifier_accuracy as accuracy
from wvsdb.science.classes import TOP_LEVEL_CODES
from wvsdb.science.classification import decide
from wvsdb.science.features import EXTENDED_FEATURES, FEATURE_VERSION
from wvsdb.science.simulate.field import FieldDesign, simulate_field
from wvsdb.science.simulate.photometry import Columns
from wvsdb.starter import starter_bytes, starter_model
from wvsdb.workflows.analysis import measure_curve
from wvsdb.workflows.starter import build_starter

FILES = {
    "complete": ("full", Columns()),
    "no errors or flags": ("neowise", Columns(flags=False, errors=False)),
    "one band": ("neowise", Columns(w2=False)),
    "two visits": ("2010", Columns()),
}


def classify(n_stars, design):
    stars = list(simulate_field(n_stars, 11, design))
    return stars, decide(starter_model(), [measure_curve(star.curve) for star in stars])


def test_it_fits_this_version_and_says_that_it_is_simulated():
    model = starter_model()
    assert (model.feature_names, model.feature_version) == (EXTENDED_FEATURES, FEATURE_VERSION)
    assert model.classes == TOP_LEVEL_CODES
    assert model.simulated
    assert "simulated" in model.name
    assert len(starter_bytes()) < 10_000_000


@pytest.mark.parametrize("kind", FILES)
def test_noise_is_never_a_confident_periodic_star(kind):
    _, decisions = classify(150, FieldDesign(["CST"], *FILES[kind]))
    periodic = [each for each in decisions if each.class_code in accuracy.MAIN_CLASSES]
    assert len(periodic) <= 3
    assert all(each.probability < 0.9 for each in periodic)


@pytest.mark.parametrize("kind", FILES)
def test_clear_variables_are_classified_from_any_kind_of_file(kind):
    stars, decisions = classify(80, FieldDesign(["EA", "EW", "RR"], *FILES[kind], min_signal_to_noise=20))
    is_right = [each.class_code == star.truth.class_code for star, each in zip(stars, decisions, strict=True)]
    assert np.mean(is_right) > 0.75


def test_real_wise_stars(public_data):
    stars = accuracy.classify_real_stars(public_data, starter_model())
    periodic, aperiodic = accuracy.real_misses(stars)
    assert np.mean([is_miss for _, _, is_miss in periodic]) <= 0.1
    assert np.mean([is_miss for _, _, is_miss in aperiodic]) <= 0.03


def test_a_seed_fixes_the_model():
    assert build_starter(700, 25).to_bytes() == build_starter(700, 25).to_bytes()
