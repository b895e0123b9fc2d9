import numpy as np
import pandas as pd
import pytest

from wvsdb.science.lightcurve.cadence import looks_like_wise


def test_every_real_wise_star_with_whole_visits_is_recognised(public_data):
    rows = pd.read_parquet(public_data / "wise/photometry.parquet", columns=["object_id", "mjd"])
    stars = rows.groupby("object_id").mjd
    assert stars.agg(looks_like_wise)[stars.size() >= 40].all()


def test_no_ground_based_star_is_even_when_moved_into_the_mission(public_data):
    rows = pd.read_parquet(public_data / "catalina_south/photometry.parquet", columns=["object_id", "mjd"])
    assert not rows[:300_000].groupby("object_id").mjd.agg(lambda mjd: looks_like_wise(mjd + 3500)).any()


@pytest.mark.parametrize("step_days", [0.0014, 0.0204, 0.05, 0.1, 0.125, 0.25, 1.0])
def test_other_regular_cadences_are_not(step_days):
    assert not looks_like_wise(58_000 + step_days * np.arange(300))


def test_too_few_times_or_other_years_are_not():
    visit = 0.0655 * np.arange(12)
    assert looks_like_wise(58_000 + visit)
    assert not looks_like_wise(56_000 + visit)
    assert not looks_like_wise(58_000 + visit[:3])
    assert not looks_like_wise([])
