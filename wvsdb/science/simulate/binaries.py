"""Eclipsing binaries: two tidally stretched stars on a Kepler orbit.

Past 3 microns limb darkening is weak and surface brightness is nearly proportional to temperature, so a
cool companion gives a far deeper secondary eclipse and larger tides than it does in the optical.
"""

from dataclasses import dataclass, replace

import numpy as np

from wvsdb.science.arrays import Floats
from wvsdb.science.simulate.signal import (
    Rng,
    Signal,
    cycles,
    draw_epoch,
    intensity_mean,
    log_normal,
    log_uniform,
    smooth_noise,
)

_SAMPLES = 256


@dataclass(frozen=True, slots=True)
class Binary:
    """Radii are in units of the semi-major axis. Star 1 is the hotter, eclipsed at phase 0."""

    radius1: float
    radius2: float
    brightness_ratio: float  # of the surfaces, star 2 over star 1
    mass_ratio: float  # star 2 over star 1
    cos_inclination: float
    eccentricity: float = 0.0
    periastron_rad: float = 0.0  # from the primary eclipse
    darkening: float = 1.35  # the tides' change of light over their change of area


def _overlap(separation: Floats, radius1: float, radius2: float) -> Floats:
    """The common area of two discs, over pi."""
    d = np.clip(separation, abs(radius1 - radius2) + 1e-9, radius1 + radius2)
    angle1 = np.arccos(np.clip((d**2 + radius1**2 - radius2**2) / (2 * d * radius1), -1, 1))
    angle2 = np.arccos(np.clip((d**2 + radius2**2 - radius1**2) / (2 * d * radius2), -1, 1))
    segments = radius1**2 * (angle1 - np.sin(2 * angle1) / 2) + radius2**2 * (angle2 - np.sin(2 * angle2) / 2)
    area: Floats = segments / np.pi
    return area


def binary_curve(binary: Binary) -> tuple[Floats, Floats]:
    """Phases from 0 to 1, crowded into the eclipses, and the magnitudes there."""
    even = np.linspace(0, 2 * np.pi, _SAMPLES + 1)
    angle = even - 0.46 * np.sin(2 * even)
    e, r1, r2 = binary.eccentricity, binary.radius1, binary.radius2
    half_true_anomaly = (angle - binary.periastron_rad) / 2
    eccentric_anomaly = 2 * np.arctan2(
        np.sqrt(1 - e) * np.sin(half_true_anomaly), np.sqrt(1 + e) * np.cos(half_true_anomaly)
    )
    mean_anomaly = np.unwrap(eccentric_anomaly - e * np.sin(eccentric_anomaly))
    distance = 1 - e * np.cos(eccentric_anomaly)

    towards_us = np.sqrt(1 - binary.cos_inclination**2) * np.cos(angle)
    hidden = _overlap(distance * np.sqrt(1 - towards_us**2), r1, r2)
    light1, light2 = r1**2, binary.brightness_ratio * r2**2
    tide = binary.darkening * towards_us**2 / distance**3
    shown1 = 1 - np.minimum(tide * _stretch(r1, 1 / binary.mass_ratio), 0.4)
    shown2 = 1 - np.minimum(tide * _stretch(r2, binary.mass_ratio), 0.4)
    heating = min(0.1 * r1**2 * (binary.brightness_ratio**-3 - 1), 0.12)
    shown2 *= 1 + heating * (1 - towards_us) / distance**2
    flux = shown1 * (light1 - hidden * (towards_us > 0))
    flux += shown2 * (light2 - binary.brightness_ratio * hidden * (towards_us < 0))
    return (mean_anomaly - mean_anomaly[0]) / (2 * np.pi), -2.5 * np.log10(flux)


def _roche_radius(mass_ratio: float) -> float:
    """Eggleton's radius of the lobe of a star with this fraction of its companion's mass."""
    root = float(np.cbrt(mass_ratio))
    return 0.49 * root**2 / (0.6 * root**2 + float(np.log1p(root)))


def _stretch(radius: float, mass_ratio: float) -> float:
    """The share of its area that a star loses end on. Near its lobe it grows a point, which doubles that."""
    filling = min(radius / _roche_radius(mass_ratio), 1.1)
    return 1.5 * radius**3 / mass_ratio * (1 + filling**4)


def _observe(rng: Rng, time: Floats, binary: Binary, period_days: float, spot_mag: float) -> Signal:
    phases, template = binary_curve(replace(binary, darkening=rng.uniform(1, 1.55)))
    epoch_day = draw_epoch(rng, period_days)
    # Mass transfer and third bodies shift the eclipses of close pairs by minutes to an hour.
    wander_cycles = log_uniform(rng, 0.001, 0.04) * (binary.radius1 + binary.radius2) / max(period_days, 1)
    phase = cycles(rng, time, period_days, epoch_day, wander_cycles) % 1
    mean_mag = intensity_mean(np.interp(np.arange(_SAMPLES) / _SAMPLES, phases, template))
    mag = np.interp(phase, phases, template) - mean_mag
    timescale_days = log_uniform(rng, 100, 1500)
    longitude_rad = rng.uniform(0, 2 * np.pi) + smooth_noise(rng, time, timescale_days)
    spots = np.cos(2 * np.pi * phase + longitude_rad) + 0.6 * smooth_noise(rng, time, timescale_days)
    mag += spot_mag * spots
    colour_mag = rng.normal(-0.025, 0.022) + (rng.random() < 0.1) * rng.uniform(0, 0.2)  # M dwarfs, gas
    w2 = mag * rng.normal(0.99, 0.02)
    return Signal(mag, w2, colour_mag, float(np.ptp(template)), period_days, epoch_day)


