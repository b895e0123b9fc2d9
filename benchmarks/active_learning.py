"""Rounds of review on Catalina south, with the catalogue's labels standing in for the person.

python -m benchmarks.active_learning [errors] [cepheids] [--plot FILE]

The picking rule was chosen on the stars at even places in the catalogue; these figures are of the others.
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks import catalina
from wvsdb.cores import available_cores
from wvsdb.science.classes import top_level
from wvsdb.science.classification import decide
from wvsdb.science.classification.decision import ANOMALOUS, TOO_FEW_POINTS
from wvsdb.science.learning import train_model
from wvsdb.science.learning.active import can_be_judged, pick_batch
from wvsdb.science.learning.clusters import find_clusters
from wvsdb.science.learning.training import MIN_CLASS_STARS
from wvsdb.workflows.analysis import measure_curves

BRIGHT_MAG, FAINT_MAG = 14.0, 16.0
N_START, N_ROUNDS, BATCH, N_SEEDS, N_TREES = 1000, 10, 50, 5, 200
RANDOM_SIZES = (0, 100, 250, 500, 750, 1000, 1500, 2000, 3000)


@dataclass
class Stars:
    measurements: np.ndarray
    labels: np.ndarray

    def __post_init__(self):
        self.classes = np.array([top_level(label, catalina.CLASSES) for label in self.labels])
        values = np.array([each.values for each in self.measurements])
        self.mag = np.array([each["mean_mag"] for each in self.measurements])
        self.is_clear = can_be_judged(values)

    def train(self, chosen, seed, n_trees=N_TREES):
        counts = Counter(self.classes[chosen])
        chosen = [star for star in chosen if counts[self.classes[star]] >= MIN_CLASS_STARS]
        return train_model(
            list(self.measurements[chosen]), self.labels[chosen].tolist(),
            known_classes=catalina.CLASSES, n_trees=n_trees, seed=seed, jobs=available_cores(),
        )  # fmt: skip

    def probabilities(self, model, chosen):
        return model.add_up(
            model.label_probabilities(model.forest.votes(model.inputs(self.measurements[chosen])))
        )

    def error(self, model, test):
        """The share of stars whose most probable class is wrong."""
        return np.mean(
            np.array(model.classes)[self.probabilities(model, test).argmax(axis=1)] != self.classes[test]
        )

    def is_anomalous(self, model, chosen):
        return np.array([ANOMALOUS in each.flags for each in decide(model, self.measurements[chosen])])


def by_review(stars, model, known, pool, seed):
    newcomers = model.inputs(stars.measurements[known[~np.isin(stars.classes[known], model.classes)]])
    pool = pool[stars.is_clear[pool]]
    picks = pick_batch(
        model, model.inputs(stars.measurements[pool]), stars.is_anomalous(model, pool), BATCH, seed, newcomers
    )
    return pool[[pick.index for pick in picks]]


def by_least_confidence(stars, model, known, pool, seed):
    return pool[np.argsort(stars.probabilities(model, pool).max(axis=1))[:BATCH]]


def rounds(stars, known, pool, picker, seed, n_rounds=N_ROUNDS):
    """The model before the first round and after each, with the stars that it had been given."""
    for number in range(n_rounds + 1):
        yield (model := stars.train(known, seed)), known
        if number < n_rounds:
            picked = picker(stars, model, known, pool, seed + number)
            known, pool = np.r_[known, picked], np.setdiff1d(pool, picked)


def bright_start(stars, seed):
    """Bright training stars; a test of two fifths of the faint stars; and all others that are not bright."""
    rng = np.random.default_rng(seed)
    known = rng.permutation(np.flatnonzero(stars.mag < BRIGHT_MAG))[:N_START]
    faint = rng.permutation(np.flatnonzero(stars.mag > FAINT_MAG))
    test = faint[: len(faint) * 2 // 5]
    return known, test, rng.permutation(np.setdiff1d(np.flatnonzero(stars.mag >= BRIGHT_MAG), test))


def errors_on_faint_stars(stars, plot_path):
    curves = {"wvsdb review": [], "least confidence": [], "random": []}
    for seed in range(N_SEEDS):
        known, test, pool = bright_start(stars, seed)
        for name, picker in (("wvsdb review", by_review), ("least confidence", by_least_confidence)):
            curves[name].append(
                [stars.error(model, test) for model, _ in rounds(stars, known, pool, picker, seed)]
            )
        curves["random"].append(
            [stars.error(stars.train(np.r_[known, pool[:n]], seed), test) for n in RANDOM_SIZES]
        )
    sizes = {name: RANDOM_SIZES if name == "random" else BATCH * np.arange(N_ROUNDS + 1) for name in curves}
    random = np.minimum.accumulate(np.mean(curves["random"], axis=0))
    print(
        f"Error on {len(test):,} stars past V = {FAINT_MAG:g}, mean of {N_SEEDS} seeds: {random[0]:.2%} at first"
    )
    figure = Figure(figsize=(6, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, errors in curves.items():
        mean, spread = np.mean(errors, axis=0), np.std(errors, axis=0, ddof=1) / np.sqrt(N_SEEDS)
        at_500 = list(sizes[name]).index(N_ROUNDS * BATCH)
        needed = np.interp(-mean[at_500], -random, RANDOM_SIZES)
        print(
            f"  {name:18}{mean[at_500]:.2%} ± {spread[at_500]:.2%} with 500 labels; random picking needs {needed:,.0f}"
        )
        axes.errorbar(sizes[name], 100 * mean, 100 * spread, marker="o", markersize=3, label=name)
    axes.set(
        xlabel="labels added", ylabel="error on faint stars (%)", xlim=(-30, 2050), title="Catalina south"
    )
    axes.legend(frameon=False)
    if plot_path:
        figure.savefig(plot_path, dpi=110)


def cepheids_left_out(stars):
    is_cepheid, seen, learnt = stars.classes == "CEP", [], []
    for seed in range(N_SEEDS):
        order = np.random.default_rng(seed).permutation(len(is_cepheid))
        test, rest = order[: len(order) // 3], order[len(order) // 3 :]
        known = rest[~is_cepheid[rest]][: 2 * N_START]
        pool = np.setdiff1d(rest, known)
        history = list(rounds(stars, known, pool, by_review, seed, n_rounds=6))
        seen.append([is_cepheid[given].sum() for _, given in history])
        learnt.append([1 - stars.error(model, test[is_cepheid[test]]) for model, _ in history])
    print(
        f"Cepheids, left out of training, are {is_cepheid[pool].mean():.1%} of the pool. Mean of {N_SEEDS} seeds:"
    )
    for number, (n_seen, share) in enumerate(
        zip(np.mean(seen, axis=0), np.mean(learnt, axis=0), strict=True)
    ):
        print(
            f"  after round {number}: {n_seen:4.1f} labelled; {share:.0%} of the test Cepheids are called CEP"
        )
    strangers = pool[stars.is_anomalous(history[0][0], pool)]
    for members in find_clusters(np.array([each.values for each in stars.measurements[strangers]])):
        print(
            f"  before any round, a cluster of unknowns: {dict(Counter(stars.classes[strangers[members]].tolist()))}"
        )


def as_stars(measurements, labels):
    usable = [TOO_FEW_POINTS not in each.flags for each in measurements]
    return Stars(np.fromiter(measurements, object)[usable], np.asarray(labels)[usable])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["errors", "cepheids"])
    parser.add_argument("--plot", type=Path)
    options, everything = parser.parse_args(), catalina.read_catalina()
    stars = as_stars(list(measure_curves(everything.curves[1::2])), everything.labels[1::2])
    del everything
    if "errors" in options.parts:
        errors_on_faint_stars(stars, options.plot)
    if "cepheids" in options.parts:
        cepheids_left_out(stars)


if __name__ == "__main__":
    main()
