"""A simulated training set that spans the files people bring: long or short, complete or stripped down."""

import numpy as np

from wvsdb.science.simulate.cadence import NEOWISE_MJD, Span
from wvsdb.science.simulate.field import FieldDesign, SimulatedStar, simulate_star
from wvsdb.science.simulate.photometry import Columns
from wvsdb.science.simulate.signal import log_uniform

# A variable that WISE could not tell from a constant would teach the model to find classes in noise.
MIN_SIGNAL_TO_NOISE = 10.0


def training_star(index: int, seed: int) -> SimulatedStar:
    rng = np.random.default_rng([seed, index, 2])
    length_days = log_uniform(rng, 250, 3000)
    start_mjd = rng.uniform(NEOWISE_MJD[0], NEOWISE_MJD[1] - length_days)
    spans: list[Span] = ["full", "neowise", "2010", (start_mjd, start_mjd + length_days)]
    span = spans[rng.choice(len(spans), p=(0.36, 0.34, 0.14, 0.16))]
    has_flags, has_errors, has_w2 = (rng.random(3) < (0.65, 0.92, 0.87)).tolist()
    columns = Columns(has_flags and has_errors, has_errors, has_w2)
    return simulate_star(
        index, seed, FieldDesign(span=span, columns=columns, min_signal_to_noise=MIN_SIGNAL_TO_NOISE)
    )
