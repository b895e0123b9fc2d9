"""How often the classifier is right, on real and simulated stars. Periods are recovered, never given.

python -m benchmarks.classifier_accuracy [wise] [simulated] [2010] [paper] [catalina] [--data FOLDER]
"""

import argparse
import csv
from collections import Counter
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.model_selection import StratifiedKFold

from benchmarks import catalina
from wvsdb.formats import read
from wvsdb.science.classes import top_level
from wvsdb.science.classification import decide
from wvsdb.science.features import EXTENDED_FEATURES, PAPER_FEATURES
from wvsdb.science.learning import train_model
from wvsdb.science.simulate.field import FieldDesign, simulate_field, simulate_star
from wvsdb.science.simulate.photometry import Columns
from wvsdb.science.simulate.training import MIN_SIGNAL_TO_NOISE, training_star
from wvsdb.starter import starter_model
from wvsdb.workflows.analysis import measure_curves

SEED = 7  # not the starter model's
N_FOLDS = 5
MAIN_CLASSES = ("EA", "EW", "RR", "CEP")
# The published label of a real WISE star, and the classes that count as right.
WISE_PERIODIC = {
    "EA": {"EA"},
    "EB": {"EA", "EW"},
    "E": {"EA", "EW"},
    "RR": {"RR"},
    "Cepheid": {"CEP"},
    "Type II Cep": {"CEP"},
}
WISE_APERIODIC = ("Constant", "Nova", "Nuclear flare", "AGN", "YSO")
RR_TYPES = ("RRAB", "RRC", "RRD", "BLAZHKO")
# The stages of Hosenie et al. 2020: the labels of each branch, and their balanced accuracy.
STAGES = {
    "eclipsing / rotational / pulsating": (
        [("EA", "EW"), ("ROT",), (*RR_TYPES, "LPV", "CW", "ACEP", "DSCT")],
        0.775,
    ),
    "Ecl / EA": ([("EW",), ("EA",)], 0.940),
    "RR Lyrae / LPV / Cepheid / delta Scuti": ([RR_TYPES, ("LPV",), ("CW", "ACEP"), ("DSCT",)], 0.973),
    "RRab / RRc / RRd / Blazhko": ([(code,) for code in RR_TYPES], 0.709),
    "ACEP / Cep-II": ([("ACEP",), ("CW",)], 0.902),
}


@dataclass
class HeldOut:
    """Each star's calibrated probabilities, from a model that never saw it."""

    labels: np.ndarray
    codes: tuple[str, ...]
    probabilities: np.ndarray  # (star, code)

    def grouped(self, groups):
        """Each star's place in `groups` of labels (-1 if in none), and each group's probability."""
        member = np.array([[code in group for group in groups] for code in self.codes])
        truth = np.select([np.isin(self.labels, group) for group in groups], range(len(groups)), -1)
        return truth, self.probabilities @ member

    def by_class(self):
        classes = list(dict.fromkeys(map(class_of, self.codes)))
        return classes, *self.grouped([[c for c in self.codes if class_of(c) == each] for each in classes])

    def error(self):
        _, truth, probabilities = self.by_class()
        return np.mean(probabilities.argmax(1) != truth)

    def contact_and_overtone(self):
        classes, _, probabilities = self.by_class()
        found = np.array(classes)[probabilities.argmax(1)]
        return contact_and_overtone(self.labels, found)


def class_of(label):
    return top_level(label, catalina.CLASSES)


def report(name, result, goal=""):
    print(f"  {name:<58} {result:<34} {goal}", flush=True)


def share(hits):
    return f"{np.sum(hits):,} of {len(hits):,} ({np.mean(hits):.1%})"


def contact_and_overtone(labels, found):
    return f"{np.mean(found[labels == 'EW'] == 'RR'):.1%}; {np.mean(found[labels == 'RRC'] == 'EW'):.1%}"


def calibration_error(probabilities, truth, n_bins=10):
    """The gap between confidence and accuracy, averaged over equal bins of confidence."""
    confidence, is_right = probabilities.max(1), probabilities.argmax(1) == truth
    bins = np.minimum((confidence * n_bins).astype(int), n_bins - 1)
    return np.abs(np.bincount(bins, confidence - is_right)).sum() / len(truth)


def measured(curves, labels):
    """Measurements and labels of the stars that have enough points."""
    pairs = zip(measure_curves(curves), labels, strict=True)
    measurements, kept = zip(*(pair for pair in pairs if "too_few_points" not in pair[0].flags), strict=True)
    return list(measurements), np.array(kept)


def measured_simulation(stars):
    stars = list(stars)
    return measured([star.curve for star in stars], [star.truth.label for star in stars])


