"""Seeded fields of simulated stars. Star `i` of a seed is the same whatever the size of the field."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wvsdb.errors import InputError
from wvsdb.science.classes import top_level
from wvsdb.science.lightcurve.barycentre import JD_MINUS_MJD, barycentric_mjd
from wvsdb.science.lightcurve.curve import WISE, WISE_BANDS, LightCurve, PositionOrigin, Series
from wvsdb.science.simulate.cadence import SPANS, Cadence, Span, wise_cadence
from wvsdb.science.simulate.photometry import Columns, observe
from wvsdb.science.simulate.populations import Population, select_populations
from wvsdb.science.simulate.signal import Rng

WHOLE_SKY = (0.0, 90.0, 180.0)
_MAX_DRAWS = 2000
_DRAWS_PER_POPULATION = 100
_PLASTIC_NUMBER = 1.324717957244746  # steps of its powers spread points evenly over a square


@dataclass(frozen=True, slots=True)
class FieldDesign:
    """What to simulate. The default is every class over the whole sky and mission, in both bands."""

    classes: Sequence[str] | None = None  # class or subclass codes
    span: Span = "full"
    columns: Columns = Columns()  # noqa: RUF009 (frozen)
    w1_mags: tuple[float, float] | None = None  # draw evenly between these, not as each class is found
    min_signal_to_noise: float = 0.0  # redraw a variable until its variation is this clear
    cone_deg: tuple[float, float, float] = WHOLE_SKY  # RA, Dec and radius of the field

    def __post_init__(self) -> None:
        select_populations(self.classes)
        if isinstance(self.span, str) and self.span not in SPANS:
            raise InputError(f"There is no mission span {self.span!r}. Choose from {', '.join(SPANS)}.")
        if self.w1_mags is not None and not 2 <= self.w1_mags[0] <= self.w1_mags[1] <= 18:
            raise InputError(f"W1 magnitudes {self.w1_mags} must run from bright to faint, within 2 to 18.")
        ra_deg, dec_deg, radius_deg = self.cone_deg
        if not (0 <= ra_deg <= 360 and -90 <= dec_deg <= 90 and 0 < radius_deg <= 180):
            raise InputError(
                f"The cone {self.cone_deg} needs RA 0 to 360, Dec -90 to 90 and a radius up to 180 degrees."
            )


@dataclass(frozen=True, slots=True)
class Truth:
    """What was put in. A number that does not apply is NaN."""

    label: str  # the most specific class code
    kind: str  # the physical population, such as "semidetached" or "quasar"
    period_days: float  # the orbit, for a binary
    second_period_days: float
    epoch_bjd: float  # primary minimum, or a pulsator's maximum
    amplitude_mag: float  # W1, peak to peak, before blending
    w1_mag: float  # intensity mean, before blending and saturation
    w2_mag: float
    blend_fraction: float
    signal_to_noise: float  # of the variation over all clean exposures; near 0 for a constant

    @property
    def class_code(self) -> str:
        return top_level(self.label)

    @property
    def subclass(self) -> str | None:
        return None if self.label == self.class_code else self.label


@dataclass(frozen=True, slots=True)
class SimulatedStar:
    curve: LightCurve
    truth: Truth


def field_position_deg(index: int, seed: int, cone_deg: tuple[float, float, float]) -> tuple[float, float]:
    """RA and Dec from an even sequence, so that no two stars of a field fall on one another."""
    start = np.random.default_rng(seed).random(2)
    area, turn = (start + index / np.array([_PLASTIC_NUMBER, _PLASTIC_NUMBER**2])) % 1
    ra, dec, radius = map(math.radians, cone_deg)
    away = 2 * math.asin(math.sqrt(area) * math.sin(radius / 2))
    east, north = math.sin(away) * math.sin(2 * math.pi * turn), math.sin(away) * math.cos(2 * math.pi * turn)
    outward = math.cos(away) * math.cos(dec) - north * math.sin(dec)
    up = math.cos(away) * math.sin(dec) + north * math.cos(dec)
    ra_deg = round(math.degrees(ra + math.atan2(east, outward)), 7) % 360
    return ra_deg, round(math.degrees(math.atan2(up, math.hypot(east, outward))), 7)


def draw_population(rng: Rng, design: FieldDesign) -> Population:
    populations = select_populations(design.classes)
    bounds = np.cumsum([each.weight for each in populations])
    return populations[int(np.searchsorted(bounds, bounds[-1] * rng.random()))]


def simulate_on_cadence(
    rng: Rng,
    population: Population,
    cadence: Cadence,
    name: str,
    ra_deg: float,
    dec_deg: float,
    design: FieldDesign,
) -> SimulatedStar:
    """One star of a population, observed at the given frames."""
    time = barycentric_mjd(cadence.mjd, np.zeros(len(cadence.mjd), np.int64), ra_deg, dec_deg)
    signal = population.source(rng, time)
    w1_mag = rng.triangular(*population.w1_mags) if design.w1_mags is None else rng.uniform(*design.w1_mags)
    reddening_mag = rng.exponential(0.08 if rng.random() < 0.2 else 0.01)
    w2_mag = w1_mag - signal.colour_mag - reddening_mag
    true_mag = np.array([w1_mag + signal.w1, w2_mag + signal.w2])
    seen = observe(rng, cadence, true_mag, ra_deg, dec_deg, design.columns)
    truth = Truth(
        population.label,
        population.kind,
        signal.period_days,
        signal.second_period_days,
        signal.epoch_day + JD_MINUS_MJD,
        signal.amplitude_mag,
        w1_mag,
        w2_mag,
        seen.blend_fraction,
        seen.signal_to_noise,
    )
    series = (Series(WISE, WISE_BANDS, seen.exposures),)
    return SimulatedStar(LightCurve(name, series, ra_deg, dec_deg, PositionOrigin.GIVEN, name), truth)


def simulate_star(index: int, seed: int, design: FieldDesign | None = None) -> SimulatedStar:
    """Star number `index` of the field that `seed` and `design` define. It has at least one exposure."""
    design = design or FieldDesign()
    if index < 0 or seed < 0:
        raise InputError(f"The seed ({seed}) and the star's number ({index}) may not be negative.")
    rng = np.random.default_rng([seed, index, 1])
    ra_deg, dec_deg = field_position_deg(index, seed, design.cone_deg)
    cadence = wise_cadence(rng, ra_deg, dec_deg, design.span)
    if len(cadence.mjd) == 0:
        raise InputError(
            f"WISE did not pass over the star during MJD {design.span}. Give a span of 250 days or more."
        )
    for draw in range(_MAX_DRAWS):
        if draw % _DRAWS_PER_POPULATION == 0:  # a quasar, say, never changes within one visit
            population = draw_population(rng, design)
        star = simulate_on_cadence(
            rng, population, cadence, f"SIM-{seed}-{index:06d}", ra_deg, dec_deg, design
        )
        is_clear = population.label == "CST" or star.truth.signal_to_noise >= design.min_signal_to_noise
        if is_clear and star.curve.n_exposures:
            return star
    raise InputError(
        f"No {population.label} star came out detectable in {_MAX_DRAWS} draws. "
        "Ask for brighter stars or a lower signal-to-noise ratio."
    )


def simulate_field(n_stars: int, seed: int, design: FieldDesign | None = None) -> Iterator[SimulatedStar]:
    """The first `n_stars` of a field, one at a time."""
    return (simulate_star(index, seed, design) for index in range(n_stars))
