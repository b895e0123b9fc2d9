"""Every feature's name, unit and meaning. Storage, exports, docs and models all read this list."""

from dataclasses import dataclass

from wvsdb.science.arrays import Floats

# Raise this with any change to the list or to a value. A changed formula also gets a new name.
FEATURE_VERSION = 1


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
    Feature("amplitude_mag", "mag", "Peak-to-peak amplitude in W1, or in another survey's first band."),
    Feature("w1_mag", "mag", "Intensity mean of W1, corrected for saturation."),
    Feature("w1_err_mag", "mag", "Standard error of the mean W1."),
    Feature("w2_mag", "mag", "Intensity mean of W2, corrected for saturation."),
    Feature("w2_err_mag", "mag", "Standard error of the mean W2."),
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

FEATURES = _CATALOGUE + _PAPER
FEATURE_INDEX = {feature.name: index for index, feature in enumerate(FEATURES)}
PAPER_FEATURES = tuple(feature.name for feature in _PAPER)
EXTENDED_FEATURES = ("period_days", "amplitude_mag", *PAPER_FEATURES)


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
