"""One sparsely sampled star: its periodic fit, on a clock that may drift, with a forest on what is left."""

import math
from statistics import NormalDist
from typing import Literal

import numpy as np

from wvsdb.science.arrays import Floats, Ints
from wvsdb.science.forecast.drift import Drift, clock_family, level_family
from wvsdb.science.forecast.result import Event, EventKind, Track
from wvsdb.science.forecast.trees import Recipe, fit_predict
from wvsdb.science.lightcurve.curve import Band, PreparedCurve
from wvsdb.science.lightcurve.noise import MAD_TO_SIGMA
from wvsdb.science.periods import FoldedFit, PeriodSolution, solve_periods

MIN_POINTS = 10
LOST_PHASE_CYCLES = 0.2  # with a timing error this large, an event could be anywhere in the cycle
_VISITS_A_SPAN = 60  # points are grouped into at most this many
_CLOCK_ROUNDS = 3
_RECIPE = Recipe(n_trees=64, input_share=0.6, min_leaf=12, max_depth=8, max_draws=2000, n_levels=128)
_FOREST_WEIGHT = 0.3  # with one mode, most of what is left is noise
# Evenly spread pairs of normal deviates, for the timing and for the noise.
_N_DRAWS = 233
_TIMING_DRAWS = np.array([NormalDist().inv_cdf((i + 0.5) / _N_DRAWS) for i in range(_N_DRAWS)])
_NOISE_DRAWS = _TIMING_DRAWS[(np.arange(_N_DRAWS) * 144 + 72) % _N_DRAWS]
_TIMES_AT_ONCE = 2000
# How far a fit may move a given period: well short of the six-month and yearly aliases.
_GIVEN_CYCLES_A_DAY, _GIVEN_SHARE = 0.001, 0.02


