"""Votes of one forest by wvsdb, scikit-learn and ONNX Runtime, on one thread. The stars are simulated.

python -m benchmarks.forest_speed [--trees N] [--features paper|extended]
"""

import argparse
import time

import numpy as np
import onnxruntime
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier

from benchmarks.classifier_accuracy import SEED, class_of, measured_simulation, paper_like_stars
from benchmarks.sklearn_forest import from_sklearn
from wvsdb.science.learning.recipe import FEATURE_SETS
from wvsdb.science.learning.training import training_set

N_ROUNDS = 5
GOAL = 3


def onnx_votes(classifier, rows):
    graph = to_onnx(classifier, rows[:1], options={"zipmap": False})
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = settings.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        graph.SerializeToString(), settings, providers=["CPUExecutionProvider"]
    )
    return lambda matrix: session.run(["probabilities"], {"X": matrix})[0]


def microseconds_a_row(predict, rows, batch_size):
    """CPU time over different rows, so that no call finds its paths in the cache from the last."""
    started, n_done = time.process_time(), 0
    while n_done + batch_size <= len(rows) and time.process_time() - started < 0.3:
        predict(rows[n_done : n_done + batch_size])
        n_done += batch_size
    return 1e6 * (time.process_time() - started) / n_done


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trees", type=int, default=700)
    parser.add_argument("--features", choices=list(FEATURE_SETS), default="paper")
    options = parser.parse_args()
    measurements, labels = measured_simulation(paper_like_stars(SEED))
    stars = training_set(measurements, [class_of(label) for label in labels], FEATURE_SETS[options.features])
    order = np.random.default_rng(SEED).permutation(len(labels))
    matrix, targets = np.nan_to_num(stars.matrix[order]), stars.targets[order]  # ONNX treats NaN otherwise
    n_training = len(matrix) * 4 // 5
    classifier = RandomForestClassifier(options.trees, random_state=0).fit(
        matrix[:n_training], targets[:n_training]
    )
    forest, rows = from_sklearn(classifier), matrix[n_training:]
    peers = {"scikit-learn": classifier.predict_proba, "ONNX Runtime": onnx_votes(classifier, rows)}

    print(
        f"{options.trees} trees, {len(forest.nodes):,} nodes, {matrix.shape[1]} features; microseconds a row"
    )
    for name, predict in peers.items():
        n_same = (np.rint(predict(rows) * options.trees) == forest.votes(rows)).all(axis=1).sum()
        print(f"The same votes as {name} for {n_same:,} of {len(rows):,} rows")
        assert n_same == len(rows)
    contenders = {"wvsdb": forest.votes, **peers}
    print(f"{'rows a call':>12}", *(f"{name:>13}" for name in contenders), f"  ratio (goal {GOAL})")
    for batch_size in (1, 10, 100, len(rows)):
        rounds = [
            [microseconds_a_row(each, rows, batch_size) for each in contenders.values()]
            for _ in range(N_ROUNDS)
        ]
        own, *others = np.median(rounds, axis=0)
        print(
            f"{batch_size:>12,}",
            *(f"{each:>13,.1f}" for each in (own, *others)),
            f"{min(others) / own:>7.1f}",
        )


if __name__ == "__main__":
    main()
