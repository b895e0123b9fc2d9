import numpy as np
import pytest

from tests.science.periods.curves import algol, wise_times
from wvsdb.plots.periods import plot_star, star_figure
from wvsdb.science.lightcurve.curve import Band, PreparedCurve
from wvsdb.science.periods import solve_periods

PERIOD = 1.8312


def binary(n_points=None):
    rng = np.random.default_rng(0)
    time = wise_times(rng)[:n_points]
    err = np.full(len(time), 0.02)
    first, second = (
        Band(name, time, rng.normal(12 + algol(time / PERIOD), err), err) for name in ("W1", "W2")
    )
    return PreparedCurve("WISE", first, second, ())


def test_shows_curve_periodogram_and_both_folds():
    curve = binary()
    figure = star_figure(curve, solve_periods(curve), "a star")
    raw, whole, _, *folds = figure.axes
    assert "P = 1.831" in figure.get_suptitle()
    assert [line.get_label() for line in raw.lines] == ["W1", "W2"]
    marks = {line.get_label(): np.asarray(line.get_xdata()) for line in whole.lines}
    assert np.abs(marks["six-month alias"] - 2 / PERIOD).min() == pytest.approx(1 / 182.6, rel=1e-2)
    assert "orbit alias" in marks
    assert len(folds) == 2
    for fold in folds:
        (phase, mag), (smooth, fitted) = (line.get_data() for line in fold.lines)
        shown = phase <= smooth[-1]
        assert np.std(mag[shown] - np.interp(phase[shown], smooth, fitted)) < 0.025


def test_folds_at_the_period_that_the_class_calls_for():
    curve = binary()
    solution = solve_periods(curve)
    figure = star_figure(curve, solution, "a star", 2 * solution.period)
    assert "P = 3.662" in figure.get_suptitle()
    phase, fitted = figure.axes[-1].lines[-1].get_data()
    assert np.interp([0, 0.25, 0.5], phase, fitted) == pytest.approx([12.5, 12.3, 12.5], abs=0.03)


@pytest.mark.parametrize("n_points", [0, 1, 5, 14])
def test_thin_data_and_odd_names_still_draw(n_points, tmp_path):
    curve = binary(n_points)
    plot_star(curve, solve_periods(curve), r"$\frac$", tmp_path / "star.png", np.nan)
    assert (tmp_path / "star.png").read_bytes().startswith(b"\x89PNG")