class Star:
    """Fitted to a curve with at least MIN_POINTS in its first band, and to nothing else."""

    def __init__(self, curve: PreparedCurve, given_period_days: float | None = None) -> None:
        self.solution = solution = (
            solve_periods(curve) if given_period_days is None else _solve_near(curve, given_period_days)
        )
        self.bands = [b for b in (curve.first, curve.second) if b is not None and len(b.time) >= MIN_POINTS]
        self._end = max(band.time[-1] for band in self.bands)
        self._visit_days = (self._end - min(band.time[0] for band in self.bands)) / _VISITS_A_SPAN or 1.0
        is_periodic = solution.verdict != "none"
        self._fits = [fit if is_periodic else None for fit in (solution.fit, solution.fit2)]
        # An alias fits the visits as well as the true period does, but not the months between them.
        self.is_aliased = solution.verdict == "ambiguous" and solution.rival_kind not in ("double", "half")
        self._clock: Drift | None = None
        for _ in range(_CLOCK_ROUNDS if is_periodic else 0):
            self._clock = self._refitted_clock()

    @property
    def knowledge(self) -> Literal["phase", "range", "mean"]:
        """What can be told of a time between visits."""
        return "mean" if self.solution.verdict == "none" else "range" if self.is_aliased else "phase"

    def last_visit_mag(self) -> float:
        band = self.bands[0]
        return float(np.median(band.mag[band.time > band.time[-1] - self._visit_days]))

    def track(self, slot: int, time: Floats, level: float) -> tuple[Track, Floats]:
        """What one exposure would measure in a band, and the same forecast without the forest."""
        band, fit = self.bands[slot], self._fits[slot]
        residual = band.mag - self._periodic(slot, band.time)
        mean = float(np.median(residual))
        drift = self._level_drift(band, residual - mean)
        residual -= mean + drift.mean_at(band.time)
        scatter = _scatter(residual, band.err)
        offset, offset_err = drift.at(time)
        correction = self._correction(fit, band.time, np.clip(residual, -3 * scatter, 3 * scatter), time)
        noise = np.hypot(scatter, offset_err)
        shift, shift_err = self._shift(time)
        if self.is_aliased:
            shift_err = np.full(len(time), self.solution.period)
        quantiles = np.empty((3, len(time)))
        for start in range(0, len(time), _TIMES_AT_ONCE):
            part = slice(start, start + _TIMES_AT_ONCE)
            times = (time - shift)[part, None] + shift_err[part, None] * _TIMING_DRAWS
            shapes = fit(times) if fit else np.zeros(times.shape)
            ends = (1 - level) / 2, (1 + level) / 2
            quantiles[0, part] = np.median(shapes, axis=1)
            quantiles[1:, part] = np.quantile(shapes + noise[part, None] * _NOISE_DRAWS, ends, axis=1)
        if self.is_aliased:  # the best period's guess, inside the interval of an unknown phase
            quantiles[0] = np.clip(self._periodic(slot, time), *quantiles[1:])
        quantiles += mean + offset
        return Track(band.name, time, *(quantiles + correction)), quantiles[0]

    def events(self, after: float, n_events: int, extra_err_days: float) -> list[Event]:
        """The next eclipses, or maxima and minima, for as long as their phase is known."""
        fit = self._fits[0]
        if fit is None or self.is_aliased or not n_events:
            return []
        first = math.floor((after - self._lateness(np.array([after]))[0] - fit.epoch) / fit.period) - 1
        events = []
        for kind, phase, place_err_cycles in self._turning_points(fit):
            time = fit.epoch + fit.period * (first + phase + np.arange(n_events + 3))
            shift, shift_err = self._shift(time)
            errs = np.sqrt(shift_err**2 + (place_err_cycles * fit.period) ** 2 + extra_err_days**2)
            mag = float(fit.at_phase(phase))
            events += [
                Event(kind, float(t), float(err), mag) for t, err in zip(time + shift, errs, strict=True)
            ]
        coming = sorted((event for event in events if event.time >= after), key=lambda event: event.time)
        return [event for event in coming[:n_events] if event.time_err_days < LOST_PHASE_CYCLES * fit.period]

    def _turning_points(self, fit: FoldedFit) -> list[tuple[EventKind, float, float]]:
        """Each event's kind and phase, and how badly the fit's shape places it, in cycles."""
        band, n = self.bands[0], len(fit.mag)
        noise = _scatter(band.mag - self._periodic(0, band.time), band.err) * math.sqrt(2 / len(band.time))
        if self.solution.shape != "eclipsing":
            # A broad extremum moves by the error of the slope, over the curvature.
            n_harmonics = max(2, int((2 * np.abs(np.fft.rfft(fit.mag)[1:]) / n > noise).sum()))
            slope_err = 2 * np.pi * noise * math.sqrt(sum(k**2 for k in range(2, n_harmonics + 2)))
            curvature = np.abs(np.roll(fit.mag, 8) + np.roll(fit.mag, -8) - 2 * fit.mag) * (n / 8) ** 2
            places: dict[EventKind, int] = {
                "maximum": int(fit.mag.argmin()),
                "minimum": int(fit.mag.argmax()),
            }
            return [(kind, i / n, min(slope_err / (curvature[i] + 1e-12), 0.1)) for kind, i in places.items()]
        points: list[tuple[EventKind, float, float]] = []
        points.append(("primary eclipse", _middle_phase(fit.mag, int(fit.mag.argmax())), 0.0))
        from_primary = np.roll(fit.mag, -fit.mag.argmax())
        floors = np.minimum.accumulate(from_primary), np.minimum.accumulate(from_primary[::-1])[::-1]
        depth = np.roll(from_primary - np.maximum(*floors), fit.mag.argmax())
        if depth.max() > 10 * noise:
            # It is timed by fewer points or gentler slopes than the clock as a whole.
            width = np.mean(depth > depth.max() / 2)
            err = noise * math.sqrt(width) / depth.max()
            points.append(("secondary eclipse", _middle_phase(depth, int(depth.argmax())), err))
        return points

    def _lateness(self, time: Floats) -> Floats:
        return self._clock.mean_at(time) * self.solution.period if self._clock else np.zeros(len(time))

    def _shift(self, time: Floats) -> tuple[Floats, Floats]:
        """How late the star's clock is, and the error of that, in days."""
        if self._clock is None:
            return np.zeros(len(time)), np.zeros(len(time))
        cycles, err = self._clock.at(time)
        return cycles * self.solution.period, err * self.solution.period

    def _periodic(self, slot: int, time: Floats) -> Floats:
        fit = self._fits[slot]
        return fit(time - self._lateness(time)) if fit else np.zeros(len(time))

    def _visits(self, time: Floats) -> Ints:
        return np.array((self._end - time) / self._visit_days, np.int64)

    def _refitted_clock(self) -> Drift | None:
        """One Gauss-Newton step for each visit's lateness, with its mean magnitude free to differ a little."""
        information, pull, times, counts = np.zeros((4, _VISITS_A_SPAN + 1))
        for band, fit in zip(self.bands, self._fits, strict=False):
            if fit is None:
                continue
            phase, visit = fit.phase(band.time - self._lateness(band.time)), self._visits(band.time)
            residual = band.mag - fit.at_phase(phase)
            slope = (fit.at_phase(phase - 0.001) - fit.at_phase(phase + 0.001)) / 0.002
            weight = _weights(residual, band.err)
            w, ws, wr, wss, wsr = (
                np.bincount(visit, weight * each, len(counts))
                for each in (1, slope, residual, slope**2, slope * residual)
            )
            offsets = wr[w > 0] / w[w > 0]
            w = w + 1 / max((MAD_TO_SIGMA * np.median(np.abs(offsets))) ** 2, 1e-12)
            information += wss - ws**2 / w
            pull += wsr - ws * wr / w
            times += np.bincount(visit, band.time, len(counts))
            counts += np.bincount(visit, minlength=len(counts))
        timed = information > 1
        if not timed.any():
            self.is_aliased = True
            return None
        time = times[timed] / counts[timed]
        cycles = self._lateness(time) / self.solution.period + pull[timed] / information[timed]
        return Drift(clock_family, time, cycles, information[timed] ** -0.5)

    def _level_drift(self, band: Band, residual: Floats) -> Drift:
        visit = np.unique(self._visits(band.time), return_inverse=True)[1]
        counts = np.bincount(visit)
        medians = np.array([np.median(residual[visit == each]) for each in range(len(counts))])
        weight = _weights(residual - medians[visit], band.err)
        total = np.bincount(visit, weight)
        means = np.bincount(visit, weight * residual) / total
        return Drift(
            level_family,
            np.bincount(visit, band.time) / counts,
            means,
            np.sqrt(1.0 / total, dtype=np.float64),
        )

    def _correction(self, fit: FoldedFit | None, known: Floats, residual: Floats, asked: Floats) -> Floats:
        """A forest on the phases and the date finds what the fit's shape lacks, such as a second mode."""
        if fit is None:
            return np.zeros(len(asked))
        time = np.concatenate((known, asked))
        phase = fit.phase(time - self._lateness(time))
        inputs = [phase, (phase + 0.5) % 1, fit.at_phase(phase), time]
        if not math.isnan(second := self.solution.second_period):
            angle = 2 * np.pi * (time - fit.epoch) / second
            inputs += [np.cos(angle + turn) for turn in np.arange(4) * np.pi / 4]
        matrix, n = np.column_stack(inputs), len(known)
        weight = _FOREST_WEIGHT if math.isnan(second) else 1.0
        return (
            weight
            * fit_predict(matrix[:n], residual, residual[:, None], matrix[n:], _RECIPE).predictions[:, 0]
        )


