"""The kinds of source that can be simulated, with their labels and how common and bright they are."""

from collections.abc import Sequence
from dataclasses import dataclass

from wvsdb.errors import InputError
from wvsdb.science.classes import BUILT_IN_CLASSES, top_level
from wvsdb.science.simulate import binaries, irregular, pulsators
from wvsdb.science.simulate.signal import Source


@dataclass(frozen=True, slots=True)
class Population:
    source: Source
    label: str  # the most specific class code
    weight: float  # its share of a field, which holds far more variables than the real sky does
    w1_mags: tuple[float, float, float] = (6.0, 12.0, 15.8)  # brightest, commonest, faintest

    @property
    def kind(self) -> str:
        return self.source.__name__


POPULATIONS = (
    Population(binaries.detached, "EA", 10),
    Population(binaries.semidetached, "EA", 6),
    Population(binaries.near_contact, "EB", 4),
    Population(binaries.contact, "EW", 11, (7.0, 12.5, 15.8)),
    Population(pulsators.rr_fundamental, "RRAB", 8, (7.0, 13.5, 16.0)),
    Population(pulsators.rr_overtone, "RRC", 4, (7.0, 12.5, 15.5)),
    Population(pulsators.rr_double_mode, "RRD", 1.5, (8.0, 12.5, 15.0)),
    Population(pulsators.classical_cepheid, "DCEP", 8, (4.0, 10.0, 15.5)),
    Population(pulsators.type_ii_cepheid, "CW", 4.5),
    Population(pulsators.rv_tauri, "CW", 1.5, (4.0, 9.0, 14.0)),
    Population(pulsators.delta_scuti, "DSCT", 3, (6.0, 11.5, 15.0)),
    Population(pulsators.mira, "LPV", 3, (3.5, 6.0, 13.0)),
    Population(pulsators.semiregular, "LPV", 3, (4.0, 9.0, 13.5)),
    Population(irregular.spotted, "ROT", 4, (6.0, 10.0, 14.0)),
    Population(binaries.ellipsoidal, "ROT", 1, (6.0, 10.0, 14.0)),
    Population(irregular.young_star, "IRR", 6, (5.0, 11.0, 15.8)),
    Population(irregular.flickering, "IRR", 1, (9.0, 13.0, 15.8)),
    Population(irregular.quasar, "IRR", 3, (9.0, 14.5, 16.3)),
    Population(irregular.nuclear_flare, "IRR", 2, (10.0, 14.0, 16.0)),
    Population(irregular.nova, "IRR", 1.5, (4.0, 10.0, 15.0)),
    Population(irregular.dwarf_nova, "IRR", 0.5, (10.0, 14.0, 16.0)),
    Population(irregular.dusty_star, "IRR", 2, (4.5, 10.0, 15.0)),
    Population(irregular.constant, "CST", 15, (3.5, 14.5, 17.0)),
)


def select_populations(codes: Sequence[str] | None) -> tuple[Population, ...]:
    """The populations of these classes or subclasses; all of them for None."""
    if codes is None:
        return POPULATIONS
    known = [entry.code for entry in BUILT_IN_CLASSES]
    wanted = {code.strip().upper() for code in codes}
    if not wanted or not wanted <= set(known):
        unknown = ", ".join(sorted(wanted - set(known))) or "an empty list of classes"
        raise InputError(f"Cannot simulate {unknown}. Choose from {', '.join(known)}.")
    return tuple(each for each in POPULATIONS if {each.label, top_level(each.label)} & wanted)
