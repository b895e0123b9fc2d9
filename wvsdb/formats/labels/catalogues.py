"""The public catalogues that wvsdb knows, and what is particular to each."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from wvsdb.errors import InputError

MATCH_RADIUS_ARCSEC = 2.5  # Masci et al. 2014


@dataclass(frozen=True, slots=True)
class Catalogue:
    origin: str
    credit: str
    vizier_table: str
    marks: tuple[str, ...]  # a table with all these column keys is this catalogue
    name_keys: tuple[str, ...]  # joined with dots, where there are several
    radius_arcsec: float = MATCH_RADIUS_ARCSEC
    type_of_code: Mapping[str, str] = field(default_factory=dict)
    slash_lists_alternatives: bool = False
    vizier_columns: tuple[str, ...] = ()  # all, if none is named
    vizier_ra: str = "RAJ2000"


def _numbered(types: str) -> dict[str, str]:
    return {str(number): name for number, name in enumerate(types.split(), 1)}


GCVS = Catalogue(
    "GCVS",
    "General Catalogue of Variable Stars (Samus et al. 2017, Astronomy Reports 61, 80)",
    "B/gcvs/gcvs_cat",
    marks=("gcvs", "vartype"),
    name_keys=("gcvs",),
)
VSX = Catalogue(
    "VSX",
    "AAVSO International Variable Star Index (Watson, Henden and Price 2006)",
    "B/vsx/vsx",
    marks=("oid", "name", "v", "type"),
    name_keys=("name",),
    vizier_columns=("OID", "Name", "V", "Type", "l_Period", "Period", "u_Period", "RAJ2000", "DEJ2000"),
)
ASAS = Catalogue(
    "ASAS",
    "ASAS Catalogue of Variable Stars (Pojmanski et al.)",
    "II/264/asas3",
    marks=("asas", "class"),
    name_keys=("asas",),
    radius_arcsec=15.0,  # one pixel; its positions are rounded to a second of time
    slash_lists_alternatives=True,
    vizier_ra="_RA",
)
MACHO = Catalogue(
    "MACHO",
    "MACHO Variable Star Database (Alcock et al. 2003)",
    "II/247/machovar",
    marks=("field", "tile", "seqn"),
    name_keys=("field", "tile", "seqn"),
    type_of_code=_numbered("RRAB RRC RRE DCEP DCEPS LPV LPV LPV LPV E"),
)
CATALINA = Catalogue(
    "Catalina",
    "Catalina Surveys southern periodic variables (Drake et al. 2017, MNRAS 469, 3688)",
    "J/MNRAS/469/3688/table4",
    marks=("catalinanumber",),
    name_keys=(),
    type_of_code=_numbered("RRab RRc RRd Blazhko Ecl EA Rotational LPV delta_Sct ACEP MISC Cep-II DCEP"),
)
CATALOGUES = {entry.origin.lower(): entry for entry in (GCVS, VSX, ASAS, MACHO, CATALINA)}


def catalogue_named(name: str) -> Catalogue:
    if name.lower() not in CATALOGUES:
        raise InputError(f"There is no catalogue {name!r}. Choose from {', '.join(CATALOGUES)}.")
    return CATALOGUES[name.lower()]
