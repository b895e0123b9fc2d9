import numpy as np
import pytest

from wvsdb.science.forecast.drift import Drift, clock_family, level_family


@pytest.mark.parametrize("family", [clock_family, level_family])
def test_both_ways_to_the_mean_agree_and_follow_the_visits(family):
    visits = np.arange(20) * 182.0
    values = 0.1 * np.sin(visits / 900)
    drift = Drift(family, visits, values, np.full(20, 0.003))
    times = np.linspace(-100, 4500, 400)
    np.testing.assert_allclose(drift.mean_at(times), drift.at(times)[0], atol=1e-8)
    np.testing.assert_allclose(drift.mean_at(visits), values, atol=0.006)  # twice the errors
