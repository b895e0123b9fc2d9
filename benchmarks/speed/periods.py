"""The Lomb-Scargle peak, the adopted period and the features."""

import numpy as np

from benchmarks.catalina import DATA, read_catalina
from benchmarks.plain import periods
from benchmarks.speed import calls
from benchmarks.speed.inputs import SEED
from benchmarks.speed.timing import Call, Query, Race
from benchmarks.wise import read_wise
from wvsdb.formats import read
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.science.periods import gls_peak
from wvsdb.science.simulate.field import FieldDesign, simulate_field

N_STARS = 60
POLE, POLE_POINTS = (270.0, 66.56, 1.0), 10_000


def w1_arrays(prepared):
    return [
        (band.time, band.mag, band.err) for band in (each.first for each in prepared) if len(band.time) >= 10
    ]


def variables(n_stars, **design):
    design = FieldDesign(classes=("EA", "EW", "RR", "CEP"), min_signal_to_noise=15, **design)
    return w1_arrays(prepare(star.curve) for star in simulate_field(n_stars, SEED + 2, design))


def _grid(star):
    grid = gls_peak(*star).grid
    return grid.first, grid.first + grid.step * (grid.size - 1), grid.size


def _same_powers(ours, theirs):
    return np.allclose(ours, theirs, rtol=0, atol=1e-6)


def _peak_races(name, stars, goal, *, with_slower_peers=False):
    grids, ours = list(map(_grid, stars)), Call(calls.gls_powers, stars)
    nifty = Call(periods.peak_powers, periods.nifty_peak, stars, grids)
    yield Race("Python `gls_peak`", name, "nifty-ls", ours, nifty, goal, _same_powers)
    if with_slower_peers:
        for peer, peak in (("light-curve", periods.light_curve_peak), ("astropy", periods.astropy_peak)):
            yield Race(
                "Python `gls_peak`", name, peer, ours, Call(periods.peak_powers, peak, stars, grids), goal
            )
    if goal == 50:
        yield Race(
            "Python `find_period`", name, "nifty-ls, only the peak", Call(calls.find_periods, stars), nifty, 4
        )


def _hard_sets(stars):
    """Each set's name, curves and goal: where the search can prune little, or the visits are few or long."""
    rng = np.random.default_rng(SEED)
    yield f"{len(stars)} of pure noise", [(mjd, rng.normal(12, err), err) for mjd, _, err in stars], 15
    early = variables(N_STARS, span="2010")
    yield f"{len(early)} variables, 2010 only", early, 20
    poles = [np.array(star) for star in variables(6, cone_deg=POLE)]
    thinned = [tuple(star[:, np.sort(rng.permutation(star.shape[1])[:POLE_POINTS])].copy()) for star in poles]
    yield f"{len(poles)} at the ecliptic pole", thinned, 1
    if DATA.is_dir():
        curves = read_catalina().curves
        chosen = w1_arrays(map(prepare, curves[:: len(curves) // N_STARS]))
        yield f"{len(chosen)} real Catalina stars", chosen, 1


def period(inputs, is_large):
    if is_large:
        stars = variables(N_STARS)
        yield from _peak_races(f"{len(stars)} variables", stars, 50)
        if DATA.is_dir():
            real = w1_arrays(star.curve for star in read_wise() if star.period_checked)
            yield from _peak_races(f"{len(real)} real WISE variables", real, 50)
        for hard_set in _hard_sets(stars):
            yield from _peak_races(*hard_set)
    else:
        yield from _peak_races(
            "1 star", w1_arrays(map(prepare, read(inputs.star))), 50, with_slower_peers=True
        )
    name, path, ids = inputs.stars(is_large)
    ours = Query(inputs.unmeasured(), "SELECT * FROM wvsdb.find_period(%s::bigint[])", [ids])
    yield Race(
        "SQL", name, "nifty-ls, only the peak", ours, Call(periods.for_each_star, periods.nifty_peak, path)
    )


def features(inputs, is_large):
    name, path, ids = inputs.stars(is_large)
    beside, theirs = (
        "nifty-ls, the paper's 7 features",
        Call(periods.for_each_star, periods.paper_features, path),
    )
    yield Race("Python", name, beside, Call(calls.features, path), theirs)
    ours = Query(inputs.unmeasured(), "SELECT * FROM wvsdb.compute_features(%s::bigint[])", [ids])
    yield Race("SQL", name, beside, ours, theirs)
