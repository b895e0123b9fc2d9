"""Classifying, training, explaining and picking with scikit-learn."""

import functools
import pickle

import numpy as np

from benchmarks.plain import periods


@functools.cache
def loaded(path):
    return pickle.loads(path.read_bytes())


def classify(path, forest_path):
    matrix = periods.for_each_star(periods.paper_features, path)
    loaded(forest_path).set_params(n_jobs=1 if len(matrix) == 1 else -1).predict_proba(matrix)


def sklearn_votes(forest_path, rows, batch_size):
    forest = loaded(forest_path)
    batches = (rows[start : start + batch_size] for start in range(0, len(rows), batch_size))
    return [np.rint(forest.predict_proba(batch) * forest.n_estimators) for batch in batches]


@functools.cache
def _onnx_session(path):
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = settings.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])


def onnx_votes(path, n_trees, rows, batch_size):
    batches = (rows[start : start + batch_size] for start in range(0, len(rows), batch_size))
    return [np.rint(_onnx_session(path).run(["probabilities"], {"X": each})[0] * n_trees) for each in batches]


def tune_and_train(sample_path, n_trees, tuning_trees, n_folds):
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import GridSearchCV

    matrix, labels = loaded(sample_path)
    grid = {"max_features": range(1, matrix.shape[1] + 1)}
    search = GridSearchCV(RandomForestClassifier(tuning_trees), grid, cv=n_folds, refit=False, n_jobs=-1)
    best = search.fit(matrix, labels).best_params_
    pickle.dumps(RandomForestClassifier(n_trees, **best, oob_score=True, n_jobs=-1).fit(matrix, labels))


@functools.cache
def _node_shifts(forest_path):
    """For each node of the forest, its parent's feature and the change in the class shares from its parent."""
    features, shifts = [], []
    for tree in (each.tree_ for each in loaded(forest_path).estimators_):
        parents, splits = np.zeros(tree.node_count, int), np.flatnonzero(tree.children_left >= 0)
        parents[tree.children_left[splits]] = parents[tree.children_right[splits]] = splits
        features.append(tree.feature[parents])
        shifts.append(tree.value[:, 0] - tree.value[parents, 0])
    return np.concatenate(features), np.concatenate(shifts)


def explain(forest_path, matrix_path, n_stars):
    forest, rows = loaded(forest_path), loaded(matrix_path)[:n_stars]
    features, shifts = _node_shifts(forest_path)
    for path in forest.decision_path(rows)[0]:
        on_path = shifts[path.indices]
        np.bincount(features[path.indices], on_path[:, on_path.sum(axis=0).argmax()])


@functools.cache
def _leaves(forest_path, matrix_path):
    return loaded(forest_path).apply(loaded(matrix_path)).astype(np.int32)


def most_similar(forest_path, matrix_path):
    leaves = _leaves(forest_path, matrix_path)
    np.argpartition(-(leaves == leaves[0]).sum(axis=1), 10)


def explain_with_similar(forest_path, matrix_path):
    explain(forest_path, matrix_path, 1)
    most_similar(forest_path, matrix_path)


def least_confident(forest_path, matrix_path):
    probabilities = loaded(forest_path).set_params(n_jobs=-1).predict_proba(loaded(matrix_path))
    print(np.argsort(probabilities.max(axis=1))[:50])
