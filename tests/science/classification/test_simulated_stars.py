"""What a three-class model makes of simulated stars that it has no class for."""

import numpy as np
import pytest

from wvsdb.science.classification import decide
from wvsdb.science.features import PAPER_FEATURES, measure
from wvsdb.science.learning import train_model
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.science.simulate.field import FieldDesign, simulate_field


def measured(n_stars, seed, classes, **design):
    stars = simulate_field(n_stars, seed, FieldDesign(classes, "neowise", **design))
    pairs = [(measure(prepare(star.curve)), star.truth.class_code) for star in stars]
    return tuple(zip(*(pair for pair in pairs if "too_few_points" not in pair[0].flags), strict=True))


@pytest.fixture(scope="module")
def model():
    stars = measured(400, 1, ["EA", "EW", "RR"], min_signal_to_noise=30)
    return train_model(*stars, feature_names=PAPER_FEATURES, n_trees=100)


def share_unknown(model, measurements):
    return np.mean([each.class_code == "unknown" for each in decide(model, measurements)])


def test_constants_get_no_periodic_class_though_the_trees_are_sure(model):
    constants, _ = measured(500, 2, ["CST"])
    assert share_unknown(model, constants) > 0.99
    assert np.mean([max(each.votes.values()) > 0.6 for each in decide(model, constants)]) > 0.3


def test_cepheids_are_unknown_and_the_trained_classes_are_not(model):
    assert share_unknown(model, measured(60, 3, ["CEP"], min_signal_to_noise=30)[0]) >= 0.7
    assert share_unknown(model, measured(150, 4, ["EA", "EW", "RR"], min_signal_to_noise=30)[0]) <= 0.05
