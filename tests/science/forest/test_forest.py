import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from benchmarks.sklearn_forest import from_sklearn
from wvsdb.errors import InputError, ModelError
from wvsdb.science.forest import Forest
from wvsdb.science.forest.bagging import (
    MAX_DRAWS,
    bootstrap,
    draw_chances,
    out_of_bag_votes,
    permutation_losses,
    random_state,
)
from wvsdb.science.forest.grow import grow_forest
from wvsdb.science.forest.nodes import LEAF_CODE, MAX_DEPTH
from wvsdb.science.forest.paths import contributions, label_counts


def problem(n_rows, seed=0, missing=0.1, decimals=6):
    matrix, targets = make_classification(
        n_rows, 6, n_informative=4, n_redundant=0, n_classes=3, flip_y=0.05, shuffle=False, random_state=seed
    )
    rng = np.random.default_rng(seed)
    matrix = matrix.round(decimals).astype(np.float32)
    matrix[:, :3][rng.random((n_rows, 3)) < missing] = np.nan
    order = rng.permutation(n_rows)
    return matrix[order], targets[order]


@pytest.fixture(scope="module")
def grown():
    matrix, targets = problem(1500)
    return grow_forest(matrix, targets, 3, n_trees=60, m_try=2, seed=5), matrix, targets


@pytest.mark.parametrize("n_rows", [1, 7, 513, 1500])
def test_votes_and_leaves_are_scikit_learns(n_rows):
    matrix, targets = problem(2000)
    oracle = RandomForestClassifier(25, random_state=0).fit(matrix[:500], targets[:500])
    rows = matrix[500 : 500 + n_rows].copy()
    rows[::3, 5] = np.nan  # a feature that was never missing in training
    forest = from_sklearn(oracle)
    expected = sum(np.eye(3)[tree.predict(rows).astype(int)] for tree in oracle.estimators_)
    assert_array_equal(forest.votes(rows), expected)
    leaves = oracle.apply(rows)
    assert_array_equal(forest.proximity(rows[0], rows), (leaves == leaves[0]).mean(axis=1))


def impurity_after(goes_left, targets, draws):
    sides = [np.bincount(targets[side], draws[side]) for side in (goes_left, ~goes_left)]
    return sum(counts.sum() - (counts**2).sum() / counts.sum() for counts in sides)


