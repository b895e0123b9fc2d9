"""Compile every kernel that a query can reach, so that no query waits for the compiler."""

import numpy as np

from wvsdb.science.classification import decide, explain
from wvsdb.science.forecast.result import Request
from wvsdb.science.forecast.windowed import forecast_window
from wvsdb.science.lightcurve.from_arrays import light_curve
from wvsdb.science.periods import find_period
from wvsdb.science.simulate.field import FieldDesign, simulate_field
from wvsdb.starter import starter_model
from wvsdb.workflows.analysis import measure_curve

_N_STARS = 12


def warm_up() -> None:
    curves = [star.curve for star in simulate_field(_N_STARS, 0, FieldDesign(min_signal_to_noise=15))]
    nights = np.sort(np.random.default_rng(0).uniform(54000, 55000, 200))
    curves.append(light_curve(nights, 15 + 0.3 * np.sin(nights * 11), np.full(len(nights), 0.05)))
    every_night = np.arange(900) + np.resize(nights % 1, 900)  # too many visits for the visit-aware search
    find_period(every_night, np.cos(every_night) ** 40)  # with dips, for the eclipse search
    model, measurements = starter_model(), [measure_curve(curve) for curve in curves]
    decide(model, measurements)
    explain(model, measurements[0], training_row=0)  # which also finds the trees that never saw that star
    matrix = model.inputs(measurements)
    model.forest.proximity(matrix[0], matrix)
    forecast_window(np.arange(200.0), np.sin(nights), Request())
