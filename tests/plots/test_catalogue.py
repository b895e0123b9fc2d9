import numpy as np

from wvsdb.plots import catalogue


def points(figure):
    return {line.get_label(): line.get_xydata().tolist() for line in figure.axes[0].lines}


def test_east_is_left_and_a_field_across_ra_0_is_whole():
    field = catalogue.sky_map([359.5, 0.5, np.nan], [10, 11, np.nan], ["EA", "RR", "RR"])
    assert points(field) == {"EA": [[359.5, 10]], "RR": [[360.5, 11]]}
    assert field.axes[0].xaxis_inverted()
    sky = catalogue.sky_map([90, 270], [0, 90], ["EA", "mine"])
    assert points(sky) == {"EA": [[np.pi / 2, 0]], "mine": [[-np.pi / 2, np.pi / 2]]}


def test_only_stars_with_a_period_are_drawn_and_all_of_them_are_counted():
    periods = [0.5, np.nan, 1e-9, 1e9]
    assert catalogue.period_counts(periods).sum() == 3
    assert points(catalogue.period_amplitude(periods[:2], [0.3, 0.1], ["RR", "IRR"])) == {"RR": [[0.5, 0.3]]}
    counts = {"RR": catalogue.period_counts(periods), "IRR": catalogue.period_counts([np.nan])}
    assert [axes.get_title() for axes in catalogue.period_histograms(counts).axes] == ["RR (3)"]