@given(
    seed=st.integers(0, 1000),
    n_rows=st.sampled_from([30, 200, 5000]),
    missing=st.sampled_from([0, 0.3]),
    decimals=st.sampled_from([0, 6]),
)
def test_the_first_split_is_as_good_as_scikit_learns(seed, n_rows, missing, decimals):
    matrix, targets = problem(n_rows, seed, missing, decimals)
    draws = bootstrap(random_state(seed, 0), draw_chances(targets))
    stump = DecisionTreeClassifier(max_depth=1, random_state=0).fit(matrix, targets, sample_weight=draws)
    threshold, link = grow_forest(matrix, targets, 3, n_trees=1, m_try=6, seed=seed).nodes[0]
    values = matrix[:, link % LEAF_CODE // 2]
    goes_left = np.where(np.isnan(values), link % 2 == 0, values <= threshold)
    expected = impurity_after(stump.apply(matrix) == 1, targets, draws)
    assert impurity_after(goes_left, targets, draws) == pytest.approx(expected, rel=1e-12)


def test_forests_are_as_large_and_as_accurate_as_scikit_learns():
    matrix, targets = problem(6000)
    forest = grow_forest(matrix[:1500], targets[:1500], 3, n_trees=100, m_try=2, seed=0)
    oracle = RandomForestClassifier(100, max_features=2, random_state=0).fit(matrix[:1500], targets[:1500])
    assert len(forest.nodes) == pytest.approx(sum(t.tree_.node_count for t in oracle.estimators_), rel=0.03)
    accuracy = np.mean(forest.votes(matrix[1500:]).argmax(axis=1) == targets[1500:])
    assert accuracy == pytest.approx(oracle.score(matrix[1500:], targets[1500:]), abs=0.01)


def test_trees_are_unpruned_and_out_of_bag_votes_come_from_the_others(grown):
    forest, matrix, targets = grown
    tree_votes = forest.leaf_labels(forest.leaves(matrix))
    in_bag = np.transpose([bootstrap(random_state(5, tree), draw_chances(targets)) > 0 for tree in range(60)])
    assert in_bag.mean() == pytest.approx(1 - np.exp(-1), abs=0.01)
    assert (tree_votes == targets[:, None])[in_bag].all()
    expected = np.transpose([((tree_votes == label) & ~in_bag).sum(axis=1) for label in range(3)])
    assert_array_equal(out_of_bag_votes(forest, matrix, 5, draw_chances(targets)), expected)


def test_thinning_spares_rare_labels_and_bounds_a_trees_sample():
    targets = np.repeat([0, 1, 2], [100, 150 * 16, 150 * 256])
    draws = [bootstrap(random_state(1, tree), draw_chances(targets, 0.5)) for tree in range(40)]
    assert_allclose(np.bincount(targets, np.mean(draws, axis=0)), [100, 150 * 4, 150 * 16], rtol=0.05)
    many = draw_chances(np.zeros(4 * MAX_DRAWS, np.int64))
    assert bootstrap(random_state(1, 0), many).sum() == pytest.approx(MAX_DRAWS, rel=0.02)


def test_a_thinned_trees_out_of_bag_rows_are_those_that_it_was_grown_without():
    matrix, _ = problem(3000)
    noise = (np.random.default_rng(0).random(3000) < 0.2).astype(np.int64)
    forest = grow_forest(matrix, noise, 2, n_trees=40, m_try=2, seed=3, thinning=0.5)
    assert roc_auc_score(noise, forest.votes(matrix)[:, 1]) > 0.85  # in the bag, the noise is learnt
    votes = out_of_bag_votes(forest, matrix, 3, draw_chances(noise, 0.5))
    assert roc_auc_score(noise, votes[:, 1] / votes.sum(axis=1)) == pytest.approx(0.5, abs=0.04)


def test_threads_and_the_number_of_trees_do_not_change_a_tree(grown):
    forest, matrix, targets = grown
    fewer = grow_forest(matrix, targets, 3, n_trees=20, m_try=2, seed=5, first_tree=10, jobs=3)
    assert_array_equal(fewer.nodes, forest.subset(10, 30).nodes)


def test_extreme_equal_and_missing_values_grow_sound_trees():
    tiny, huge = np.float32(1e-45), np.finfo(np.float32).max
    values = np.float32([-huge, -tiny, 0, tiny, 1, np.nextafter(np.float32(1), 2), huge, np.nan])
    matrix = np.column_stack([np.tile(values, 30), np.zeros(240), np.full(240, np.nan)]).astype(np.float32)
    targets = np.tile(np.arange(8), 30)
    forest = grow_forest(matrix, targets, 8, n_trees=5, m_try=1, seed=0)
    assert_array_equal(forest.votes(matrix[:8]), 5 * np.eye(8))
    assert_array_equal(forest.votes([[np.inf, 0, 0], [-1e300, 0, 0]]).argmax(axis=1), [6, 0])


def test_permutation_losses_match_a_direct_computation(grown):
    forest, matrix, targets = grown
    rng, expected = np.random.default_rng(1), np.zeros((60, 6, 3))
    for tree in range(60):
        rows = bootstrap(random_state(5, tree), draw_chances(targets)) == 0
        one, truth = forest.subset(tree, tree + 1), targets[rows]
        for feature in range(6):
            shuffled = matrix[rows]
            shuffled[:, feature] = rng.permutation(shuffled[:, feature])
            lost = (one.votes(matrix[rows]) - one.votes(shuffled))[np.arange(len(truth)), truth]
            expected[tree, feature] = np.bincount(truth, lost) / np.bincount(truth)
    losses = permutation_losses(forest, matrix, targets, np.arange(3), 5, draw_chances(targets)).mean(axis=0)
    assert_allclose(losses, expected.mean(axis=0), atol=0.02)  # the shuffles differ
    assert losses[:4].max(axis=1).min() > 0.05 > 0.01 > np.abs(losses[4:]).max()


def test_contributions_match_a_direct_computation_and_add_up(grown):
    forest, matrix, targets = grown
    row = np.float32([np.nan, 0.3, -1, 2, 0, 0])
    base, shifts = contributions(forest, row, label_counts(forest, matrix, targets), np.arange(60))
    assert_allclose(base + shifts.sum(axis=0), forest.votes([row])[0] / 60, atol=1e-12)
    expected, both = np.zeros((6, 3)), np.vstack([matrix, row])
    for node in forest.roots[:-1]:
        along, before = np.ones(len(both), bool), np.bincount(targets) / len(targets)
        while forest.nodes["link"][node] >= LEAF_CODE:
            distance, column = divmod(int(forest.nodes["link"][node]), LEAF_CODE)
            values = both[:, column // 2]
            right = np.where(np.isnan(values), column % 2 == 1, values > forest.nodes["threshold"][node])
            along &= right == right[-1]
            node += distance + right[-1]
            link = forest.nodes["link"][node]
            after = np.eye(3)[targets[along[:-1]] if link >= LEAF_CODE else [link]].mean(axis=0)
            expected[column // 2] += (after - before) / 60
            before = after
    assert_allclose(shifts, expected, atol=1e-12)


def build(sizes, codes, n_thresholds):
    return Forest.from_arrays(np.uint32(sizes), np.uint16(codes), np.zeros(n_thresholds, np.float32), 2, 2)


LEAF = LEAF_CODE


@pytest.mark.parametrize(
    ("sizes", "codes", "n_thresholds"),
    [
        ([], [], 0),
        ([2], [0, LEAF], 1),  # a child is missing
        ([3], [LEAF, 0, LEAF], 1),  # nodes that nothing leads to
        ([3], [4, LEAF, LEAF], 1),  # no such feature
        ([3], [0, LEAF, LEAF + 2], 1),  # no such label
        ([3], [0, LEAF, LEAF], 0),
        ([3], [0, LEAF, LEAF], 2),
        ([3, 0], [0, LEAF, LEAF], 1),
        ([2**32 - 1, 4], [0, LEAF, LEAF], 1),
        ([2 * MAX_DEPTH + 3], [0, LEAF] * (MAX_DEPTH + 1) + [LEAF], MAX_DEPTH + 1),
    ],
)
def test_malformed_trees_are_refused(sizes, codes, n_thresholds):
    with pytest.raises(ModelError):
        build(sizes, codes, n_thresholds)


@given(st.lists(st.sampled_from([0, 3, LEAF, LEAF + 1, LEAF + 1]), min_size=1, max_size=7))
def test_any_accepted_tree_casts_one_vote(codes):
    try:
        forest = build([len(codes)], codes, sum(code < LEAF for code in codes))
    except ModelError:
        return
    assert_array_equal(forest.votes([[-1, 1], [np.nan, np.nan], [1, -1]]).sum(axis=1), 1)


def test_a_matrix_of_the_wrong_width_is_refused(grown):
    with pytest.raises(InputError, match="rows of 6 features"):
        grown[0].votes(np.zeros((2, 5)))
