"""The built-in classes of variable source. Users add their own as rows of `wvsdb.classes`."""

from collections.abc import Iterable
from dataclasses import dataclass

UNKNOWN = "unknown"  # the absence of a decision, never a label; the reason is in the star's flags


@dataclass(frozen=True, slots=True)
class VariableClass:
    """A class, or a subclass of the class `parent`."""

    code: str
    description: str
    parent: str | None = None
    periodic: bool = True


BUILT_IN_CLASSES = (
    VariableClass("EA", "Algol-type (detached) eclipsing binary"),
    VariableClass("EW", "W UMa or beta Lyrae eclipsing binary"),
    VariableClass("RR", "RR Lyrae star"),
    VariableClass("CEP", "Cepheid"),
    VariableClass("DSCT", "delta Scuti star"),
    VariableClass("LPV", "Long-period variable: Mira or semiregular giant"),
    VariableClass("ROT", "Rotating spotted or ellipsoidal star"),
    VariableClass("IRR", "Variable with no period: young star, quasar or outburst", periodic=False),
    VariableClass("CST", "Constant source", periodic=False),
    VariableClass("EB", "beta Lyrae eclipsing binary, with unequal minima", parent="EW"),
    VariableClass("RRAB", "Fundamental-mode RR Lyrae star", parent="RR"),
    VariableClass("RRC", "First-overtone RR Lyrae star", parent="RR"),
    VariableClass("RRD", "Double-mode RR Lyrae star", parent="RR"),
    VariableClass("DCEP", "Classical Cepheid", parent="CEP"),
    VariableClass("CW", "Type II Cepheid", parent="CEP"),
)

TOP_LEVEL_CODES = tuple(entry.code for entry in BUILT_IN_CLASSES if entry.parent is None)
ECLIPSING_CODES = frozenset({"EA", "EW"})
PULSATING_CODES = frozenset({"RR", "CEP", "DSCT", "LPV"})


def top_level(code: str, classes: Iterable[VariableClass] = BUILT_IN_CLASSES) -> str:
    """The class that a subclass belongs to, however deeply; any other code is its own class."""
    parents = {entry.code: entry.parent for entry in classes}
    while parent := parents.pop(code, None):
        code = parent
    return code
