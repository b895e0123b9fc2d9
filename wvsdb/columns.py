"""The catalogue's columns, defined once for SQL comments, Python tables, the command line and the docs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Row = dict[str, Any]
PROBABILITY_CLASSES = ("EA", "EW", "RR", "CEP", "DSCT", "LPV", "ROT", "IRR", "CST")


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    kind: type  # int, float, bool, str, list (of text) or dict
    doc: str
    unit: str = ""
    ucd: str = ""  # the IVOA's UCD1+ words for its meaning

    @property
    def comment(self) -> str:
        return comment(self.doc, self.unit)


def comment(doc: str, unit: str = "") -> str:
    """A column's comment: its meaning, then its unit in square brackets."""
    return f"{doc} [{unit}]" if unit else doc


def unit_in(text: str | None) -> str:
    """The unit that `comment` wrote."""
    return text[text.rfind("[") + 1 : -1] if text and text.endswith("]") else ""


def distinct_names(names: Sequence[str]) -> list[str]:
    """A query's column names, each repeat with its column number added."""
    return [name if name not in names[:i] else f"{name}_{i + 1}" for i, name in enumerate(names)]


def probability_field(code: str) -> Field:
    return Field(f"p_{code.lower()}", float, f"The model's probability of {code}.", ucd="stat.probability")


CATALOG = (
    Field("source_id", int, "Key of the source; assigned once and never reused.", ucd="meta.id"),
    Field("name", str, "Name of the source; assigned once and never reused.", ucd="meta.id;meta.main"),
    Field(
        "ra",
        float,
        "Right ascension, ICRS; NULL if no file gave a position.",
        "deg",
        ucd="pos.eq.ra;meta.main",
    ),
    Field(
        "dec", float, "Declination, ICRS; NULL if no file gave a position.", "deg", ucd="pos.eq.dec;meta.main"
    ),
    Field(
        "class",
        str,
        "Class code, or `unknown` with the reason in `flags`; NULL until classified.",
        ucd="src.class;meta.main",
    ),
    Field("subclass", str, "Subclass code, where the class has any.", ucd="src.class"),
    Field("probability", float, "The model's probability of the class.", ucd="stat.probability"),
    Field("period_days", float, "Adopted period; the orbital period for a binary.", "d", ucd="time.period"),
    Field(
        "period_err_days",
        float,
        "One-sigma uncertainty of the adopted period.",
        "d",
        ucd="stat.error;time.period",
    ),
    Field(
        "period_verdict",
        str,
        "`secure`, `ambiguous` (see the rival period) or `none`.",
        ucd="meta.code.qual;time.period",
    ),
    Field(
        "rival_period_days",
        float,
        "The period that fits almost as well, when ambiguous.",
        "d",
        ucd="time.period",
    ),
    Field(
        "second_period_days", float, "Period of the other mode of a double-mode star.", "d", ucd="time.period"
    ),
    Field(
        "gls_period_days",
        float,
        "Highest Lomb-Scargle peak in 0.126-10 d; often half a binary's orbit.",
        "d",
        ucd="time.period",
    ),
    Field(
        "epoch_bjd",
        float,
        "Time of primary minimum (of maximum for a pulsator), BJD(TDB).",
        "d",
        ucd="time.epoch",
    ),
    Field(
        "amplitude_mag",
        float,
        "Peak-to-peak amplitude in W1, or in the star's main band; none for a constant.",
        "mag",
        ucd="src.var.amplitude",
    ),
    Field(
        "w1_mag",
        float,
        "W1 intensity mean, Vega, corrected for saturation.",
        "mag",
        ucd="phot.mag;em.IR.3-4um",
    ),
    Field("w1_err_mag", float, "Uncertainty of `w1_mag`.", "mag", ucd="stat.error;phot.mag;em.IR.3-4um"),
    Field(
        "w2_mag",
        float,
        "W2 intensity mean, Vega, corrected for saturation.",
        "mag",
        ucd="phot.mag;em.IR.4-8um",
    ),
    Field("w2_err_mag", float, "Uncertainty of `w2_mag`.", "mag", ucd="stat.error;phot.mag;em.IR.4-8um"),
    Field("n_epochs", int, "Detections in the main band that pass the default cuts.", ucd="meta.number;obs"),
    Field(
        "flags",
        list,
        "Warnings about the photometry or the result, and the reason for `unknown`.",
        ucd="meta.code",
    ),
    Field("label", str, "Class given by a person or, failing that, by a catalogue.", ucd="src.class"),
    Field("label_origin", str, "The person or catalogue that gave the label.", ucd="meta.ref"),
    Field(
        "sample",
        str,
        "The star's part in making the model: `train`, `test` or `neither`.",
        ucd="meta.code.member",
    ),
    Field("model_version", str, "The model that made the result.", ucd="meta.version"),
    *map(probability_field, PROBABILITY_CLASSES),
    Field(
        "probabilities",
        dict,
        "The model's probability of each of its classes, by code.",
        ucd="stat.probability",
    ),
    Field(
        "anomaly_score",
        float,
        "How unlike the model's training stars this one is; higher is stranger.",
        ucd="stat.value",
    ),
    Field("rival_kind", str, "How the rival period relates to the adopted one.", ucd="meta.code"),
    Field(
        "class_origin", str, "`model`, or the person whose label replaced the model's class.", ucd="meta.ref"
    ),
    Field("period_origin", str, "`model`, or the person whose period replaced the model's.", ucd="meta.ref"),
)

# Columns that several tables, views and functions share.
SHARED = (
    Field("photometry_version", int, "State of the source's photometry; each load that changes it adds one."),
    Field("feature_version", int, "Version of the code that measured the features."),
    Field("classification_id", int, "Key of the classification."),
    Field("release", str, "Name of the release.", ucd="meta.version"),
    Field(
        "iau_name",
        str,
        "Designation from the truncated position, given in the star's first release.",
        ucd="meta.id",
    ),
    Field("file_id", int, "Key of the ingested file."),
    Field("label_id", int, "Key of the label."),
    Field("survey", str, "`WISE`, or the name of another survey.", ucd="meta.dataset"),
    Field("system", str, "The survey and bands that were analysed."),
    Field("input_number", int, "Place of the target in the list, from 1."),
    Field("input_id", str, "The target's own id; its number if it has none.", ucd="meta.id"),
    Field("input_ra", float, "The target's right ascension, as given.", "deg", ucd="pos.eq.ra"),
    Field("input_dec", float, "The target's declination, as given.", "deg", ucd="pos.eq.dec"),
    Field(
        "separation_arcsec",
        float,
        "Angular distance from the position asked for.",
        "arcsec",
        ucd="pos.angDistance",
    ),
    Field("mjd", float, "Time of mid-exposure as the file gave it; see `time_scale`.", "d", ucd="time.epoch"),
    Field("bjd", float, "BJD(TDB); the uncorrected JD for a source with no position.", "d", ucd="time.epoch"),
    Field("mag", float, "Magnitude in `band`.", "mag", ucd="phot.mag"),
    Field("err_mag", float, "Uncertainty of `mag`.", "mag", ucd="stat.error;phot.mag"),
    Field(
        "fit_mag", float, "Magnitude of the periodic fit at this time.", "mag", ucd="phot.mag;meta.modelled"
    ),
    Field(
        "fundamental_period_days",
        float,
        "Which of a double-mode star's periods is the fundamental.",
        "d",
        ucd="time.period",
    ),
)

FIELDS = {field.name: field for field in (*CATALOG, *SHARED)}
