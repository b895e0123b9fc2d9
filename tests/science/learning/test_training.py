import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, PredefinedSplit

from tests.science.toy_stars import CENTRES, measurement, toy_stars
from wvsdb.errors import InputError
from wvsdb.science.classes import BUILT_IN_CLASSES, VariableClass
from wvsdb.science.classification import Model, decide
from wvsdb.science.features import PAPER_FEATURES
from wvsdb.science.forest.grow import grow_forest
from wvsdb.science.learning import train_model
from wvsdb.science.learning.anomaly import anomaly_limits
from wvsdb.science.learning.metrics import Reliability
from wvsdb.science.learning.split import choose_test_stars, stratified_folds
from wvsdb.science.learning.training import training_set
from wvsdb.science.learning.tuning import cross_validate


def quick_model(stars, labels, **options):
    return train_model(stars, labels, **{"feature_names": PAPER_FEATURES, "n_trees": 100} | options)


def probabilities(model, stars):
    return model.add_up(model.label_probabilities(model.forest.votes(model.inputs(stars))))


def test_calibrated_probabilities_are_near_the_true_ones():
    counts = {"EA": 1500, "EW": 2000, "DSCT": 500}
    model = quick_model(*toy_stars(counts), m_try=1)
    stars, labels = toy_stars({code: 3 * count for code, count in counts.items()}, seed=1)
    truth, found = np.array([model.classes.index(label) for label in labels]), probabilities(model, stars)
    votes = model.forest.votes(model.inputs(stars)) / 100
    errors = [Reliability.of(truth, each).expected_calibration_error for each in (found, votes)]
    assert errors[0] < 0.02 < errors[1]
    offsets = model.inputs(stars)[:, None, :2] - np.array([CENTRES[code] for code in counts])
    density = np.exp(-0.5 * (offsets**2).sum(axis=2)) * list(counts.values())
    exact = density / density.sum(axis=1, keepdims=True)
    assert np.abs(found - exact).mean() < np.abs(votes - exact).mean()


def test_balance_lifts_a_rare_class():
    training, (rare, _) = toy_stars({"EA": 1000, "EW": 1000, "DSCT": 20}), toy_stars({"DSCT": 300}, seed=1)
    models = [quick_model(*training, **options) for options in ({"balance": 0}, {}, {"balance": 1})]
    found = [np.mean(probabilities(model, rare).argmax(axis=1) == 2) for model in models]
    assert found[0] < found[1] < found[2]
    assert found[2] > 0.5
    assert models[0].priors["DSCT"] == pytest.approx(20 / 2020)


@pytest.mark.parametrize("thinning", [0.0, 0.4])
def test_a_stored_model_knows_which_trees_saw_each_star(thinning):
    trained = quick_model(*toy_stars({"EA": 1500, "EW": 100}), thinning=thinning)
    model = Model.from_bytes(trained.to_bytes())
    assert (model.thinning, model.to_bytes()) == (thinning, trained.to_bytes())
    unseen = np.array([len(model.trees_without(row)) for row in range(len(model.matrix))])
    assert_array_equal(unseen, model.out_of_bag_votes.sum(axis=1))
    expected = 100 * np.exp([-(10**-thinning), -1])
    assert_allclose([unseen[model.targets == label].mean() for label in (0, 1)], expected, rtol=0.05)


@pytest.mark.parametrize(("other_share", "expected_share"), [(0, 0.047), (0.03, 0.017), (0.2, 0.01)])
def test_anomalies_take_what_other_reasons_leave_of_the_unknown_share(other_share, expected_share):
    rng = np.random.default_rng(0)
    scores, is_unknown = rng.random(100_000).astype(np.float32), rng.random(100_000) < other_share
    (limit,) = anomaly_limits(scores, np.zeros(100_000, np.int64), is_unknown)
    assert np.mean((scores > limit) & ~is_unknown) == pytest.approx(expected_share, abs=0.002)


