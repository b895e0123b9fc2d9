"""Every feature's name, unit and meaning. Storage, exports, docs and models all read this list."""

from dataclasses import dataclass

from wvsdb.science.arrays import Floats

# Raise this with any change to the list or to a value. A changed formula also gets a new name.
FEATURE_VERSION = 2


@dataclass(frozen=True, slots=True)
class Feature:
    name: str
    unit: str  # as astropy.units spells it; empty for a pure number
    doc: str


_CATALOGUE = (
    Feature("period_days", "d", "Best period, whatever its verdict; the orbit for a binary."),
    Feature("period_err_days", "d", "Standard error of the period."),
    Feature("rival_period_days", "d", "The period that fits next best, where the choice is in doubt."),
    Feature("second_period_days", "d", "Period of a second pulsation mode."),
    Feature("epoch_bjd", "d", "BJD (TDB) of a minimum of light; of a maximum for a pulsator."),
    Feature("epoch_min_bjd", "d", "BJD (TDB) of the deepest minimum of the fit."),
    Feature("epoch_max_bjd", "d", "BJD (TDB) of the highest maximum of the fit."),
    Feature("minima_per_period", "", "Minima of the fit in one period: 1 or 2."),
    Feature("amplitude_mag", "mag", "Peak-to-peak amplitude in W1, or in another survey's first band."),
    Feature("detectable_amplitude_mag", "mag", "Peak-to-peak size of a wave that would show at 10 sigma."),
    Feature("w1_mag", "mag", "Intensity mean of W1, corrected for saturation."),
    Feature("w1_err_mag", "mag", "Standard error of the mean W1."),
    Feature("w2_mag", "mag", "Intensity mean of W2, corrected for saturation."),
    Feature("w2_err_mag", "mag", "Standard error of the mean W2."),
    Feature("mean_mag", "mag", "Intensity mean of the first band, whichever it is."),
    Feature("n_epochs", "", "Number of usable detections in the first band."),
)

_PAPER = (
    Feature("gls_period_days", "d", "Highest generalised Lomb-Scargle peak in 0.126-10 d."),
    Feature("stetson_l", "", "Stetson L: J over both bands of a frame, times K of the first over 0.798."),
    Feature("magnitude_ratio", "", "(faintest - median) / (faintest - brightest)."),
    Feature("fourier_a2_mag", "mag", "Second Fourier amplitude of the smoothed curve at the GLS period."),
    Feature("fourier_a4_mag", "mag", "Fourth Fourier amplitude of the same fit."),
    Feature("phi21_rad", "rad", "Relative phase phi2 - 2 phi1 of the same fit, a cosine series."),
    Feature("phi31_rad", "rad", "Relative phase phi3 - 3 phi1 of the same fit."),
)

_PERIOD = (
    Feature("cycle_days", "d", "Time from one minimum to the next: the period, or half of a binary's orbit."),
    Feature("period_log_fap", "", "Log10 of the best period's false-alarm probability."),
    Feature("period_security", "", "The verdict as a number: 0 none, 1 ambiguous, 2 secure."),
    Feature("eclipse_fit", "", "1 if the period search preferred an eclipsing shape, else 0."),
    Feature("orbit_log_odds", "", "Log odds of the best orbit against the best pulsation, at any period."),
    Feature("mode_ratio", "", "Shorter over longer period of a double-mode star; 1 with one mode."),
    Feature("gls_power", "", "Share of the variance that the Lomb-Scargle peak explains."),
)

_SHAPE = (
    Feature("fit_amplitude_mag", "mag", "Peak-to-peak amplitude of the fit, whatever the verdict."),
    Feature("minimum_width", "", "Width of the fit's deepest minimum at half depth, in cycles."),
    Feature("fit_median_depth", "", "The fit's median level, from 0 at maximum to 1 at minimum."),
    Feature("second_minimum_depth", "", "Depth of the fit's second minimum over that of its first."),
    Feature("second_minimum_shift", "", "Distance in phase of the second minimum from 0.5."),
    Feature("a1_mag", "mag", "First amplitude of a weighted six-term Fourier series over the cycle."),
    Feature("a2_ratio", "", "Second amplitude over the first."),
    Feature("a3_ratio", "", "Third amplitude over the first."),
    Feature("high_harmonic_ratio", "", "Fourth to sixth amplitudes, in quadrature, over the first."),
    Feature("a2_cos", "", "(A2 / A1) cos(phi2 - 2 phi1)."),
    Feature("a2_sin", "", "(A2 / A1) sin(phi2 - 2 phi1)."),
    Feature("a3_cos", "", "(A3 / A1) cos(phi3 - 3 phi1)."),
    Feature("a3_sin", "", "(A3 / A1) sin(phi3 - 3 phi1)."),
    Feature("a4_cos", "", "(A4 / A1) cos(phi4 - 4 phi1)."),
    Feature("a4_sin", "", "(A4 / A1) sin(phi4 - 4 phi1)."),
    Feature("rise_share", "", "Share of the cycle from minimum to maximum light."),
    Feature(
        "period_for_amplitude",
        "",
        "log10(cycle_days) + 0.2 fit_amplitude_mag: the shift in Bailey's diagram.",
    ),
    Feature("period_for_rise", "", "log10(cycle_days) - 0.5 rise_share."),
    Feature("phi31_for_period_rad", "rad", "phi3 - 3 phi1, from -pi/2 to 3 pi/2, less 4 cycle_days."),
    Feature("profile_1", "", "Level 0.03 to 0.07 cycles from the minimum, from 0 (brightest bin) to 1."),
    Feature("profile_2", "", "Level 0.07 to 0.12 cycles from the minimum."),
    Feature("profile_3", "", "Level 0.12 to 0.19 cycles from the minimum."),
    Feature("profile_4", "", "Level 0.19 to 0.28 cycles from the minimum."),
    Feature("profile_5", "", "Level 0.28 to 0.39 cycles from the minimum."),
    Feature("profile_depth_mag", "mag", "Faintest of seven such bins less the brightest."),
    Feature(
        "profile_asymmetry", "", "Level before the minimum less that after it, 0.07 to 0.39 cycles away."
    ),
    Feature("primary_flank", "", "Dimming 0.04 to 0.08 orbits from the deepest minimum, over the amplitude."),
    Feature("primary_wing", "", "The same at 0.08 to 0.16; an orbit is two cycles, and zero is at 0.25."),
    Feature("secondary_wing", "", "The same at 0.34 to 0.42."),
    Feature("secondary_flank", "", "The same at 0.42 to 0.46."),
    Feature("secondary_level", "", "The same at 0.46 to 0.5."),
    Feature("odd_even_depth", "", "Half the difference between odd and even minima, over A1."),
    Feature("odd_even_f", "", "F statistic of the difference between odd and even cycles."),
    Feature("residual_share", "", "Share of the variance that the Fourier series leaves."),
    Feature("residual_to_amplitude", "", "Scatter about the series, over A1."),
    Feature("residual_memory", "", "Correlation of residuals less than 0.15 cycles apart in time."),
    Feature("residual_on_slope", "", "Correlation of the residuals' size with the fit's steepness."),
    Feature("residual_on_level", "", "Correlation of the residuals' size with the fit's magnitude."),
    Feature("residual_visit_f", "", "F statistic of the residuals' change from visit to visit."),
    Feature(
        "fold_roughness", "", "Half the mean squared step between neighbours in phase, over the variance."
    ),
)

