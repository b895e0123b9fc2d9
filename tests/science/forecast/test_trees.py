import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import HuberRegressor
from sklearn.linear_model import Ridge as OracleRidge
from sklearn.tree import DecisionTreeRegressor

from wvsdb.science.forecast.filtering import run_filter
from wvsdb.science.forecast.linear import Ridge
from wvsdb.science.forecast.trees import Recipe, fit_predict, grow


def problem(seed, n_rows=600):
    rng = np.random.default_rng(seed)
    inputs = rng.uniform(-1, 1, (n_rows, 5))
    return inputs, np.sin(3 * inputs[:, 0]) + inputs[:, 1] * inputs[:, 2] + 0.1 * rng.standard_normal(n_rows)


@pytest.mark.parametrize(("min_leaf", "max_depth"), [(12, 30), (5, 3)])
def test_a_tree_is_scikit_learns_on_the_same_draws(min_leaf, max_depth):
    inputs, target = problem(0)
    codes, rows = ((inputs + 1) * 100).astype(np.uint8), np.arange(len(target))
    drawn = np.random.default_rng(7).integers(len(rows), size=len(rows))
    recipe = Recipe(1, 1.0, min_leaf, max_depth, len(rows), 255)
    grown = grow(codes.ravel(), np.arange(5), 5 * rows, target, target[:, None], 5 * drawn, recipe, seed=7)
    oracle = DecisionTreeRegressor(min_samples_leaf=min_leaf, max_depth=max_depth).fit(
        codes[drawn], target[drawn]
    )
    np.testing.assert_allclose(grown.predictions[:, 0], oracle.predict(codes[drawn]), atol=1e-12)
    np.testing.assert_allclose(grown.importance, oracle.tree_.compute_feature_importances(False), atol=1e-12)


def test_a_forest_errs_as_little_as_scikit_learns():
    (inputs, target), (queries, truth) = problem(1), problem(2)
    grown = fit_predict(inputs, target, target[:, None], queries, Recipe(60, 0.6, 1, 24, 600, 255))
    oracle = RandomForestRegressor(60, max_features=0.6, random_state=0).fit(inputs, target)
    errors = [np.abs(each - truth).mean() for each in (grown.predictions[:, 0], oracle.predict(queries))]
    assert errors[0] == pytest.approx(errors[1], rel=0.06)  # the two draw different rows
    np.testing.assert_allclose(
        grown.importance / grown.importance.sum(), oracle.feature_importances_, atol=0.02
    )


def test_missing_inputs_and_outputs_are_left_out():
    inputs, target = problem(3)
    outputs = np.column_stack((target, np.where(np.arange(len(target)) % 2, np.nan, 5.0)))
    holed = np.where(np.random.default_rng(0).random(inputs.shape) < 0.2, np.nan, inputs)
    grown = fit_predict(holed, target, outputs, inputs, Recipe(30, 0.6, 30, 10, 600, 32))
    np.testing.assert_allclose(grown.predictions[:, 1], 5)
    assert np.corrcoef(grown.predictions[:, 0], target)[0, 1] > 0.85


def test_rising_splits_ignore_an_input_of_the_opposite_sense():
    inputs = problem(4)[0]
    target = inputs[:, 0] - 3 * inputs[:, 1]
    importance = fit_predict(
        inputs, target, target[:, None], inputs[:1], Recipe(9, 1, 20, 3, 600, 16, True)
    ).importance
    assert importance.argmax() == 0
    assert importance[1] == 0


def test_ridge_with_missing_targets_is_scikit_learns_on_the_rest():
    inputs, target = problem(5)
    kept = np.arange(len(target)) % 7 > 0
    targets = np.column_stack((target, np.where(kept, target, np.nan)))
    found = Ridge(inputs, np.ones(5)).coefficients(targets, np.array([3.0, 80.0]))
    np.testing.assert_allclose(
        found[:, 0], OracleRidge(3, fit_intercept=False).fit(inputs, target).coef_, atol=1e-8
    )
    oracle = OracleRidge(80, fit_intercept=False).fit(inputs[kept], target[kept])
    np.testing.assert_allclose(found[:, 1], oracle.coef_, atol=1e-5)  # six rounds, each gaining a factor of 7


def test_robust_ridge_is_near_scikit_learns_huber_fit():
    inputs, rng = problem(6)[0], np.random.default_rng(6)
    target = inputs[:, 0] + 0.1 * rng.standard_normal(600) + 3 * (rng.random(600) < 0.05) * (inputs[:, 1] > 0)
    ridge, oracle = (
        Ridge(inputs, np.ones(5)),
        HuberRegressor(alpha=0, fit_intercept=False).fit(inputs, target),
    )
    np.testing.assert_allclose(
        ridge.coefficients(target[:, None], 0, robust=True)[:, 0], oracle.coef_, atol=0.01
    )
    assert ridge.coefficients(target[:, None], 0)[1, 0] > 0.05


def test_the_filter_gives_the_gaussian_expectation_of_an_empty_bin():
    value = np.array([0.0, 0.3, 1.0, np.nan, np.nan, -0.5])
    recent, surprise = np.empty((6, 4)), np.full(6, np.nan)
    run_filter(value, 0.0, np.array([0.8, 0, 0, 0]), 0.1, 0, recent, surprise)
    covariance = 0.8 ** np.abs(np.subtract.outer(range(4), range(4)))
    expected = covariance[np.ix_([1, 2], [0, 3])] @ np.linalg.solve(covariance[::3, ::3], [-0.5, 1.0])
    np.testing.assert_allclose(recent[-1], [-0.5, *expected, 1.0])
    np.testing.assert_allclose(recent[4, :2], [0.64, 0.8])  # before the gap's far side is known
