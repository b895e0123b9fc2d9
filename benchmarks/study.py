"""The paper's study by wvsdb and the plain scikit-learn way, at the same settings, on one thread.

python -m benchmarks.study [--stars N] [--trees N] [--tuning-trees N] [--folds N] [--data FOLDER]

The default is the paper's sample with a tenth of its trees. `--trees 700 --tuning-trees 1000` is the paper's own.
Both start from the same measured Catalina stars, and neither draws figures.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from scipy import stats
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV

from benchmarks import catalina
from benchmarks.classifier_accuracy import class_of, measured
from wvsdb.science.classification.inputs import feature_columns, feature_matrix
from wvsdb.science.features import PAPER_FEATURES
from wvsdb.science.learning.evaluation import LabelledStar, Trial, evaluate_trial
from wvsdb.science.learning.recipe import Recipe, follow_recipe
from wvsdb.science.learning.split import choose_test_stars
from wvsdb.science.learning.tuning import tree_counts_up_to

CLASSES = ("EA", "EW", "RR")
ABLATED = [PAPER_FEATURES.index(name) for name in ("phi21_rad", "stetson_l")]


def own_study(measurements, labels, is_test, recipe):
    training = [each for each, held in zip(measurements, is_test, strict=True) if not held]
    model = follow_recipe(training, labels[~is_test].tolist(), recipe, title="study")
    test = [LabelledStar("", measurements[star], labels[star]) for star in np.flatnonzero(is_test)]
    results = evaluate_trial(Trial(model, test), training)
    return {
        "m_try": model.m_try,
        "tuning": np.mean(results["tuning"]["fold_accuracy"], axis=2)[:, -1],
        "accuracy": results["accuracy"],
        "efficiency": [results["per_class"][code]["efficiency"] for code in CLASSES],
        "area": [results["roc"][code]["area"] for code in CLASSES],
        "importance": [[results["accuracy_lost"][name][code] for name in PAPER_FEATURES] for code in CLASSES],
    }


def plain_study(measurements, labels, is_test, recipe):
    """Its accuracy against trees takes one refit a point, for three m_try; wvsdb's is cross-validated, for all."""
    matrix = feature_matrix(measurements, feature_columns(PAPER_FEATURES))
    training, test = (matrix[~is_test], labels[~is_test]), (matrix[is_test], labels[is_test])
    grid = {"max_features": list(range(1, len(PAPER_FEATURES) + 1))}
    tuner = RandomForestClassifier(recipe.tuning_trees, random_state=0)
    search = GridSearchCV(tuner, grid, cv=recipe.n_folds, refit=False).fit(*training)
    for m_try in (2, 3, 4):
        for n_trees in tree_counts_up_to(recipe.tuning_trees):
            RandomForestClassifier(n_trees, max_features=m_try, random_state=0).fit(*training).score(*test)
    forest = RandomForestClassifier(recipe.n_trees, **search.best_params_, random_state=0)
    for columns in ([ABLATED[0]], [ABLATED[1]], ABLATED):
        shuffled = matrix.copy()
        shuffled[:, columns] = np.random.default_rng(0).permuted(shuffled[:, columns], axis=0)
        forest.fit(shuffled[~is_test], training[1]).score(shuffled[is_test], test[1])
    forest.fit(*training)
    recalls = {
        code: metrics.make_scorer(metrics.recall_score, labels=[code], average="macro") for code in CLASSES
    }
    importance = permutation_importance(forest, *test, scoring=recalls, random_state=0)
    predicted, probabilities = forest.predict(test[0]), forest.predict_proba(test[0])
    return {
        "m_try": search.best_params_["max_features"],
        "tuning": search.cv_results_["mean_test_score"],
        "accuracy": metrics.accuracy_score(test[1], predicted),
        "efficiency": metrics.recall_score(test[1], predicted, average=None),
        "area": metrics.roc_auc_score(test[1], probabilities, multi_class="ovr", average=None),
        "importance": [importance[code].importances_mean for code in CLASSES],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, default=8273)
    parser.add_argument("--trees", type=int, default=70)
    parser.add_argument("--tuning-trees", type=int, default=100)
    parser.add_argument("--folds", type=int, default=10)
    parser.add_argument("--data", type=Path, default=catalina.DATA, help="the folder of public data")
    options = parser.parse_args()
    stars = catalina.read_catalina(options.data)
    sample = np.random.default_rng(0).permutation(catalina.paper_sample(stars.labels))[: options.stars]
    measurements, labels = measured(
        [stars.curves[row] for row in sample], [class_of(each) for each in stars.labels[sample]]
    )
    is_test = choose_test_stars([str(star) for star in range(len(labels))], labels, [None] * len(labels), 0)
    own_study(
        measurements[:300], labels[:300], is_test[:300], Recipe("paper", 25, None, 1)
    )  # loads the kernels

    recipe = Recipe("paper", options.trees, None, options.tuning_trees, options.folds)
    print(
        f"{len(labels):,} stars, {recipe.n_trees} trees, {recipe.tuning_trees} while tuning, {recipe.n_folds} folds"
    )
    outcomes = []
    for study in (own_study, plain_study):
        started = time.process_time()
        outcomes.append(
            study(measurements, labels, is_test, recipe) | {"CPU seconds": time.process_time() - started}
        )
    own, plain = outcomes
    print(f"{'':<14}{'wvsdb':<46}scikit-learn")
    for key in ("m_try", "tuning", "accuracy", "efficiency", "area", "CPU seconds"):
        own_text, plain_text = (
            " ".join(f"{value:.3g}" for value in np.ravel(each[key])) for each in outcomes
        )
        print(f"{key:<14}{own_text:<46}{plain_text}")
    agreement = stats.spearmanr(np.ravel(own["importance"]), np.ravel(plain["importance"])).statistic
    print(f"Rank correlation of the per-class importances: {agreement:.2f}")
    print(f"wvsdb is {plain['CPU seconds'] / own['CPU seconds']:.1f} times faster (goal 2)")


if __name__ == "__main__":
    main()
