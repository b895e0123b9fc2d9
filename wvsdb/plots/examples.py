"""Folded light curves of test stars, with what the model made of them."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from wvsdb.plots.style import colour, literal, panels
from wvsdb.science.learning.evaluation import Trial
from wvsdb.science.lightcurve.curve import PreparedCurve


def light_curves(trial: Trial, curves: Mapping[int, PreparedCurve]) -> Figure | None:
    """One panel for each of `curves`, which are keyed by their stars' places in the trial."""
    if not curves:
        return None
    figure, grid = panels(len(curves), size=(3.3, 2.7))
    for axes, (place, curve) in zip(grid, curves.items(), strict=True):
        star, decision = trial.stars[place], trial.decisions[place]
        period = decision.period_days
        epoch = np.nan_to_num(decision.epoch_bjd - curve.zero_jd)
        for index, band in enumerate(filter(None, (curve.first, curve.second))):
            x = (band.time - epoch) / period % 1 if period > 0 else band.time
            x, mag = (np.r_[x, x + 1], np.tile(band.mag, 2)) if period > 0 else (x, band.mag)
            axes.plot(
                x,
                mag,
                ".",
                ms=2.5,
                color=colour(index),
                zorder=3 - index,
                label=literal(band.name),
                rasterized=True,
            )
        axes.invert_yaxis()
        axes.locator_params(nbins=5)
        axes.set_xlabel(
            f"phase at {period:.5g} d ({decision.period_verdict})" if period > 0 else "MJD (no period)"
        )
        axes.set_ylabel(literal(curve.first.name) + " [mag]" if curve.second is None else "mag")
        if curve.second is not None:
            axes.legend(ncols=2, fontsize=7, markerscale=3, handletextpad=0, columnspacing=0.5, frameon=True)
        probabilities = trial.probabilities[place]
        leaders = ", ".join(
            f"{trial.model.classes[i]} {probabilities[i]:.2f}" for i in np.argsort(-probabilities)[:2]
        )
        listed = f" at {star.period_days:.5g} d" if star.period_days > 0 else ""
        outcome = " → unknown" if trial.decided[place] < 0 else ""
        title = f"{star.name[:36]}\nlabel {star.class_code}{listed}\nmodel {leaders}{outcome}"
        axes.set_title(literal(title), fontsize=8.5)
    return figure
