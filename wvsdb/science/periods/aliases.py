"""The frequencies that a cadence confuses with the true one."""

from wvsdb.science.periods.series import WISE_ORBIT_DAYS
from wvsdb.science.periods.solution import RivalKind

YEAR_DAYS, SIDEREAL_DAYS, MONTH_DAYS = 365.256, 0.99727, 29.531


def _rhythms(wise: bool) -> list[tuple[RivalKind, float, int, float]]:
    """Each rhythm of a cadence: its name, frequency, strong multiples, and width in cycles a day."""
    if wise:  # most exposures are two orbits apart, and the orbit shrank by 3 %
        return [("six-month alias", 2 / YEAR_DAYS, 40, 6e-4), ("orbit alias", 0.5 / WISE_ORBIT_DAYS, 4, 0.3)]
    return [
        ("yearly alias", 1 / YEAR_DAYS, 3, 4e-4),
        ("monthly alias", 1 / MONTH_DAYS, 2, 3e-3),
        ("daily alias", 1 / SIDEREAL_DAYS, 12, 0.012),
    ]


def alias_frequencies(wave_frequency: float, wise: bool) -> dict[RivalKind, list[float]]:
    """Where a wave's nearest aliases of each kind lie."""
    return {
        kind: [abs(wave_frequency + k * spacing) for k in range(-min(count, 3), min(count, 3) + 1) if k]
        for kind, spacing, count, _ in _rhythms(wise)
    }


def strong_aliases(wave_frequency: float, wise: bool) -> list[float]:
    """For WISE, the nearest six-month aliases; from the ground, those by sidereal days, solar days and years."""
    if wise:
        offsets = [2 * k / YEAR_DAYS for k in (1, 2, 3)]
    else:
        offsets = [days / SIDEREAL_DAYS + years / YEAR_DAYS for days in (0, 1, 2) for years in (-1, 0, 1)][2:]
    return [abs(wave_frequency + sign * offset) for offset in offsets for sign in (-1, 1)]


def slowest_alias(wave_frequency: float, wise: bool) -> float:
    """The lowest frequency that one rhythm of the cadence turns into this one, or itself."""
    nearest = (
        min(round(wave_frequency / spacing), count) * spacing for _, spacing, count, _ in _rhythms(wise)
    )
    return min(abs(wave_frequency - multiple) for multiple in nearest)


def name_alias(wave_frequency: float, other: float, wise: bool, resolution: float) -> RivalKind:
    """How the cadence turns one wave's frequency into another's, given the width of a peak."""
    for kind, spacing, multiples, width in _rhythms(wise):
        for offset in (abs(wave_frequency - other), wave_frequency + other):
            multiple = round(offset / spacing)
            if 1 <= multiple <= multiples and abs(offset - multiple * spacing) < width + resolution / 2:
                return kind
    return "other"


def is_near_two_orbits(wave_frequency: float, tolerance: float) -> bool:
    return abs(2 * wave_frequency * WISE_ORBIT_DAYS - 1) < tolerance


def is_survey_rhythm(wave_frequency: float, wise: bool, resolution: float) -> bool:
    """Whether the survey's own biases repeat at this frequency.

    WISE's scan direction reverses every six months, which moves a blend's light, and its frames
    alternate between two places on the array. From the ground, airmass repeats daily and yearly.
    """
    if any(abs(wave_frequency - multiple / YEAR_DAYS) < resolution for multiple in (1, 2, 3)):
        return True
    if wise:
        return is_near_two_orbits(wave_frequency, 0.015)
    return any(abs(wave_frequency - multiple / SIDEREAL_DAYS) < 1.5 / YEAR_DAYS for multiple in (1, 2))
