"""From a star's name to its position: as the name itself spells it, or from the Sesame resolver."""

import re
import urllib.parse

from wvsdb.archives.http import HTTP_ERRORS, Session
from wvsdb.errors import ArchiveError
from wvsdb.formats.table.positions import parse_angle

SESAME_URL = "https://cds.unistra.fr/cgi-bin/nph-sesame"

# Shorter designations, such as J1205+3422, are too coarse to find a star by.
_DESIGNATION = re.compile(
    r"(?i)(?:.*J|2MASS |WISEA? )(\d\d)(\d\d)(\d\d\.\d+) ?([-+]\d\d)(\d\d)(\d\d(?:\.\d+)?)"
)
_UNPOINTED = re.compile(r"(?i)(.*J|2MASS )(\d{6})(\d\d)([-+]\d{6})(\d)")  # as 2MASS writes them
_SESAME_POSITION = re.compile(r"(?m)^%J\s+(\d+\.?\d*)\s+([-+]?\d+\.?\d*)")


def spelled_position(name: str) -> tuple[float, float] | None:
    """RA and Dec in degrees, if the name is a J2000 designation or a pair of coordinates."""
    name = name.replace("\N{MINUS SIGN}", "-")
    if unpointed := _UNPOINTED.fullmatch(name):
        name = unpointed.expand(r"\1\2.\3\4.\5")
    designation = _DESIGNATION.fullmatch(name)
    words = designation.groups() if designation else re.sub(r",(?=\s|[-+]|\d+[.:])", " ", name).split()
    half = len(words) // 2
    if len(words) not in (2, 6):
        return None
    try:
        ra, dec = (
            parse_angle(" ".join(words[:half]), is_ra=True),
            parse_angle(" ".join(words[half:]), is_ra=False),
        )
    except ValueError:
        return None
    return (ra % 360, dec) if 0 <= ra <= 360 and abs(dec) <= 90 else None


def resolved_position(session: Session, url: str, name: str) -> tuple[float, float] | None:
    """Ask SIMBAD, NED and VizieR in turn; None if none knows the name."""
    try:
        response = session.get(f"{url.rstrip('/')}/SNV?{urllib.parse.quote(name, safe='')}")
        response.raise_for_status()
    except HTTP_ERRORS as error:
        raise ArchiveError(f"The name resolver failed: {error}. Try again, or give the position.") from error
    found = _SESAME_POSITION.search(response.text)
    return (float(found[1]) % 360, float(found[2])) if found else None