def detached(rng: Rng, time: Floats) -> Signal:
    """Two stars well inside their lobes: twins, unequal pairs and eccentric orbits."""
    period_days = log_normal(rng, 2.6, 0.45, 0.2, 200)
    mass_sun = log_normal(rng, 1.1 * min(period_days, 3) ** 0.45, 0.2, 0.2, 12)
    mass_ratio = rng.uniform(0.85, 1) if rng.random() < 0.45 else rng.uniform(0.3, 0.9)
    axis_sun = 4.21 * (mass_sun * (1 + mass_ratio) * period_days**2) ** (1 / 3)
    swelling = log_uniform(rng, 1, 1.4 + 0.5 * period_days**0.7)
    radius1 = min(mass_sun**0.75 * swelling / axis_sun, rng.uniform(0.22, 0.31))
    radius2 = min(radius1 * mass_ratio**0.9 * log_normal(rng, 1, 0.09, 0.5, 1.6), 0.28)
    reach = radius1 + radius2
    eccentricity = 0.0
    if rng.random() < np.interp(reach, (0.1, 0.25, 0.45), (0.85, 0.45, 0.05)):
        eccentricity = max(0.75 - 1.5 * reach, 0.05) * rng.random() ** 1.5
    brightness_ratio = min(mass_ratio**0.65 * rng.normal(1, 0.05), 1)
    cos_inclination = 0.7 * reach * rng.random() ** 1.3
    periastron_rad = rng.uniform(0, 2 * np.pi)
    binary = Binary(
        radius1, radius2, brightness_ratio, mass_ratio, cos_inclination, eccentricity, periastron_rad
    )
    spot_mag = log_uniform(rng, 0.002, 0.025) if mass_sun < 1.3 else 0.001
    return _observe(rng, time, binary, period_days, spot_mag)


def semidetached(rng: Rng, time: Floats) -> Signal:
    """A classical Algol: a hot star and a cool subgiant that fills its lobe."""
    period_days = log_normal(rng, 2.4, 0.36, 0.5, 100)
    mass_ratio = log_uniform(rng, 0.08, 0.55)
    radius2 = 0.96 * _roche_radius(mass_ratio)
    radius1 = min(log_normal(rng, 0.3, 0.09, 0.15, 0.5) * period_days**-0.55, 0.33)
    cos_inclination = 0.62 * (radius1 + radius2) * rng.random()
    binary = Binary(radius1, radius2, rng.uniform(0.3, 0.7), mass_ratio, cos_inclination)
    return _observe(rng, time, binary, period_days, log_uniform(rng, 0.002, 0.015))


def near_contact(rng: Rng, time: Floats) -> Signal:
    """A beta Lyrae star: both nearly fill their lobes, at different temperatures."""
    period_days = (
        log_normal(rng, 0.65, 0.18, 0.35, 3) if rng.random() < 0.65 else log_normal(rng, 1.7, 0.5, 0.6, 100)
    )
    mass_ratio = rng.uniform(0.25, 0.95)
    radius1 = _roche_radius(1 / mass_ratio) * rng.uniform(0.8, 1)
    radius2 = _roche_radius(mass_ratio) * rng.uniform(0.85, 1)
    binary = Binary(radius1, radius2, rng.uniform(0.5, 0.92), mass_ratio, rng.uniform(0, 0.52))
    return _observe(rng, time, binary, period_days, log_uniform(rng, 0.002, 0.015))


def contact(rng: Rng, time: Floats) -> Signal:
    """A W UMa star: one envelope at one temperature, with spots that make the maxima unequal."""
    period_days = 0.2 + log_normal(rng, 0.16, 0.28, 0.015, 1.3)
    mass_ratio = log_normal(rng, 0.36, 0.26, 0.07, 1)
    overfill = rng.uniform(0.98, 1.1)
    radius1, radius2 = overfill * _roche_radius(1 / mass_ratio), overfill * _roche_radius(mass_ratio)
    brightness_ratio = rng.uniform(0.9, 1)
    if rng.random() < 0.5:  # in W-type systems the smaller star is the hotter
        radius1, radius2, mass_ratio = radius2, radius1, 1 / mass_ratio
    binary = Binary(radius1, radius2, brightness_ratio, mass_ratio, rng.uniform(0, 0.72))
    return _observe(rng, time, binary, period_days, log_uniform(rng, 0.002, 0.015))


def ellipsoidal(rng: Rng, time: Floats) -> Signal:
    """A close pair seen too far from its plane to eclipse."""
    period_days = log_normal(rng, 1.5, 0.5, 0.4, 100)
    mass_ratio = rng.uniform(0.4, 1.5)
    radius1 = _roche_radius(1 / mass_ratio) * rng.uniform(0.65, 0.95)
    radius2 = rng.uniform(0.02, 0.15)
    cos_inclination = rng.uniform(radius1 + radius2, 0.75)
    binary = Binary(radius1, radius2, rng.uniform(0.6, 1), mass_ratio, cos_inclination)
    return _observe(rng, time, binary, period_days, log_uniform(rng, 0.001, 0.008))
