"""What smooth light curves look like: the priors that tell an orbit from a pulsation.

A wave is one rise and fall, so half an orbit. With x its phase from the faintest point of its
sinusoid, and A that sinusoid's amplitude, the magnitude is

    A (cos x + Re(conj(z) exp(2ix)) + Re(conj(z)^2 exp(3ix)) + ...).

A binary is symmetric with sharp minima: z is real and positive, and odd multiples of x / 2 make its
minima unequal. A pulsator brightens faster than it fades: z has a positive imaginary part.
"""

from typing import NamedTuple

import numpy as np

from wvsdb.science.arrays import Floats


class Template(NamedTuple):
    """Periods and amplitudes are lognormal; shapes are Gaussian, in units of A."""

    is_orbit: float
    share: float  # of all periodic stars
    wave_days: float
    wave_width: float
    amplitude_mag: float
    amplitude_width: float
    sharpness: float  # Re z
    sharpness_per_mag: float  # of A: deeper contact binaries have sharper minima
    sharpness_sigma: float
    skew: float  # Im z
    skew_sigma: float
    decay: float  # of those sigmas, from one harmonic to the next
    inequality_sigma: float  # of the two minima


# fmt: off
_BOTH = {
    "any wave":     Template(0, 0.08, 5.0,  2.3,  0.08, 1.4,  0.0,   0.0, 0.18, 0.03, 0.18, 0.55, 0.0),
    "Mira":         Template(0, 0.03, 290., 0.45, 0.45, 0.8,  0.0,   0.0, 0.10, 0.05, 0.10, 0.5,  0.0),
    "W UMa":        Template(1, 0.32, 0.17, 0.25, 0.15, 0.6,  0.02,  1.1, 0.06, 0.0,  0.03, 0.6,  0.10),
    "even W UMa":   Template(1, 0.04, 0.17, 0.25, 0.17, 0.5,  0.02,  0.9, 0.12, 0.0,  0.02, 0.5,  0.01),
    "beta Lyrae":   Template(1, 0.11, 0.32, 0.55, 0.11, 0.7,  0.12,  0.8, 0.12, 0.0,  0.03, 0.65, 0.30),
    "giant binary": Template(1, 0.01, 3.0,  1.5,  0.08, 0.9,  0.05,  1.0, 0.12, 0.0,  0.04, 0.65, 0.30),
    "ellipsoidal":  Template(1, 0.01, 0.4,  0.8,  0.025, 0.7, 0.05,  0.0, 0.08, 0.0,  0.04, 0.5,  0.15),
    "Algol":        Template(1, 0.07, 0.55, 0.9,  0.10, 0.8,  0.62,  0.0, 0.15, 0.0,  0.03, 0.95, 0.45),
    "close twins":  Template(1, 0.04, 0.5,  0.7,  0.11, 0.7,  0.48,  0.0, 0.15, 0.0,  0.02, 0.8,  0.05),
}
_OPTICAL = {
    "Cepheid":      Template(0, 0.03, 4.0,  1.2,  0.25, 0.6,  -0.1,  0.0, 0.15, 0.20, 0.18, 0.65, 0.0),
    "RRab":         Template(0, 0.12, 0.57, 0.17, 0.25, 0.5,  -0.22, 0.0, 0.14, 0.35, 0.12, 0.8,  0.0),
    "RRc":          Template(0, 0.10, 0.32, 0.16, 0.19, 0.3,  0.0,   0.0, 0.05, 0.11, 0.07, 0.7,  0.0),
    "delta Scuti":  Template(0, 0.02, 0.10, 0.4,  0.10, 1.0,  -0.1,  0.0, 0.10, 0.20, 0.14, 0.55, 0.0),
}
_INFRARED = {
    "Cepheid":      Template(0, 0.08, 5.0,  1.0,  0.13, 0.65, 0.1,   0.0, 0.10, 0.06, 0.09, 0.55, 0.0),
    "RRab":         Template(0, 0.12, 0.57, 0.17, 0.11, 0.35, 0.15,  0.0, 0.18, 0.20, 0.15, 0.65, 0.0),
    "RRc":          Template(0, 0.07, 0.32, 0.16, 0.05, 0.35, 0.03,  0.0, 0.08, 0.05, 0.08, 0.55, 0.0),
    "delta Scuti":  Template(0, 0.02, 0.10, 0.4,  0.03, 0.8,  0.05,  0.0, 0.12, 0.10, 0.12, 0.55, 0.0),
}
# fmt: on

# [1 if infrared, template, field]
TEMPLATES = np.array([[*_BOTH.values(), *own.values()] for own in (_OPTICAL, _INFRARED)], np.float64)
_DAYS, _WIDTH = (Template._fields.index(name) for name in ("wave_days", "wave_width"))


def templates_near(wave_frequency: float, infrared: bool) -> Floats:
    """The rows for stars that could have this period. The broad ones always stay."""
    rows = TEMPLATES[int(infrared)]
    width = rows[:, _WIDTH]
    near: Floats = rows[(np.abs(np.log(rows[:, _DAYS] * wave_frequency)) < 4.5 * width) | (width >= 1.5)]
    return near
