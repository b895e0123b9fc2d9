import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import LinearRegression

from tests.science.toy_stars import AXES, toy_stars
from wvsdb.errors import InputError
from wvsdb.science.classification import Model, decide
from wvsdb.science.learning import relevance
from wvsdb.science.learning.comparison import compare_methods
from wvsdb.science.learning.evaluation import LabelledStar, Trial, evaluate_trial
from wvsdb.science.learning.recipe import Recipe, follow_recipe, stratified_sample, with_thresholds
from wvsdb.science.learning.split import stratified_folds
from wvsdb.science.learning.training import TrainingSet

COUNTS = {"EA": 700, "EW": 700, "RRAB": 400}


@pytest.fixture(scope="module")
def training():
    return toy_stars(COUNTS)


@pytest.fixture(scope="module")
def trial(training):
    model = follow_recipe(*training, Recipe("paper", n_trees=100, tuning_trees=20, n_folds=3), title="toy")
    stars, labels = toy_stars(COUNTS, seed=1)
    return Trial(
        model, [LabelledStar("", star, label[:2]) for star, label in zip(stars, labels, strict=True)]
    )


def test_the_study_finds_the_features_that_tell_the_classes_apart(trial, training):
    results = evaluate_trial(trial, training[0], ablate=[AXES[1], "phi21_rad"])
    assert json.loads(json.dumps(results, allow_nan=False)) == results
    assert results["accuracy_interval"][0] < results["accuracy"] < results["accuracy_interval"][1]
    assert results["accuracy"] == pytest.approx(0.89, abs=0.025)  # the best possible is 0.90
    importance = results["importance"]
    assert importance[AXES[0]]["EA"] > 2 * importance[AXES[1]]["EA"]
    assert max(max(row.values()) for row in importance.values()) == pytest.approx(100)
    assert max(importance["phi21_rad"].values()) < 15
    full, without_axis, without_noise, without_both = (row["efficiency"]["RR"] for row in results["ablation"])
    assert max(without_axis, without_both) < 0.4 < 0.8 < min(full, without_noise)
    assert results["bright"]["accuracy"] is None
    with pytest.raises(InputError, match="no feature 'colour_mag'"):
        evaluate_trial(trial, ablate=["colour_mag"])


def test_stored_thresholds_hold_on_new_stars(trial, training):
    for efficiency, rate in ((0.7, None), (None, 0.02)):
        model = Model.from_bytes(with_thresholds(trial.model, training[0], efficiency, rate).to_bytes())
        given = np.array([each.class_code for each in decide(model, trial.measurements)])
        for index, code in enumerate(model.classes):
            share = np.mean(given[(trial.truth == index) == bool(efficiency)] == code)
            assert share == (pytest.approx(0.7, abs=0.07) if efficiency else pytest.approx(0.02, abs=0.015))


def test_correlations_and_collinearity_are_pandas_and_scikit_learns():
    rng = np.random.default_rng(0)
    matrix = (rng.normal(size=(500, 4)) @ rng.normal(size=(4, 4)) * [1, 1e-4, 1e4, 1] + 7).astype(np.float32)
    expected = [
        LinearRegression(tol=0)
        .fit(others := np.delete(matrix, i, 1).astype(float), matrix[:, i])
        .score(others, matrix[:, i])
        for i in range(4)
    ]
    assert_allclose(relevance.collinearity(matrix), expected, atol=1e-6)
    matrix[rng.random(matrix.shape) < 0.2] = np.nan
    matrix = np.column_stack([matrix, np.full(500, np.nan), np.ones(500)]).astype(np.float32)
    assert_allclose(relevance.correlations(matrix), pd.DataFrame(matrix).corr(), atol=1e-6)
    assert np.isnan(relevance.collinearity(matrix)).tolist() == [False] * 4 + [True] * 2


def test_one_failed_fit_does_not_make_features_correlate():
    matrix = np.random.default_rng(0).normal(size=(1000, 2)).astype(np.float32)
    matrix[0] = 1e4
    assert (
        abs(relevance.correlations(relevance.without_extremes(matrix))[0, 1])
        < 0.1
        < relevance.correlations(matrix)[0, 1]
    )


def test_the_methods_are_compared_on_the_same_folds(trial):
    stars = stratified_sample(TrainingSet.of(trial.model), 180, 0)
    assert np.bincount(stars.targets).tolist() == [70, 70, 40]
    forest, *others = compare_methods(stars, stratified_folds(stars.targets, 4, 0), 50, 2, 0)
    assert [each.method for each in others] == [
        "neural network",
        "k-nearest neighbours",
        "support vector machine",
    ]
    for each in others:
        assert each.fold_accuracy.mean() > 0.7
        assert each.p_value == pytest.approx(
            stats.ttest_1samp(each.fold_accuracy - forest.fold_accuracy, 0).pvalue
        )
