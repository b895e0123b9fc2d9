"""What WISE reports for a source of known brightness: its noise, its faults and its flags."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wvsdb.science.arrays import Floats, Ints, Mask, Records
from wvsdb.science.lightcurve.exposures import build_exposures, mark_upper_limits
from wvsdb.science.lightcurve.noise import typical_wise_error_mag
from wvsdb.science.lightcurve.quality import Origin
from wvsdb.science.lightcurve.saturation import CRYOGEN_END_MJD, saturated_reading, scatter_mag
from wvsdb.science.simulate.cadence import CRYOGENIC_MJD, NEOWISE_MJD, Cadence
from wvsdb.science.simulate.signal import Rng, log_normal, log_uniform

_MAG_PER_FRACTION = 2.5 / np.log(10)
_SKY_LIMITED_MAG = np.array([[16.0], [15.0]])  # in W1 and W2; past it, the error in flux is constant
_SATURATED_W1_ERRORS = ((4, 6, 7, 8), (4.2, 1.9, 1.2, 1))  # magnitudes, and factors on the error
_MEP_FLOOR_MAG = 0.016  # the multi-epoch table quotes this much more, in quadrature
_ORBIT_DAYS = 0.0655
_LIMIT_SNR = 2.0
_DETECTION_SNR = 3.5  # both bands together; below it the single-exposure tables have no row


@dataclass(frozen=True, slots=True)
class Columns:
    """What the file keeps. Without flags its bad frames pass, and without errors so do its upper limits."""

    flags: bool = True
    errors: bool = True
    w2: bool = True


@dataclass(frozen=True, slots=True)
class Observation:
    exposures: Records
    signal_to_noise: float  # of the variation, over clean exposures, without the two that show it best
    blend_fraction: float  # a neighbour's share of the mean W1 light


def quoted_error_mag(mag: Floats) -> Floats:
    """NEOWISE's median error for magnitudes of shape (2, n): W1 and W2."""
    w1, w2 = np.minimum(mag, _SKY_LIMITED_MAG)
    typical = [
        typical_wise_error_mag("W1", w1) * np.interp(w1, *_SATURATED_W1_ERRORS),
        typical_wise_error_mag("W2", w2),
    ]
    err: Floats = typical * 10 ** (0.4 * np.maximum(mag - _SKY_LIMITED_MAG, 0))
    return err


def _blend(rng: Rng, mag: Floats, visit: Ints) -> tuple[Floats, float, Mask]:
    """Add a neighbour's light. How much of it the fit takes in depends on the direction of the scan."""
    if rng.random() > 0.15:
        return mag, 0.0, np.zeros(len(visit), bool)
    ratio = log_uniform(rng, 0.03, 0.8)
    is_split = rng.random(len(visit)) < (rng.random() < 0.15) * log_uniform(rng, 0.01, 0.15)
    share = ratio * (1 + rng.normal(0, 0.06) * (visit % 2) + rng.normal(0, 0.05, len(visit))) * ~is_split
    flux = 10 ** (-0.4 * mag)
    flux += np.median(flux, axis=1, keepdims=True) * share * np.array([[1], [rng.uniform(0.85, 1.15)]])
    return -2.5 * np.log10(flux), ratio / (1 + ratio), is_split


def _saturate(rng: Rng, mag: Floats, mjd: Floats) -> Floats:
    """The bias differs from star to star, and grew as the telescope warmed."""
    if mag.min() > 8.5:
        return mag
    strength = rng.normal(1, 0.15) + 0.2 * (mjd - 58500) / np.ptp(NEOWISE_MJD)
    reading = np.array([saturated_reading(mag[slot], slot) for slot in (0, 1)])
    scatter = np.array([scatter_mag(reading[slot], slot) for slot in (0, 1)]) * log_normal(
        rng, 0.9, 0.15, 0.3, 2
    )
    is_warm = mjd > CRYOGEN_END_MJD
    noise = scatter * np.where(is_warm, 1, 0.25) * rng.standard_normal(mag.shape)
    saturated: Floats = mag + is_warm * strength * (reading - mag) + noise
    return saturated


def _signal_to_noise(mag: Floats, err: Floats, is_clean: Mask) -> float:
    weight = is_clean * (err < _MAG_PER_FRACTION / _LIMIT_SNR) / err**2 + 1e-12
    mean = np.sum(weight * mag, axis=1, keepdims=True) / np.sum(weight, axis=1, keepdims=True)
    return float(np.sqrt(np.sort(np.sum(weight * (mag - mean) ** 2, axis=0))[:-2].sum()))


