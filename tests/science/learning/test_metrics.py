import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import metrics as oracle
from sklearn.calibration import calibration_curve

from wvsdb.science.learning import metrics


def answers(seed, n_stars=300):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=n_stars)
    return truth, np.array([rng.dirichlet(1 + 2 * row) for row in np.eye(3)[truth]])


@given(seed=st.integers(0, 1000))
def test_scores_are_scikit_learns(seed):
    truth, probabilities = answers(seed)
    predicted = probabilities.argmax(axis=1)
    confusion = metrics.Confusion.of(truth, predicted, 3)
    assert_array_equal(confusion.counts[:, :3], oracle.confusion_matrix(truth, predicted))
    expected = oracle.precision_recall_fscore_support(truth, predicted)[:3]
    assert_allclose([confusion.precision, confusion.efficiency, confusion.f1], expected)
    assert_allclose(
        confusion.class_mean(confusion.efficiency), oracle.balanced_accuracy_score(truth, predicted)
    )
    is_member, scores = truth == 0, probabilities[:, 0].round(2)
    assert_allclose(metrics.area_under_roc(is_member, scores), oracle.roc_auc_score(is_member, scores))
    efficiency, false_positive_rate = metrics.roc_curve(is_member, scores)
    (right, wrong), (missed, found) = oracle.confusion_matrix(is_member, scores >= 0.4)
    assert_allclose(
        [efficiency[20], false_positive_rate[20]], [found / (found + missed), wrong / (wrong + right)]
    )
    bins = metrics.Reliability.of(truth, probabilities)
    accuracy, claimed = calibration_curve(predicted == truth, probabilities.max(axis=1), n_bins=10)
    weights = bins.n_stars[bins.n_stars > 0]
    assert_allclose(bins.expected_calibration_error, np.average(np.abs(accuracy - claimed), weights=weights))


def test_the_papers_confusion_matrix_gives_the_papers_figures():
    confusion = metrics.Confusion(np.array([[580, 28, 111, 0], [39, 287, 21, 0], [69, 22, 496, 0]]))
    assert_allclose(confusion.efficiency, [0.807, 0.827, 0.845], atol=5e-4)
    assert_allclose(confusion.specificity, [0.884, 0.962, 0.876], atol=5e-4)
    assert_allclose(metrics.interval(1363, 1653), [0.805, 0.843], atol=2e-3)


def test_unknown_stars_are_misses_but_not_false_positives():
    confusion = metrics.Confusion.of(np.array([0, 0, 1, 1]), np.array([0, -1, 1, -1]), 3)
    assert confusion.accuracy == confusion.class_mean(confusion.efficiency) == 0.5
    assert_array_equal(confusion.precision, [1, 1, np.nan])


def test_the_interval_is_that_of_resampling_the_stars_but_never_a_point():
    is_right = np.arange(400) < 330
    expected = stats.bootstrap([is_right], np.mean, method="percentile", random_state=0).confidence_interval
    assert_allclose(metrics.interval(330, 400), expected, atol=0.004)
    assert_allclose(metrics.interval(3, 3), [0.025 ** (1 / 3), 1])


@given(seed=st.integers(0, 1000), wanted=st.floats(0.01, 0.99))
def test_thresholds_just_meet_their_requirement(seed, wanted):
    truth, probabilities = answers(seed)
    is_member, scores = truth == 0, np.where(probabilities.argmax(axis=1) == 0, probabilities[:, 0], -1)
    limit = metrics.threshold_for_efficiency(is_member, scores, wanted)
    if limit is None:
        assert np.mean(scores[is_member] >= 0) < wanted
    else:
        assert np.mean(scores[is_member] > limit) < wanted <= np.mean(scores[is_member] >= limit) + 1e-9
    limit = metrics.threshold_for_false_positives(is_member, scores, wanted / 4)
    assert np.mean(scores[~is_member] >= limit) <= wanted / 4 + 1e-9
    assert limit == 0 or np.mean(scores[~is_member] >= limit - 1e-12) > wanted / 4