_SCATTER = (
    Feature(
        "variability_sigma",
        "",
        "Significance of any variation, robust to outliers; under 3 for most constants.",
    ),
    Feature("scatter_mag", "mag", "Weighted standard deviation."),
    Feature("range_mag", "mag", "Spread between the 2nd and 98th percentiles."),
    Feature("quartile_range_mag", "mag", "Spread between the quartiles."),
    Feature("core_share", "", "The quartiles' spread over that of the 2nd and 98th percentiles."),
    Feature("tail_skew", "", "Skew from the 2nd, 50th and 98th percentiles; positive for dips."),
    Feature("body_skew", "", "Skew from the 10th, 50th and 90th percentiles."),
    Feature("skewness", "", "Weighted third moment; positive for dips."),
    Feature("kurtosis", "", "Weighted fourth moment; 3 for Gaussian noise."),
    Feature("faint_share", "", "Share of points over 3 robust sigma fainter than the median."),
    Feature("chi2_per_point", "", "Mean squared deviation in units of the errors, without the two largest."),
    Feature("change_orbit", "", "Half the mean squared change over one orbit of WISE, over the variance."),
    Feature("change_hours", "", "The same over 0.1 to 0.23 d."),
    Feature("change_half_day", "", "The same over 0.23 to 0.5 d."),
    Feature("change_day", "", "The same over 0.5 to 2 d."),
    Feature("within_visit_mag", "mag", "Scatter about each visit's mean."),
    Feature("within_visit_chi2", "", "The same as a reduced chi-square, without the two largest terms."),
    Feature("between_visit_share", "", "Share of the variance that lies between visits."),
    Feature("next_visit_correlation", "", "Correlation of each visit's mean with the next."),
    Feature("visit_skewness", "", "Skewness of the visits' means; negative for outbursts."),
    Feature(
        "visit_sigma", "", "Significance of changes in the visits' levels, but for a step at a long gap."
    ),
    Feature("visit_scatter_mag", "mag", "Standard deviation of those levels, less what noise would give."),
    Feature("gap_step_mag", "mag", "Change of level across gaps of over 600 d, less three times its error."),
    Feature("visit_roughness", "", "Half their mean squared step, over their variance."),
    Feature("visit_alternation", "", "Their change over two visits, over that over one; low for a blend."),
)

_BANDS = (
    Feature("colour_mag", "mag", "W1 - W2, or another survey's first band less its second."),
    Feature("amplitude_ratio", "", "Slope of the second band against the first."),
    Feature("band_correlation", "", "Correlation of the two bands, with outliers clipped."),
    Feature(
        "shared_dip_sigma", "", "Dimming, in sigmas, that the faintest 2 % of frames show in both bands."
    ),
    Feature("band_step_correlation", "", "Correlation of the two bands' steps within visits."),
    Feature("visit_band_correlation", "", "Correlation of the two bands' levels from visit to visit."),
)

_EXTENDED = _PERIOD + _SHAPE + _SCATTER + _BANDS
FEATURES = _CATALOGUE + _PAPER + _EXTENDED
FEATURE_INDEX = {feature.name: index for index, feature in enumerate(FEATURES)}
PAPER_FEATURES = tuple(feature.name for feature in _PAPER)
EXTENDED_FEATURES = (*(feature.name for feature in _EXTENDED), "gls_period_days", "stetson_l")


@dataclass(frozen=True, slots=True)
class Measurement:
    """All that a decision needs to know of one star. `measurement["period_days"]` reads one feature."""

    values: Floats  # in the order of FEATURES; NaN where a feature cannot be measured
    flags: tuple[str, ...]
    system: str  # the survey and the bands that were used: "WISE W1+W2", "WISE W1", "other V"
    period_verdict: str
    rival_kind: str | None

    def __getitem__(self, name: str) -> float:
        return float(self.values[FEATURE_INDEX[name]])
