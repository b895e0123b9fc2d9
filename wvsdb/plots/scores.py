"""Figures of a model's tuning and of its scores on the test stars."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from wvsdb.plots.style import colour, heat_map, literal, numbers, panels, write_in_cell
from wvsdb.science.learning.evaluation import Results, Trial
from wvsdb.science.learning.metrics import ratio

_FEWEST_IN_BIN = 5


def tuning(results: Results) -> Figure | None:
    if not (curves := results["tuning"]):
        return None
    accuracy, m_trys = 100 * numbers(curves["fold_accuracy"]), curves["m_trys"]
    figure, (by_m_try, by_trees) = panels(2, size=(4.6, 3.2))
    errors = accuracy[:, -1].std(axis=1, ddof=1) / np.sqrt(accuracy.shape[2])
    by_m_try.errorbar(m_trys, accuracy[:, -1].mean(axis=1), errors, fmt="o-", color=colour(0), capsize=2)
    by_m_try.axvline(results["model"]["m_try"], color="0.6", linestyle=":")
    by_m_try.set(xticks=m_trys, xlabel="m_try", ylabel="cross-validated accuracy [%]")
    for place, m_try in enumerate(m_trys):
        shade = colormaps["viridis"](0.9 * place / len(m_trys))
        width = 2.4 if m_try == results["model"]["m_try"] else 0.9
        by_trees.plot(curves["tree_counts"], accuracy[place].mean(axis=1), color=shade, lw=width, label=m_try)
    by_trees.set(xlabel="trees", ylabel="cross-validated accuracy [%]")
    by_trees.legend(title="m_try", ncols=4, loc="lower right")
    return figure


def confusion(results: Results) -> Figure:
    """True classes in columns that add up to 1, as in the paper."""
    classes = results["model"]["classes"]
    counts = numbers([[results["confusion"][true][given] for true in classes] for given in classes])
    shares = ratio(counts, counts.sum(axis=0))
    figure, (axes,) = panels(1, size=(2.0 + 0.62 * len(classes), 1.6 + 0.52 * len(classes)))
    heat_map(axes, shares, classes, classes, cmap="Blues", vmin=0, vmax=1)
    axes.set(xlabel="true class", ylabel="predicted class")
    for (row, column), share in np.ndenumerate(shares):
        if counts[row, column]:
            write_in_cell(axes, row, column, f"{share:.3f}\n({counts[row, column]:,.0f})", share > 0.6)
    return figure


def probabilities(trial: Trial) -> Figure:
    figure, grid = panels(len(trial.model.classes))
    bins = np.linspace(0, 1, 26)
    for index, (axes, code) in enumerate(zip(grid, trial.model.classes, strict=True)):
        values, is_member = np.minimum(trial.probabilities[:, index], 1), trial.truth == index
        axes.stairs(
            np.histogram(values[is_member], bins)[0],
            bins,
            fill=True,
            color=colour(index),
            label=literal(code),
        )
        axes.stairs(np.histogram(values[~is_member], bins)[0], bins, color="0.2", label="other classes")
        axes.set(xlabel=f"probability of {literal(code)}", ylabel="test stars", ylim=(0.7, 4 * len(values)))
        axes.set_yscale("log")
        axes.legend(loc="upper center", ncols=2)
    return figure


def roc(results: Results) -> Figure:
    figure, (axes,) = panels(1, size=(5.5, 3.8))
    for index, (code, curve) in enumerate(results["roc"].items()):
        if curve["area"] is not None:
            label = f"{literal(code)} (area {curve['area']:.3f})"
            axes.plot(
                curve["false_positive_rate"], curve["efficiency"], ".-", color=colour(index), label=label
            )
    axes.set_xscale("symlog", linthresh=0.001, linscale=0.3)
    axes.set_xticks([0, 0.001, 0.01, 0.1, 1], ["0", "0.001", "0.01", "0.1", "1"])
    axes.set(xlabel="false-positive rate", ylabel="efficiency", xlim=(-0.0002, 1.1), ylim=(0, 1.02))
    if axes.lines:
        axes.legend(loc="lower right")
    return figure


def calibration(results: Results) -> Figure:
    figure, (axes,) = panels(1, size=(4.8, 3.8))
    axes.plot([0, 1], [0, 1], color="0.6", linewidth=0.7)
    for index, (key, name) in enumerate({"probabilities": "calibrated", "votes": "raw votes"}.items()):
        bins = results["calibration"][key]
        n_stars, accuracy = numbers(bins["n_stars"]), numbers(bins["accuracy"])
        accuracy[n_stars < _FEWEST_IN_BIN] = np.nan
        smoothed = (accuracy * n_stars + 1) / (n_stars + 2)  # a bin with no mistake still has an error
        errors = np.sqrt(ratio(smoothed * (1 - smoothed), n_stars))
        label = f"{name}: error {bins['expected_calibration_error']:.3f}"
        axes.errorbar(
            numbers(bins["probability"]), accuracy, errors, fmt="o-", ms=4, color=colour(index), label=label
        )
    axes.set(
        xlabel="probability of the winning class",
        ylabel="share that is right",
        xlim=(0, 1.02),
        ylim=(0, 1.02),
    )
    axes.legend(loc="lower right")
    return figure


def comparison(results: Results) -> Figure | None:
    if not results["comparison"]:
        return None
    methods = results["comparison"]["methods"]
    figure, (axes,) = panels(1, size=(6.0, 2.6))
    for row, method in enumerate(methods.values()):
        folds = 100 * numbers(method["fold_accuracy"])
        axes.plot(folds, row + np.linspace(-0.15, 0.15, len(folds)), "o", color=colour(0), ms=4, alpha=0.6)
        axes.plot(folds.mean(), row, "|", color="black", markersize=20, markeredgewidth=2)
    axes.set_yticks(range(len(methods)), list(methods))
    axes.set(xlabel="accuracy in each fold, and its mean [%]", ylim=(len(methods) - 0.5, -0.5))
    return figure
