"""What smooth light curves look like: the priors that tell an orbit from a pulsation.

A wave is one rise and fall, so half an orbit. With x its phase from the faintest point of its
sinusoid, and A that sinusoid's amplitude, the magnitude is

    A (cos x + Re(conj(z) exp(2ix)) + Re(conj(z)^2 exp(3ix)) + ...).

A binary is symmetric with sharp minima: z is real and positive, and odd multiples of x / 2 make its
minima unequal. A pulsator brightens faster than it fades: z has a positive imaginary part.
"""

from typing import NamedTuple

import numpy as np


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
    "other wave":    Template(0, 0.12, 8.0,  2.2,  0.10, 1.4, 0.0,  0.0, 0.18, 0.05, 0.18, 0.55, 0.0),
    "W UMa":         Template(1, 0.36, 0.17, 0.25, 0.15, 0.6, 0.02, 1.1, 0.06, 0.0,  0.03, 0.6,  0.10),
    "beta Lyrae":    Template(1, 0.12, 0.32, 0.55, 0.11, 0.7, 0.12, 0.8, 0.12, 0.0,  0.03, 0.65, 0.30),
    "giant binary":  Template(1, 0.01, 3.0,  1.5,  0.08, 0.9, 0.05, 1.0, 0.12, 0.0,  0.04, 0.65, 0.30),
    "Algol":         Template(1, 0.10, 0.55, 0.9,  0.10, 0.8, 0.62, 0.0, 0.15, 0.0,  0.03, 0.95, 0.45),
}
_OPTICAL = {
    "RRab":          Template(0, 0.12, 0.57, 0.17, 0.25, 0.5, -0.22, 0.0, 0.14, 0.35, 0.12, 0.8,  0.0),
    "RRc":           Template(0, 0.10, 0.32, 0.16, 0.19, 0.3, 0.0,   0.0, 0.05, 0.11, 0.07, 0.7,  0.0),
    "delta Scuti":   Template(0, 0.01, 0.10, 0.45, 0.10, 1.0, -0.1,  0.0, 0.10, 0.20, 0.14, 0.55, 0.0),
}
_INFRARED = {
    "RRab":          Template(0, 0.12, 0.57, 0.17, 0.11, 0.35, 0.15, 0.0, 0.18, 0.20, 0.15, 0.65, 0.0),
    "RRc":           Template(0, 0.07, 0.32, 0.16, 0.05, 0.35, 0.03, 0.0, 0.08, 0.05, 0.08, 0.55, 0.0),
    "delta Scuti":   Template(0, 0.01, 0.10, 0.45, 0.03, 0.8,  0.05, 0.0, 0.12, 0.10, 0.12, 0.55, 0.0),
}
# fmt: on

# [1 if infrared, template, field]. The first template is the broadest, and starts each fit.
TEMPLATES = np.array([[*_BOTH.values(), *own.values()] for own in (_OPTICAL, _INFRARED)], np.float64)