def train(measurements, labels, rows, **settings):
    chosen = [measurements[row] for row in rows]
    settings = {"known_classes": catalina.CLASSES, "seed": SEED} | settings
    return train_model(chosen, labels[rows].tolist(), **settings)


def cross_validate(measurements, labels, feature_names=EXTENDED_FEATURES, **settings):
    codes = tuple(np.unique(labels).tolist())
    probabilities = np.zeros((len(labels), len(codes)))
    for seen, unseen in StratifiedKFold(N_FOLDS, shuffle=True, random_state=SEED).split(labels, labels):
        model = train(measurements, labels, seen, feature_names=feature_names, **settings)
        votes = model.forest.votes(model.inputs([measurements[row] for row in unseen]))
        probabilities[np.ix_(unseen, [codes.index(code) for code in model.labels])] = (
            model.label_probabilities(votes)
        )
    return HeldOut(labels, codes, probabilities)


def compare_recipes(measurements, labels, goal):
    paper = cross_validate(measurements, labels, PAPER_FEATURES, thinning=0.0)
    extended = cross_validate(measurements, labels)
    classes, truth, probabilities = paper.by_class()
    recalls = (
        f"{code} {np.mean(probabilities.argmax(1)[truth == i] == i):.1%}" for i, code in enumerate(classes)
    )
    report("wrong, the paper's features", f"{paper.error():.2%}")
    report("  their efficiencies", ", ".join(recalls))
    report(
        "wrong, extended features",
        f"{extended.error():.2%} ({extended.error() / paper.error():.2f} of that)",
        goal,
    )
    report("EW called RR; RRc called EW", extended.contact_and_overtone())
    report(
        "expected calibration error", f"{calibration_error(*extended.by_class()[:0:-1]):.4f}", "at most 0.02"
    )


