"""Numbers, positions and flags as the pages write them."""

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime
from urllib.parse import urlencode

from wvsdb.errors import InputError
from wvsdb.science.sky import iau_name

NO_VALUE = "\N{EN DASH}"
_LINK_RADIUS_ARCSEC = 10

FLAG_MEANINGS = {
    "not_yet_classified": "No worker has reached it yet: run wvsdb work.",
    "stale": "New photometry or a new model is waiting for wvsdb work.",
    "simulated_model": "The model was trained on simulated stars.",
    "too_few_points": "Too few usable points to classify.",
    "untrained_survey": "The model was not trained for this survey or these bands.",
    "not_variable": "No sign that it varies.",
    "too_noisy": "No variation shows, but the noise could hide a large one.",
    "unexplained_variation": "It varies, but like none of the model's classes.",
    "unproven_eclipse": "Its dips have no period, and may be bad frames.",
    "anomalous": "Unlike the model's training stars.",
    "below_threshold": "The likeliest class is below its threshold.",
    "period_from_class": "The period was doubled or halved to agree with the class.",
    "no_position": "No position, so times are not barycentred.",
    "relative_time": "The times are not dates.",
    "no_errors": "The file gave no errors, so they are estimated.",
    "no_frame_scores": "The file has no qual_frame or qi_fact, so bad frames could not be cut.",
    "one_band": "Only one band has usable points.",
    "sparse": "Few usable points.",
    "saturated": "Saturated; the magnitudes are corrected.",
    "contaminated": "Most exposures lie near an artifact.",
    "blended": "Most exposures were deblended.",
    "poor_fit": "Most exposures fit the point-spread function badly.",
    "mostly_cut": "Most exposures fail the quality cuts.",
}


def typed_number(text: str, name: str, lowest: float, highest: float) -> float | None:
    """A number from a form or an address; None if it is blank."""
    if not text.strip():
        return None
    try:
        value = float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    if not lowest <= value <= highest:
        raise InputError(f"{name} is {text[:40]!r}. Give a number from {lowest:,.10g} to {highest:,.10g}.")
    return value


def number(value: float | None, spec: str = ".2f") -> str:
    return NO_VALUE if value is None or math.isnan(value) else format(value, spec)


def period(days: float | None, err_days: float | None = None) -> str:
    """With an error, both to the error's second digit."""
    if days is None or not (err_days and 0 < err_days < math.inf):
        return number(days, ".9g")
    places = min(max(1 - math.floor(math.log10(err_days)), 0), 12)
    return f"{days:.{places}f} ± {err_days:.{places}f}"


def sexagesimal(ra_deg: float, dec_deg: float) -> str:
    return re.sub(r"J(..)(..)(.{5})(...)(..)", r"\1:\2:\3 \4:\5:", iau_name(ra_deg, dec_deg))


def moment(when: datetime) -> str:
    return f"{when.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def outside_links(ra_deg: float, dec_deg: float) -> dict[str, str]:
    """Searches of other databases around a position."""
    position, radius = f"{ra_deg:.6f} {dec_deg:+.6f}", _LINK_RADIUS_ARCSEC
    simbad = {"Coord": position, "Radius": radius, "Radius.unit": "arcsec"}
    vsx = {
        "view": "results.get",
        "coords": position,
        "format": "d",
        "size": radius,
        "unit": 3,
        "geom": "r",
        "order": 9,
    }
    irsa = {
        "catalog": "neowiser_p1bs_psd",
        "spatial": "cone",
        "objstr": position,
        "radius": 3,
        "radunits": "arcsec",
    }
    return {
        "SIMBAD": f"https://simbad.cds.unistra.fr/simbad/sim-coo?{urlencode(simbad)}",
        "VSX": f"https://www.aavso.org/vsx/index.php?{urlencode(vsx)}",
        "IRSA": f"https://irsa.ipac.caltech.edu/cgi-bin/Gator/nph-query?{urlencode(irsa)}",
    }


FILTERS: dict[str, Callable[..., object]] = {
    function.__name__: function for function in (number, period, sexagesimal, moment, outside_links)
}
