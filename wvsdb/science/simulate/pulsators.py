"""Pulsating stars.

In the mid-infrared the change of radius matters more than the change of temperature. The radius is the
integral of a sawtooth velocity, so curves are lower and rounder than in the optical, with a sharp minimum
and a broad maximum.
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
    on_phase,
    red_noise,
    smooth_noise,
)

_PHASES = np.arange(128) / 128


@dataclass(frozen=True, slots=True)
class Pulsation:
    amplitude_mag: float
    rise: float  # the share of a cycle from the coolest to the hottest
    thermal_share: float  # temperature's part in the variation; radius has the rest
    cooling: float = 1.0  # above 1, the star cools early and stays cool
    bump: float = 0.0  # height of a resonance bump, relative to the main wave
    bump_phase: float = 0.7  # after the hottest moment


def pulsation_template(pulsation: Pulsation) -> Floats:
    """Magnitudes from the mean over one cycle, which starts at maximum light."""
    fall = 1 - pulsation.rise
    is_cooling = np.less(_PHASES, fall)
    cooled = np.where(is_cooling, _PHASES / fall, (1 - _PHASES) / pulsation.rise)
    rounding = np.where(is_cooling, min(2.2 * pulsation.rise, 1), 1)
    wave = 1 - cooled + rounding * (cooled - np.sin(np.pi * cooled / 2) ** 2)
    bump = pulsation.bump * np.exp(12 * (np.cos(2 * np.pi * (_PHASES - pulsation.bump_phase)) - 1))
    heat = np.where(is_cooling, np.abs(wave) ** pulsation.cooling, wave) + bump
    velocity = wave + bump
    radius = np.cumsum(velocity - velocity.mean())
    light = pulsation.thermal_share * heat / np.ptp(heat) + (1 - pulsation.thermal_share) * radius / np.ptp(
        radius
    )
    mag = np.roll(-light * pulsation.amplitude_mag / np.ptp(light), -int(np.argmax(light)))
    template: Floats = mag - intensity_mean(mag)
    return template


def _observe(
    rng: Rng,
    time: Floats,
    pulsation: Pulsation,
    period_days: float,
    wander_cycles: float,
    blazhko: float = 0.0,
) -> Signal:
    epoch_day = draw_epoch(rng, period_days)
    phase = cycles(rng, time, period_days, epoch_day, wander_cycles)
    modulation_rad = 2 * np.pi * (time / log_normal(rng, 50, 0.4, 6, 2000) + rng.random())
    phase += 0.2 * blazhko * np.sin(modulation_rad + rng.uniform(0, 2 * np.pi))
    mag = on_phase(pulsation_template(pulsation), phase) * (1 + blazhko * np.sin(modulation_rad))
    w2 = mag * rng.normal(1, 0.03)
    return Signal(mag, w2, rng.normal(-0.018, 0.022), pulsation.amplitude_mag, period_days, epoch_day)


def _with_second_mode(rng: Rng, time: Floats, first: Signal, period_days: float, strength: float) -> Signal:
    wave = strength * first.amplitude_mag / 2 * np.cos(2 * np.pi * (time / period_days + rng.random()))
    wave *= 1 + first.w1  # the modes couple weakly
    return replace(first, w1=first.w1 + wave, w2=first.w2 + wave, second_period_days=period_days)


def rr_fundamental(rng: Rng, time: Floats) -> Signal:
    """RRab. Those of long period are lower and rounder; two in five show the Blazhko effect."""
    period_days = log_normal(rng, 0.57, 0.075 if rng.random() < 0.85 else 0.15, 0.33, 1.0)
    vigour = float(np.clip(1 - (period_days - 0.45) / 0.4 + rng.normal(0, 0.22), 0, 1.1))
    pulsation = Pulsation(
        amplitude_mag=(0.17 + 0.17 * vigour) * log_normal(rng, 1, 0.07, 0.6, 1.4),
        rise=(0.3 - 0.17 * vigour) * rng.uniform(0.7, 1.25),
        thermal_share=rng.uniform(0.28, 0.48) + 0.16 * vigour,
        cooling=rng.uniform(0.8, 2.2),
        bump=rng.uniform(0, 0.12),
        bump_phase=rng.uniform(0.62, 0.75),
    )
    blazhko = rng.uniform(0.03, 0.3) * (rng.random() < 0.4)
    return _observe(rng, time, pulsation, period_days, log_uniform(rng, 0.002, 0.08), blazhko)


def _overtone(rng: Rng, amplitude_mag: float) -> Pulsation:
    return Pulsation(
        amplitude_mag,
        rise=rng.uniform(0.33, 0.5),
        thermal_share=rng.uniform(0.35, 0.65),
        bump=rng.uniform(0, 0.12),
        bump_phase=rng.uniform(0.8, 0.95),
    )


def rr_overtone(rng: Rng, time: Floats) -> Signal:
    """RRc: nearly a sinusoid, on a clock that often wanders."""
    period_days = log_normal(rng, 0.32, 0.07, 0.2, 0.52)
    pulsation = _overtone(rng, log_normal(rng, 0.11, 0.1, 0.05, 0.19))
    blazhko = rng.uniform(0.03, 0.25) * (rng.random() < 0.1)
    return _observe(rng, time, pulsation, period_days, log_uniform(rng, 0.005, 0.4), blazhko)


def rr_double_mode(rng: Rng, time: Floats) -> Signal:
    """RRd. The period is the first overtone's, and the second period the fundamental's."""
    period_days = log_normal(rng, 0.375, 0.045, 0.27, 0.46)
    pulsation = _overtone(rng, log_normal(rng, 0.105, 0.09, 0.05, 0.18))
    overtone = _observe(rng, time, pulsation, period_days, log_uniform(rng, 0.002, 0.05))
    ratio = 0.7445 + 0.035 * (period_days - 0.375) + rng.normal(0, 0.0007)
    return _with_second_mode(rng, time, overtone, period_days / ratio, log_normal(rng, 0.65, 0.17, 0.25, 1.6))


def classical_cepheid(rng: Rng, time: Floats) -> Signal:
    """Fundamental, with the Hertzsprung bump between 6 and 20 d; or a low, round overtone."""
    if rng.random() < 0.28:
        period_days = log_normal(rng, 2.6, 0.22, 0.7, 8)
        pulsation = _overtone(rng, log_normal(rng, 0.1, 0.12, 0.05, 0.2))
        signal = _observe(rng, time, pulsation, period_days, log_uniform(rng, 0.003, 0.15))
        if rng.random() < 0.15:
            signal = _with_second_mode(
                rng, time, signal, period_days / rng.uniform(0.7, 0.73), rng.uniform(0.5, 1.8)
            )
        return signal
    period_days = (
        log_normal(rng, 5.0, 0.22, 1.1, 20) if rng.random() < 0.65 else log_normal(rng, 15, 0.3, 5, 120)
    )
    log_period = np.log10(period_days)
    resonance = float(np.exp(-(((log_period - 1) / 0.13) ** 2)))
    typical_mag = np.interp(log_period, (0.3, 0.95, 1.3, 1.7, 2.1), (0.2, 0.22, 0.42, 0.48, 0.35))
    pulsation = Pulsation(
        amplitude_mag=log_normal(rng, float(typical_mag), 0.12, 0.08, 0.7),
        rise=rng.uniform(0.2, 0.36) + 0.14 * resonance,
        thermal_share=rng.uniform(0.18, 0.52),
        cooling=rng.uniform(0.8, 1.6),
        bump=rng.uniform(0.05, 0.3) * (6 < period_days < 20),
        bump_phase=float(1.8 * (1 - log_period)),
    )
    signal = _observe(
        rng, time, pulsation, period_days, log_uniform(rng, 0.002, 0.06) * max(log_period, 1) ** 3
    )
    # CO absorbs in W2 while a long-period star is cool, a quarter of a cycle after it is largest.
    absorption = float(np.clip(log_period - 0.6, 0, 0.7)) * rng.uniform(0, 0.3) * pulsation.amplitude_mag
    co_mag = absorption * (0.6 + np.sin(2 * np.pi * (time - signal.epoch_day) / period_days))
    return replace(signal, w2=signal.w2 + co_mag)


def type_ii_cepheid(rng: Rng, time: Floats) -> Signal:
    """BL Her stars below 4 d, with bumps; W Vir stars above, rounder and less regular."""
    is_short = rng.random() < 0.5
    period_days = log_normal(rng, 1.5, 0.2, 0.9, 5) if is_short else log_normal(rng, 13, 0.2, 4, 30)
    pulsation = Pulsation(
        amplitude_mag=log_normal(rng, 0.28 if is_short else 0.48, 0.16, 0.1, 1),
        rise=rng.uniform(0.07, 0.45) if is_short else rng.uniform(0.25, 0.55),
        thermal_share=rng.uniform(0.2, 0.62),
        cooling=rng.uniform(0.7, 2),
        bump=rng.uniform(0, 0.3),
        bump_phase=rng.uniform(0.2, 0.85),
    )
    signal = _observe(rng, time, pulsation, period_days, log_uniform(rng, 0.003, 0.08 if is_short else 0.5))
    if is_short:
        return signal
    gain = 1 + rng.uniform(0, 0.12) * smooth_noise(rng, time, period_days)
    colour_mag = rng.normal(0.01, 0.04) + (rng.random() < 0.2) * rng.uniform(0, 0.4)
    return replace(
        signal, w1=signal.w1 * gain, w2=signal.w2 * gain * rng.uniform(0.85, 1.05), colour_mag=colour_mag
    )


def rv_tauri(rng: Rng, time: Floats) -> Signal:
    """Deep and shallow minima alternate within the period. A dusty disc may redden and dilute the star."""
    period_days = log_normal(rng, 65, 0.17, 35, 160)
    epoch_day = draw_epoch(rng, period_days)
    phase = cycles(rng, time, period_days, epoch_day, log_uniform(rng, 0.01, 0.25))
    pulsation = Pulsation(log_normal(rng, 0.5, 0.15, 0.15, 1), rng.uniform(0.25, 0.5), rng.uniform(0.2, 0.5))
    mag = on_phase(pulsation_template(pulsation), 2 * phase)
    mag *= (
        1 + rng.uniform(0.05, 0.45) * np.sin(2 * np.pi * phase) + 0.12 * smooth_noise(rng, time, period_days)
    )
    disc = rng.uniform(0.2, 0.8) * (rng.random() < 0.5)  # its share of W1
    slow = disc * rng.uniform(0, 0.2) * smooth_noise(rng, time, 400)
    w1, w2 = mag * (1 - 0.8 * disc) + slow, mag * (1 - disc) * rng.uniform(0.8, 1) + slow
    amplitude_mag = pulsation.amplitude_mag * (1 - 0.8 * disc)
    return Signal(w1, w2, rng.normal(0.05, 0.06) + disc, amplitude_mag, period_days, epoch_day)


def delta_scuti(rng: Rng, time: Floats) -> Signal:
    """Mostly the high-amplitude kind: WISE cannot see the others vary."""
    period_days = log_normal(rng, 0.115, 0.16, 0.05, 0.25)
    amplitude_mag = log_normal(rng, 0.09, 0.22, 0.02, 0.25)
    pulsation = Pulsation(amplitude_mag, rng.uniform(0.42, 0.5) - amplitude_mag, rng.uniform(0.4, 0.7), 1.3)
    signal = _observe(rng, time, pulsation, period_days, log_uniform(rng, 0.003, 0.1))
    if rng.random() < 0.35:
        signal = _with_second_mode(
            rng, time, signal, period_days * rng.normal(0.772, 0.003), rng.uniform(0.15, 0.7)
        )
    return signal


def _giant(
    rng: Rng, time: Floats, period_days: float, amplitude_mag: float, disorder: float, colour_mag: float
) -> Signal:
    epoch_day = draw_epoch(rng, period_days)
    phase = (time - epoch_day) / period_days + 0.3 * disorder * smooth_noise(rng, time, 3 * period_days)
    template = pulsation_template(Pulsation(amplitude_mag, rng.uniform(0.35, 0.5), rng.uniform(0.3, 0.8)))
    mag = on_phase(template, phase) * (1 + 0.6 * disorder * smooth_noise(rng, time, 2 * period_days))
    mag += amplitude_mag * rng.uniform(0.1, 0.45) * disorder * red_noise(rng, time, 10 * period_days)
    w2 = mag * rng.uniform(0.75, 1.1) + 0.05 * amplitude_mag * smooth_noise(rng, time, period_days)
    return Signal(mag, w2, colour_mag, amplitude_mag, period_days, epoch_day)


def mira(rng: Rng, time: Floats) -> Signal:
    """The longer the period, the larger the amplitude and the redder the dust."""
    period_days = log_normal(rng, 320, 0.19, 90, 1000)
    amplitude_mag = log_normal(rng, 0.75 * (period_days / 320) ** 0.6, 0.13, 0.35, 2.2)
    colour_mag = log_normal(rng, 0.45 * period_days / 320, 0.25, 0.03, 2)
    return _giant(rng, time, period_days, amplitude_mag, rng.uniform(0.05, 0.35), colour_mag)


def semiregular(rng: Rng, time: Floats) -> Signal:
    period_days = log_normal(rng, 120, 0.3, 25, 1000)
    amplitude_mag = log_normal(rng, 0.16, 0.25, 0.04, 0.5)
    colour_mag = rng.normal(-0.08, 0.07) + amplitude_mag * rng.uniform(0, 1.2)
    return _giant(rng, time, period_days, amplitude_mag, rng.uniform(0.25, 1), colour_mag)