def leave_out_cepheids(measurements, labels):
    is_cepheid = np.array([class_of(label) == "CEP" for label in labels])
    others = np.random.default_rng(SEED).permutation(np.flatnonzero(~is_cepheid))
    seen, unseen = np.split(others, [len(others) * 4 // 5])
    model = train(measurements, labels, seen)
    for name, rows, goal in (
        ("Cepheids called unknown, when left out of training", np.flatnonzero(is_cepheid), "at least 70%"),
        ("  held-out stars of the trained classes called unknown", unseen, "at most 5%"),
    ):
        decisions = decide(model, [measurements[row] for row in rows])
        report(name, share([each.class_code == "unknown" for each in decisions]), goal)
        report("    as anomalous", share(["anomalous" in each.flags for each in decisions]))


def classify_real_stars(data, model):
    """(the star's row of objects.csv, its class) for each real WISE source."""
    with (data / "wise/objects.csv").open(newline="") as stream:
        listed = {row["object_id"]: row for row in csv.DictReader(stream)}
    curves = read(data / "wise/photometry.parquet", data / "wise/objects.csv")
    decisions = decide(model, list(measure_curves(curves)))
    return [(listed[curve.object_id], each.class_code) for curve, each in zip(curves, decisions, strict=True)]


def real_misses(stars):
    """(row, class, is it a miss) for the scored periodic stars, and for the aperiodic ones."""
    periodic = [
        (row, code, code not in WISE_PERIODIC[row["class"]])
        for row, code in stars
        if row["class"] in WISE_PERIODIC and float(row["w1_median_mag"]) > 7
    ]
    return periodic, [
        (row, code, code in MAIN_CLASSES) for row, code in stars if row["class"] in WISE_APERIODIC
    ]


def real_wise_stars(data, model):
    print(f"Real WISE stars, by {model.name}")
    stars = classify_real_stars(data, model)
    periodic, aperiodic = real_misses(stars)
    is_right = [not is_miss for _, _, is_miss in periodic]
    report("eclipsing, RR Lyrae and Cepheids, W1 > 7: right class", share(is_right), "at least 90%")
    report("aperiodic sources called EA, EW, RR or CEP", share([each[2] for each in aperiodic]), "at most 3%")
    for row, code, is_miss in periodic + aperiodic:
        if is_miss:
            report(f"  miss: {row['name']} ({row['class']})", code)
    for label in sorted({row["class"] for row, _ in stars}):
        counts = Counter(code for row, code in stars if row["class"] == label)
        report(label or "no label", ", ".join(f"{code} {n}" for code, n in counts.most_common()))


def simulated_stars(model, n_stars=6000):
    print(f"Simulated stars of every class and kind of file, new to {model.name}")
    measurements, labels = measured_simulation(training_star(index, SEED) for index in range(n_stars))
    decisions = decide(model, measurements)
    found, truth = (
        np.array([each.class_code for each in decisions]),
        np.array([class_of(each) for each in labels]),
    )
    report("right class", share(found == truth))
    report("unknown", share(found == "unknown"))
    report("macro-F1", f"{f1_score(truth, found, labels=model.classes, average='macro'):.3f}")
    for code in model.classes:
        report(
            f"  {code}: recall; precision",
            f"{np.mean(found[truth == code] == code):.1%}; {np.mean(truth[found == code] == code):.1%}",
        )
    report("EW called RR; RRc called EW", contact_and_overtone(labels, found))
    rated = [row for row, each in enumerate(decisions) if each.probabilities]
    probabilities = np.array([list(decisions[row].probabilities.values()) for row in rated])
    places = np.array([model.classes.index(code) for code in truth[rated]])
    report("expected calibration error", f"{calibration_error(probabilities, places):.4f}", "at most 0.02")
    leave_out_cepheids(measurements, labels)
    print("Simulated stars of every class, with the whole mission and every column")
    design = FieldDesign(min_signal_to_noise=MIN_SIGNAL_TO_NOISE)
    leave_out_cepheids(*measured_simulation(simulate_field(n_stars, SEED, design)))
    print(f"Simulated constants, new to {model.name}")
    for span, has_flags in product(("full", "2010"), (True, False)):
        design = FieldDesign(["CST"], span, Columns(has_flags))
        noise = decide(model, measured_simulation(simulate_field(n_stars // 4, SEED, design))[0])
        report(
            f"constants, span {span}, {'with' if has_flags else 'no'} flags: given a periodic class",
            share([each.class_code in model.periodic_classes for each in noise]),
        )
        report("  IRR", share([each.class_code == "IRR" for each in noise]))
        report(
            "  as EA with probability over 0.8",
            share([each.class_code == "EA" and each.probability > 0.8 for each in noise]),
        )


def paper_like_stars(seed):
    """The paper's numbers of stars, as bright as its own, and variable enough for WISE to have flagged."""
    counts = {"EA": 3598, "EW": 2939, "RR": 1736}
    codes = [code for code, count in counts.items() for _ in range(count)]
    designs = {code: FieldDesign([code], "2010", w1_mags=(7, 14.3), min_signal_to_noise=8) for code in counts}
    return [simulate_star(index, seed, designs[code]) for index, code in enumerate(codes)]


def all_of_catalina(measurements, labels):
    held_out = cross_validate(measurements, labels, balance=0.0)
    for name, (groups, published) in STAGES.items():
        truth, probabilities = held_out.grouped(groups)
        # Balanced accuracy weighs the branches equally, so their mix in training is divided out.
        found = (probabilities / np.bincount(truth[truth >= 0]))[truth >= 0].argmax(1)
        score = balanced_accuracy_score(truth[truth >= 0], found)
        report(f"balanced accuracy: {name}", f"{score:.4f}", f"above {published:.3f}")
    for name, (truth, probabilities) in (
        ("the 7 classes", held_out.by_class()[1:]),
        ("all 11 labels", held_out.grouped([(code,) for code in held_out.codes])),
    ):
        found = probabilities.argmax(1)
        report(
            f"accuracy; macro-F1: {name}",
            f"{np.mean(found == truth):.3f}; {f1_score(truth, found, average='macro'):.3f}",
        )
    report("EW called RR; RRc called EW", held_out.contact_and_overtone())
    report(
        "expected calibration error", f"{calibration_error(*held_out.by_class()[:0:-1]):.4f}", "at most 0.02"
    )
    leave_out_cepheids(measurements, labels)


def main():
    every_part = ["wise", "simulated", "2010", "paper", "catalina"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(every_part)}; by default all")
    parser.add_argument("--data", type=Path, default=catalina.DATA, help="the folder of public data")
    options = parser.parse_args()
    parts = options.parts or every_part
    if not set(parts) <= set(every_part):
        parser.error(f"choose parts from {', '.join(every_part)}")
    if "wise" in parts:
        real_wise_stars(options.data, starter_model())
    if "simulated" in parts:
        simulated_stars(starter_model())
    if "2010" in parts:
        print("8,273 simulated stars at the 2010 cadence, cross-validated")
        compare_recipes(*measured_simulation(paper_like_stars(SEED)), "at most 0.5 of that")
    if "paper" in parts or "catalina" in parts:
        stars = catalina.read_catalina(options.data)
    if "paper" in parts:
        print("8,273 Catalina stars in the paper's proportions, cross-validated")
        sample = catalina.paper_sample(stars.labels)
        compare_recipes(
            *measured([stars.curves[row] for row in sample], stars.labels[sample]), "at most 3.4%"
        )
    if "catalina" in parts:
        print("All of Catalina south, cross-validated")
        all_of_catalina(*measured(stars.curves, stars.labels))


if __name__ == "__main__":
    main()
