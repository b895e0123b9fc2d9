"""The names under which people and archives write each kind of column, most trusted first.

A name is compared by its key: lower case, without punctuation or a bracketed unit. `RA (deg)`,
`ra_deg` and `RAJ2000` have the keys `ra`, `radeg` and `raj2000`.
"""

import functools
import re

Role = tuple[str, ...]

_BRACKETS = re.compile(r"(?<=\S)\s*[(\[]([^()\[\]]*)[)\]]\s*$")


@functools.lru_cache(maxsize=4096)
def key_and_unit(name: str) -> tuple[str, str]:
    bracketed = _BRACKETS.search(name)
    bare = name[: bracketed.start()] if bracketed else name
    return re.sub(r"[\W_]", "", bare.lower()), bracketed[1].strip().lower() if bracketed else ""


def _role(keys: str) -> Role:
    return tuple(keys.split())


def _coordinate(*stems: str) -> Role:
    endings = ("", "deg", "j2000", "2000", "icrs", "degrees", "j2000deg", "hms", "dms", "hours", "rad")
    return tuple(stem + ending for ending in endings for stem in stems)


def _error_of(*magnitudes: str) -> Role:
    forms = (
        "{}err",
        "{}error",
        "e{}",
        "err{}",
        "{}unc",
        "{}sigma",
        "sigma{}",
        "sig{}",
        "{}sig",
        "d{}",
        "{}e",
    )
    return tuple(form.format(magnitude) for magnitude in magnitudes for form in forms)


ID = _role(
    "objectid objid starid targetid oid sourceid srcid masterid numericalid catalinaid asassnid ticid tic "
    "gaiaid id identifier"
)
NAME = _role("name objectname objname starname targetname sourcename mainid object star target designation")
ID_OR_NAME = (*ID, *NAME, "source")
RA = (*_coordinate("ra", "rightascension"), "ra1", "coordra", "skycoordra", "ramean", "meanra", "alpha")
DEC = (*_coordinate("dec", "de", "decl", "declination"), "dec1", "coorddec", "skycoorddec", "decmean")
DEC += ("meandec", "delta")
RA_PARTS = (_role("rah"), _role("ram"), _role("ras"))
DEC_PARTS = (_role("ded decd"), _role("dem decm"), _role("des decs"))
DEC_SIGN = _role("design decsign de dec")  # CDS's DE- has the key of a declination
COORDINATES = _role("coordinates coords coord position radec j2000")

MJD = _role("mjd mjdobs obsmjd mjdutc mjdmid midmjd timemjd modifiedjuliandate mjddays")
JD = _role("jd jdutc obsjd jdobs jdmid timejd juliandate julianday")
BJD = _role("bjd bjdtdb timebjd bmjd mbjd bmjdtdb")
HJD = _role("hjd hjdutc bjdutc timehjd hmjd mhjd")
DATE = _role("dateobs obsdate dateutc utdate date")
PLAIN_TIME = (*_role("time t datetime obstime timeobs timestamp timeutc uttime utc ut isot iso"), *DATE)
TIME = (*MJD, *JD, *BJD, *HJD, *PLAIN_TIME)

MAG = _role("mag magnitude magpsf psfmag magcal m")
MAG_ERR = (*_error_of("mag", "magnitude", "magpsf", "psfmag", "m"), "sigmapsf", "err", "error", "sigma")
MAG_ERR += ("uncertainty", "unc", "e", "dy")
BAND = _role("band filter passband filtercode filtername bandname bandpass filt flt fid")
SURVEY = _role("survey surveyname")


def band_mag(band: str) -> Role:
    """A band's own magnitude column, such as `W1_mag` or `Vmag`."""
    return (f"{band}mag", f"mag{band}", f"{band}magnitude", band)


def band_err(band: str) -> Role:
    return _error_of(*band_mag(band))


TYPE = _role("vartype variabilitytype vartyp type class cl classification label varclass bestclassname")
PERIOD_UNITS = {
    stem + unit: unit for stem in ("period", "per", "p") for unit in ("days", "hours", "hr", "minutes")
} | {"periodh": "h", "periodmin": "min", "periodyr": "yr"}
PERIOD = (*_role("perioddays period periodd per p pf rper p1o"), *PERIOD_UNITS)

# What marks a line of a text file as its header.
KNOWN = frozenset(
    (*ID_OR_NAME, *RA, *DEC, *COORDINATES, *TIME, *MAG, *MAG_ERR, *BAND, *SURVEY, *TYPE, *PERIOD)
) | {"w1mpro", "w2mpro", "w1mproep", "w1sigmpro", "w1mag", "w1", "w2", "flux", "gcvs", "rah", "ded", "decd"}
