"""Groups of alike stars among those that a model does not recognise."""

import numpy as np

from wvsdb.science.arrays import Floats, Ints
from wvsdb.science.features import FEATURE_INDEX

MIN_CLUSTER_STARS = 8
# Each feature with the difference in it that makes two stars look unlike; in dex for the first two.
_LOG_SCALES = {"cycle_days": 0.3, "range_mag": 0.4}
_SCALES = {"colour_mag": 0.3, "body_skew": 1.0, "a2_sin": 0.4, "a2_cos": 0.4, "residual_share": 0.5}


def find_clusters(values: Floats) -> list[Ints]:
    """Dense groups of these rows of all features, largest first, each with its most typical star first.

    Stars with a period and stars without are grouped apart, since the latter's fold means nothing.
    """
    from sklearn.cluster import HDBSCAN

    def column(name: str) -> Floats:
        return values[:, FEATURE_INDEX[name]]

    points = np.column_stack(
        [np.log10(np.maximum(column(name), 1e-4)) / scale for name, scale in _LOG_SCALES.items()]
        + [column(name) / scale for name, scale in _SCALES.items()]
    )
    points = np.nan_to_num(points, posinf=0, neginf=0)
    has_period = column("period_security") > 0
    of_the_fold = [
        name in ("cycle_days", "a2_sin", "a2_cos", "residual_share") for name in (*_LOG_SCALES, *_SCALES)
    ]
    points[np.outer(~has_period, of_the_fold)] = 0

    clusters = []
    for stars in (np.flatnonzero(has_period), np.flatnonzero(~has_period)):
        if len(stars) < MIN_CLUSTER_STARS:
            continue
        size = max(MIN_CLUSTER_STARS, len(stars) // 50)
        found = HDBSCAN(size, min_samples=3, copy=True).fit_predict(points[stars])
        if found.max() < 0:  # no parts stand out, so the whole may be one group
            found = HDBSCAN(size, allow_single_cluster=True, copy=True).fit_predict(points[stars])
        for number in range(found.max() + 1):
            members = stars[found == number]
            offsets = points[members] - np.median(points[members], axis=0)
            clusters.append(members[np.argsort((offsets**2).sum(axis=1))])
    return sorted(clusters, key=len, reverse=True)