def observe(
    rng: Rng, cadence: Cadence, true_mag: Floats, ra_deg: float, dec_deg: float, columns: Columns
) -> Observation:
    """Exposures of a source whose W1 and W2 magnitudes are the two rows of `true_mag`.

    Frames of 2010-11 come as AllWISE multi-epoch rows and later ones as NEOWISE rows.
    """
    mjd, n = cadence.mjd, len(cadence.mjd)
    is_mep = mjd < CRYOGENIC_MJD[1]
    visit = np.cumsum(np.diff(mjd, prepend=mjd[0]) > 30, dtype=np.int64)
    mag, blend_fraction, is_split = _blend(rng, true_mag, visit)
    blended_mag = mag

    # Crowding and nebulosity raise the errors; extended sources scatter by more than is quoted.
    depth = log_normal(rng, 1, 0.05, 0.8, 1.3) * (log_uniform(rng, 1, 2) if rng.random() < 0.15 else 1)
    excess = float(np.interp(mag[0].mean(), (9, 12), (0.97, 1.2))) * log_normal(rng, 1, 0.05, 0.75, 1.4)
    excess *= log_uniform(rng, 1, 2) if rng.random() < 0.12 else 1
    sky = depth * np.exp(0.09 * rng.standard_normal((2, n)))
    err = quoted_error_mag(mag) * sky

    shared = rng.standard_normal((1, visit[-1] + 1))
    zero_point = 0.7 * (shared + rng.standard_normal((2, visit[-1] + 1)))
    mag = mag + log_normal(rng, 0.004, 0.22, 0.001, 0.02) * zero_point[:, visit]
    mag += is_mep * (rng.normal(0, 0.012) * (4 if rng.random() < 0.12 else 1) + rng.normal(0, 0.008, (2, 1)))
    # Alternate orbits put the star on other pixels, which in a crowded field mimics a period of 3 hours.
    is_odd_orbit = np.cumsum(np.round(np.diff(mjd, prepend=mjd[0]) / _ORBIT_DAYS)) % 2
    mag += (is_odd_orbit - 0.5) * rng.normal(0, 0.004 + 0.1 * blend_fraction)
    mag = _saturate(rng, mag, mjd)

    # Smeared frames come in runs and dim both bands alike. The frame scores catch most of them.
    chance = rng.random((5, n))
    is_bad_visit = rng.random(visit[-1] + 1) < 0.03
    is_smeared = chance[0] < np.where(is_bad_visit, rng.uniform(0.05, 0.5), 0.012)[visit]
    is_scored_bad = is_smeared & (chance[1] < 0.88)
    mag += is_smeared * rng.exponential(np.where(is_scored_bad, 0.16, 0.07)) * rng.normal(1, 0.15, (2, n))
    saa_sep_deg = np.round(115 * chance[2] ** 1.3 - 4)
    is_moonlit = (rng.random(visit[-1] + 1) < 0.08)[visit] & (chance[3] < 0.5)
    hit_rate = log_uniform(rng, 0.001, 0.008) * np.where(saa_sep_deg <= 0, 8, 1)
    is_hit = rng.random((2, n)) < hit_rate  # a cosmic ray or a bad pixel, in one band

    correlation = 0.2 * rng.random() ** 2 + 0.15 * (excess > 1.4)
    noise = np.sqrt(1 - correlation) * rng.standard_normal((2, n)) + np.sqrt(
        correlation
    ) * rng.standard_normal(n)
    noise *= excess * np.where(is_moonlit, 1.6, 1) * np.where(rng.random((2, n)) < 0.03, 2.0, 0.95)
    noise += is_hit * rng.choice((1.0, 1.0, -0.6), (2, n)) * (3 + rng.exponential(5, (2, n)))
    flux_err = err / _MAG_PER_FRACTION
    flux = 1 + flux_err * noise  # in units of the expected flux
    is_limit = flux < _LIMIT_SNR * flux_err
    mag -= 2.5 * np.log10(np.where(is_limit, np.maximum(flux, 0) + 2 * flux_err, flux))
    quoted = np.hypot(quoted_error_mag(mag) * sky, is_mep * _MEP_FLOOR_MAG).clip(max=0.543)
    quoted[is_limit] = np.nan
    is_listed = is_mep | (np.hypot(*np.maximum(flux / flux_err, 0)) > _DETECTION_SNR)

    scatter_deg = np.hypot(0.06, 3 * np.minimum(err[0], 0.2)) / 3600 * ~is_mep * rng.standard_normal((2, n))
    single = np.where(is_mep, np.nan, 1.0)  # for the columns that the multi-epoch table lacks
    rchi2 = np.exp(0.3 * rng.standard_normal((2, n))) * (1 + 8 * blend_fraction + 4 * is_hit + 3 * is_smeared)
    grade = np.frombuffer(b"ABCU", np.uint8)[np.searchsorted((0.1086, 0.362, 1), quoted)]
    bands = slice(2 if columns.w2 else 1)
    is_soft = ~is_mep & (chance[4] < 0.2)
    flags: dict[str, Any] = {
        "origin": np.where(is_mep, Origin.ALLWISE_MEP, Origin.SINGLE_EXPOSURE),
        "cc_flag": (ord("0"), ord("0")),
        "ph_qual": grade * ~is_mep,
        "moon_masked": (is_moonlit, is_moonlit),
        "rchi2": rchi2,
        "qual_frame": np.where(is_scored_bad, 0, np.where(is_soft, 5, 10)) * single,
        "qi_fact": np.where(is_scored_bad, 0, np.where(is_soft, 0.5, 1)),
        "saa_sep_deg": saa_sep_deg,
        "nb": 1 + is_split,
        "na": is_split,
        "sso_flg": 0 * single,
    }
    rows = build_exposures(
        mjd,
        tuple(np.round(mag, 3)[bands]),
        tuple(np.round(quoted, 3)[bands]) if columns.errors else (),
        frame=cadence.frame,
        ra_deg=ra_deg + scatter_deg[0] / max(np.cos(np.radians(dec_deg)), 1e-4),
        dec_deg=np.clip(dec_deg + scatter_deg[1], -90, 90),
        **(flags if columns.flags else {}),
    ).compress(is_listed)
    mark_upper_limits(rows)
    is_clean = is_listed & ~(is_smeared | is_moonlit | (saa_sep_deg <= 0))
    total_err = np.hypot(excess * err, [scatter_mag(blended_mag[slot], slot) for slot in (0, 1)])
    signal_to_noise = _signal_to_noise(true_mag[bands], total_err[bands] / (1 - blend_fraction), is_clean)
    return Observation(rows, signal_to_noise, blend_fraction)
