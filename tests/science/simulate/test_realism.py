"""The simulator against real NEOWISE curves. It may be somewhat harsher than they are, but not kinder."""

import numpy as np
import pytest

from benchmarks import simulator_realism as realism


def test_cadence(public_data):
    pairs = realism.away_from_poles(realism.real_and_twins(public_data))
    for name, (real, simulated) in realism.compare(pairs, realism.cadence_figures).items():
        assert simulated == pytest.approx(real, rel=0.25), name
    assert np.median(realism.visit_date_errors_days(pairs)) < 0.5


def test_noise(public_data):
    figures = realism.compare(
        realism.real_and_twins(public_data, realism.QUIET_CLASSES), realism.noise_figures
    )
    for name in ("quoted W1 error (mag)", "quoted W2 error (mag)", "W1 scatter over quoted error"):
        real, simulated = figures[name]
        assert 0.97 < simulated / real < 1.2, name
    real, simulated = figures["share of W1 beyond 4 sigma"]
    assert 1 < simulated / real < 3
