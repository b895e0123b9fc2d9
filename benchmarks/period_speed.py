"""`gls_peak` and `find_period` beside nifty-ls, light-curve and astropy: CPU time on one thread.

python -m benchmarks.period_speed [--no-slow-peers]
"""

import argparse
import math
import time

import light_curve
import nifty_ls
import numpy as np
from astropy.timeseries import LombScargle
from threadpoolctl import threadpool_limits

from benchmarks.catalina import read_catalina
from benchmarks.wise import read_wise
from wvsdb.science.lightcurve.curve import Band
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.science.periods import find_period, gls_peak
from wvsdb.science.simulate.field import FieldDesign, simulate_field

N_ROUNDS, N_STARS, N_FOR_SLOW_PEERS = 5, 60, 8
SEED = 11
VARIABLES = ("EA", "EW", "RR", "CEP")
POLE = (270.0, 66.56, 1.0)
POLE_POINTS = 10_000


def ours(band, _grid):
    return gls_peak(band.time, band.mag, band.err).power


def nifty(band, grid):
    last = grid.first + grid.step * (grid.size - 1)
    found = nifty_ls.lombscargle(band.time, band.mag, band.err, grid.first, last, grid.size, nthreads=1)
    return np.nanmax(found.power)


def light_curve_peer(band, grid):
    """Its fast method is unweighted, and rounds the grid up to a power of two."""
    nyquist = len(band.time) / np.ptp(band.time) / 2
    factor = grid.step * grid.size / nyquist
    return light_curve.Periodogram(peaks=1, resolution=5, max_freq_factor=factor)(band.time, band.mag)


def astropy_peer(band, grid):
    return LombScargle(band.time, band.mag, band.err).power(grid.frequency, method="fast").max()


def milliseconds_a_curve(jobs, n_rounds):
    """Each (function, list of arguments) over its whole list, in turn; the best of the rounds."""
    best = [math.inf] * len(jobs)
    for _ in range(n_rounds):
        for slot, (function, calls) in enumerate(jobs):
            started = time.process_time()
            for arguments in calls:
                function(*arguments)
            best[slot] = min(best[slot], 1e3 * (time.process_time() - started) / len(calls))
    return best


def simulated(n_stars, **design):
    curves = (prepare(star.curve) for star in simulate_field(n_stars, SEED, FieldDesign(**design)))
    return [curve.first for curve in curves if len(curve.first.time) >= 10]


def as_noise(band, rng):
    return Band(band.name, band.time, rng.normal(12, band.err), band.err)


def thinned(band, rng):
    kept = np.sort(rng.choice(len(band.time), min(POLE_POINTS, len(band.time)), replace=False))
    return Band(band.name, band.time[kept], band.mag[kept], band.err[kept])


def curve_sets(real):
    """Each set's name, goal against nifty-ls, and curves."""
    rng = np.random.default_rng(SEED)
    variables = simulated(N_STARS, classes=VARIABLES, min_signal_to_noise=15)
    poles = [thinned(band, rng) for band in simulated(6, classes=VARIABLES, cone_deg=POLE)]
    catalina = read_catalina().curves
    return [
        ("real WISE, period checked", 50, [star.curve.first for star in real if star.period_checked]),
        ("simulated variables", 50, variables),
        ("simulated pure noise", 15, [as_noise(band, rng) for band in variables]),
        (
            "simulated 2010 only",
            20,
            simulated(N_STARS, classes=VARIABLES, min_signal_to_noise=15, span="2010"),
        ),
        ("simulated ecliptic pole", 1, poles + [as_noise(band, rng) for band in poles]),
        ("real Catalina", 1, [prepare(curve).first for curve in catalina[:: len(catalina) // N_STARS]]),
    ]


def with_grids(bands):
    return [(band, gls_peak(band.time, band.mag, band.err).grid) for band in bands]


def both_bands(curve):
    first, second = curve.first, curve.second
    return find_period(first.time, first.mag, first.err, time2=second.time, mag2=second.mag, err2=second.err)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-slow-peers", action="store_true", help="leave out light-curve and astropy")
    options = parser.parse_args()
    real = read_wise()
    print(f"{'ms a curve':27} curves same peak  gls_peak nifty-ls  ratio  goal  light-curve  astropy")
    for name, goal, bands in curve_sets(real):
        calls = with_grids(bands)
        n_same = sum(abs(ours(*call) - nifty(*call)) < 1e-6 for call in calls)
        own_ms, nifty_ms = milliseconds_a_curve([(ours, calls), (nifty, calls)], N_ROUNDS)
        slow_ms = [math.nan, math.nan]
        if not options.no_slow_peers:
            few = calls[:N_FOR_SLOW_PEERS]
            slow_ms = milliseconds_a_curve([(light_curve_peer, few), (astropy_peer, few)], 2)
        print(
            f"{name:27} {len(calls):6} {n_same:9} {own_ms:9.3f} {nifty_ms:8.2f} {nifty_ms / own_ms:6.1f} "
            f"{goal:5} {slow_ms[0]:12.1f} {slow_ms[1]:8.1f}"
        )

    curves = [star.curve for star in real if star.is_steady]
    jobs = [(both_bands, [(curve,) for curve in curves]), (nifty, with_grids(c.first for c in curves))]
    own_ms, nifty_ms = milliseconds_a_curve(jobs, N_ROUNDS)
    print(
        f"\nfind_period, both bands of {len(curves)} real WISE variables: {own_ms:.2f} ms, "
        f"{own_ms / nifty_ms:.2f} of one nifty-ls periodogram of W1 ({nifty_ms:.2f} ms); goal 0.25"
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
