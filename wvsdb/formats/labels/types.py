"""What a variability type says about a star's class.

The grammar is that of the GCVS and VSX: `:` marks doubt, `A|B` is one or the other, `A+B` is both, and
`A/B` is A of subtype B. Only whole types are matched, never prefixes.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from wvsdb.errors import InputError
from wvsdb.science.classes import ECLIPSING_CODES, PULSATING_CODES

UNCERTAIN, AMBIGUOUS = "uncertain", "ambiguous"

# Types are written here as `_key` leaves them.
TYPES_OF_CLASS = {
    "EA": "ED ALGOL DETACHED",
    "EW": "EC WUMA CONTACT",
    "EB": "ESD BETALYR BETALYRAE",
    "RR": "RRL RRLYR RRLYRAE RRE BLAZHKO",
    "RRAB": "RRA",
    "RRC": "",
    "RRD": "RR(B)",
    "CEP": "CEPHEID CEP(B) ACEP ANOMALOUSCEPHEID BLBOO",
    "DCEP": "DCEPS DCEP(B) DCEPS(B) DCEPFU DCEPFO CEPI CLASSICALCEPHEID",
    "CW": "CWA CWB CWFU CWFO RV RVA RVB RVTAU CEPII T2CEP TYPEIICEP TYPEIICEPHEID WVIR BLHER",
    "DSCT": "DSCTC DSCT(B) DSCTC(B) HADS HADS(B) SXPHE SXPHE(B) DELTASCT DELTASCUTI",
    "LPV": "M MIRA SR SRA SRB SRC SRD SRS SEMIREGULAR",
    "ROT": "ROTATIONAL BY BYDRA RS RSCVN ACV FKCOM SXARI ELL",
    "IRR": "IRREGULAR YSO TTS CTTS WTTS IN INA INB INS INSA INSB INT INST INAT IT UXOR FU FUOR EXOR "
    "AGN QSO BLLAC NUCLEARFLARE NOVA N NA NB NAB NC NR UG UGSS UGSU UGZ UGWZ",
    "CST": "CONSTANT",
}
_CLASS_OF_TYPE = {name: code for code, names in TYPES_OF_CLASS.items() for name in names.split()}
# Too coarse for a class, but they rule out the others.
_COARSE = dict.fromkeys(("E", "ECL", "ECLIPSING", "ECLIPSINGBINARY", "BINARY"), ("EA", "EW"))
_COARSE |= dict.fromkeys(("L", "LB", "LC"), ("IRR", "LPV"))
_SAYS_NOTHING = frozenset(
    ("", "*", "VAR", "MISC", "S", "I", "IA", "IB", "IS", "ISA", "ISB", "PULS", "UNKNOWN")
)
_CATALINA_CONTACT = "Ecl"  # in capitals it is Gaia's and OGLE's name for any eclipsing binary


@dataclass(frozen=True, slots=True)
class Meaning:
    class_code: str | None  # the most specific class or subclass; None if the type gives none
    doubt: str | None = None
    allowed: tuple[str, ...] | None = None  # with no class: those that it does not contradict; None for all


class Vocabulary:
    """Types to classes. A user's own mapping comes first, then class codes, then the catalogues' types."""

    def __init__(self, parents: Mapping[str, str | None], own: Mapping[str, str] | None = None) -> None:
        """`parents` has every class code, with its parent if it is a subclass. `own` maps types to codes."""
        self._parents = parents
        codes = {_key(code): code for code in parents}
        self._own = {}
        for name, code in (own or {}).items():
            if code not in parents and _key(code) not in codes:
                raise InputError(
                    f"There is no class {code!r} for the type {name!r}. Choose from {', '.join(parents)}, "
                    "or add a row to wvsdb.classes."
                )
            self._own[_key(name)] = code if code in parents else codes[_key(code)]
        self._classes = _CLASS_OF_TYPE | codes | self._own

    def knows(self, text: str) -> bool:
        """Whether the user has mapped this very text."""
        return _key(text) in self._own

    def meaning(self, text: str, *, slash_lists_alternatives: bool = False) -> Meaning:
        """`slash_lists_alternatives` is for ASAS, whose `EC/RRC` is one or the other."""
        if not re.search("[:?]", text) and (whole := self._word(text)).class_code:
            return whole
        parts = re.split(r"[|+/=]" if slash_lists_alternatives else r"[|+]", text)
        words, is_uncertain = [], False
        for part in parts:
            main, *subtypes = part.split("/")
            is_uncertain |= bool(re.search("[:?]", main))
            words.append(self._word(main))
            # Users write EA/EB for "either". True subtypes (EA/RS, TTS/ROT) never name such a class.
            others = (self._word(subtype) for subtype in subtypes)
            words += [word for word in others if self._top(word) in ECLIPSING_CODES | PULSATING_CODES]

        doubt = UNCERTAIN if is_uncertain else None
        if len(words) == 1 or (words[0].class_code and len(set(words)) == 1):
            return Meaning(words[0].class_code, doubt, words[0].allowed)
        tops = {self._top(word) for word in words}
        if len(tops) == 1 and None not in tops:
            return Meaning(tops.pop(), doubt)
        return Meaning(None, AMBIGUOUS)

    def _word(self, text: str) -> Meaning:
        key = _key(re.sub(r"[:?]|\(YY\)", "", text))
        if code := self._classes.get(key):
            return Meaning(code)
        if text.strip(" :?") == _CATALINA_CONTACT:
            return Meaning("EW")
        # A number is some catalogue's code for a type, which may be any.
        return Meaning(None, None, None if key in _SAYS_NOTHING or key.isdigit() else _COARSE.get(key, ()))

    def _top(self, word: Meaning) -> str | None:
        return word.class_code and (self._parents.get(word.class_code) or word.class_code)


def _key(text: str) -> str:
    return re.sub(r"[\s_.-]", "", text.upper())