def test_a_subclass_of_three_stars_counts_as_its_class_and_users_classes_are_learnt():
    stars, labels = toy_stars({"EA": 40, "RRAB": 40, "RRC": 3, "CST": 40})
    labels = [{"CST": "NOVA"}.get(label, label) for label in labels]
    known = (*BUILT_IN_CLASSES, VariableClass("NOVA", "Nova", parent="IRR"))
    model = quick_model(stars, labels, known_classes=known)
    assert (model.classes, model.periodic_classes) == (("EA", "RR", "IRR"), ("EA", "RR"))
    assert model.labels == ("EA", "RR", "RRAB", "NOVA")
    assert {each.subclass for each in decide(model, stars) if each.class_code == "IRR"} == {"NOVA"}


@pytest.mark.parametrize(
    ("counts", "options", "message"),
    [
        ({"RRAB": 30, "RRC": 30}, {}, "at least two classes, and has RR 60"),
        ({"EA": 30, "EW": 3}, {}, "10 stars of each class, and has EA 30, EW 3"),
        ({"EA": 30, "EW": 30}, {"feature_names": ["ra"]}, "no feature 'ra'"),
        ({"EA": 30, "EW": 30}, {"feature_names": ["colour_mag"]}, "No training star has a value"),
        ({"EA": 30, "EW": 30}, {"m_try": 8}, "from 1 to 7"),
        ({"EA": 30, "EW": 30}, {"n_trees": 10**9}, "from 25 to 5000"),
        ({"EA": 30, "EW": 30}, {"title": "../x"}, "cannot name a model"),
    ],
)
def test_what_cannot_be_trained_is_named(counts, options, message):
    with pytest.raises(InputError, match=message):
        quick_model(*toy_stars(counts), **options)


def test_features_that_tell_nothing_give_the_mix_of_the_classes():
    stars = [measurement(stetson_l=1.0)] * 100
    found = probabilities(quick_model(stars, ["EA"] * 70 + ["EW"] * 30), stars[:1])
    assert_allclose(found, [[0.7, 0.3]], atol=0.03)


@given(sizes=st.lists(st.integers(0, 60), min_size=2, max_size=4), seed=st.integers(0, 99))
def test_the_split_is_stratified_and_stable_as_stars_arrive(sizes, seed):
    names, labels, sides = [], [], []
    for size in sizes:
        names += [f"star {len(names) + i}" for i in range(size)]
        labels += ["EA" if i % 3 else "RR" for i in range(size)]
        settled = sides + [None] * size
        chosen = choose_test_stars(names, labels, settled, seed).tolist()
        assert choose_test_stars(names[::-1], labels[::-1], settled[::-1], seed).tolist() == chosen[::-1]
        assert chosen[: len(sides)] == sides
        sides = chosen
        for code in set(labels):
            members = [side for side, label in zip(sides, labels, strict=True) if label == code]
            assert sum(members) == round(len(members) / 5)


def test_cross_validation_agrees_with_refitting_and_with_a_grid_search():
    stars = training_set(*toy_stars({"EA": 300, "EW": 500, "DSCT": 200}), PAPER_FEATURES)
    folds = stratified_folds(stars.targets, 4, 0)
    assert_array_equal([np.bincount(stars.targets[folds == fold]) for fold in range(4)], [[75, 125, 50]] * 4)
    tuning = cross_validate(stars, folds, (1, 3), 50, seed=0)
    held = folds == 2
    refit = grow_forest(stars.matrix[~held], stars.targets[~held], 3, n_trees=25, m_try=3, seed=0)
    is_right = refit.votes(stars.matrix[held]).argmax(axis=1) == stars.targets[held]
    assert tuning.accuracy[1, tuning.tree_counts.index(25), 2] == is_right.mean()
    search = GridSearchCV(
        RandomForestClassifier(50, random_state=0), {"max_features": [1, 3]}, cv=PredefinedSplit(folds)
    )
    expected = search.fit(stars.matrix, stars.targets).cv_results_["mean_test_score"]
    assert_allclose(tuning.accuracy[:, -1].mean(axis=1), expected, atol=0.02)  # the trees' randomness differs