def _solve_near(curve: PreparedCurve, period_days: float) -> PeriodSolution:
    """The best fit close to a period. If none beats the noise, one at half or twice it keeps the same time."""
    share = min(_GIVEN_CYCLES_A_DAY * period_days, _GIVEN_SHARE)
    for centre_days in (period_days, period_days / 2, period_days * 2):
        solution = solve_periods(curve, centre_days * (1 - share), centre_days * (1 + share))
        if solution.verdict != "none":
            break
    return solution


def _scatter(residual: Floats, err: Floats) -> float:
    """From the 90th percentile, which heeds the tails that an interval must hold but not a wild frame."""
    return max(float(np.quantile(np.abs(residual), 0.9)) / 1.645, 0.5 * float(np.median(err)))


def _weights(residual: Floats, err: Floats) -> Floats:
    """Inverse variances, with the errors scaled to the scatter and outliers discounted."""
    sigma = err * max(MAD_TO_SIGMA * float(np.median(np.abs(residual) / err)), 0.5)
    weights: Floats = 1 / np.maximum(sigma, np.abs(residual) / 2.5) ** 2
    return weights


def _middle_phase(mag: Floats, deepest: int) -> float:
    """The centre of a dip, whose bottom may be flat."""
    n = len(mag)
    centred = np.roll(mag, n // 2 - deepest)
    depth = np.maximum(centred - (centred[n // 2] - 0.2 * np.ptp(mag)), 0)
    start, end = n // 2 - np.argmin(depth[n // 2 :: -1] > 0), n // 2 + np.argmin(depth[n // 2 :] > 0)
    middle = np.average(np.arange(start, end + 1), weights=depth[start : end + 1] + 1e-300)
    return float(middle - n // 2 + deepest) / n
