import pytest
from hypothesis import given
from hypothesis import strategies as st

from wvsdb.errors import InputError
from wvsdb.formats.labels.types import TYPES_OF_CLASS, Meaning, Vocabulary
from wvsdb.science.classes import BUILT_IN_CLASSES

PARENTS = {entry.code: entry.parent for entry in BUILT_IN_CLASSES}
BUILT_IN = Vocabulary(PARENTS)


@pytest.mark.parametrize(
    ("code", "types"),
    [
        ("EA", "EA;EA/SD;EA/SD:;EA/AR:/RS;EA/RS;ea"),
        ("EW", "EW/KW;Ecl;EB+EW;EW+EW;W UMa"),
        ("EB", "EB/DM;EB+EB"),
        ("RR", "RR;rr_lyrae;Blazhko;RRAB|RRC"),
        ("RRAB", "RRab;RRAB/BL"),
        ("RRD", "RR(B);RRd"),
        ("CEP", "Cepheid;ACEP"),
        ("DCEP", "DCEP-FU;DCEP(B)"),
        ("CW", "Cep-II;Type II Cep;RV Tau;CWB"),
        ("DSCT", "delta_Sct;HADS"),
        ("LPV", "Mira;M;SRB"),
        ("ROT", "Rotational;RS;ELL"),
        ("IRR", "YSO;TTS/ROT/DIP;NA;INT(YY);Nuclear flare"),
        ("CST", "Constant"),
    ],
)
def test_firm_types(code, types):
    assert {BUILT_IN.meaning(text) for text in types.split(";")} == {Meaning(code)}


def test_doubt():
    assert BUILT_IN.meaning("RRAB:") == Meaning("RRAB", "uncertain")
    assert BUILT_IN.meaning("EA:/SD") == BUILT_IN.meaning("EA?") == Meaning("EA", "uncertain")
    for text in ("EW|RRC", "EA+DSCT", "EA/EB", "LMXB|CV+EA", "UGZ//IW:|NL:", "EA/DM+ACV:"):
        assert BUILT_IN.meaning(text) == Meaning(None, "ambiguous")


def test_a_slash_lists_alternatives_in_asas():
    def meaning(text):
        return BUILT_IN.meaning(text, slash_lists_alternatives=True)

    assert meaning("EC/RRC") == meaning("ESD=ED") == meaning("ED/ACV") == Meaning(None, "ambiguous")
    assert meaning("EC=ESD") == Meaning("EW")


def test_types_with_no_class_and_what_they_rule_out():
    assert BUILT_IN.meaning("E/GS") == BUILT_IN.meaning("ECL") == Meaning(None, None, ("EA", "EW"))
    assert BUILT_IN.meaning("MISC") == Meaning(None, None, None)
    for text in ("EP", "BCEP", "RCB", "MX", "EAX"):  # each begins or ends like a known type
        assert BUILT_IN.meaning(text) == Meaning(None, None, ())


def test_users_classes_and_mappings_come_first():
    vocabulary = Vocabulary(PARENTS | {"ACEP": "CEP", "PULSAR": None}, {"psr": "pulsar", "M": "IRR"})
    assert [vocabulary.meaning(text).class_code for text in ("acep", "PSR/X", "M")] == [
        "ACEP",
        "PULSAR",
        "IRR",
    ]
    with pytest.raises(InputError, match="no class 'NEW'"):
        Vocabulary(PARENTS, {"X": "NEW"})


def test_every_built_in_class_maps_to_itself():
    assert set(TYPES_OF_CLASS) == set(PARENTS) == {BUILT_IN.meaning(code).class_code for code in PARENTS}


@given(st.lists(st.sampled_from(["EA", "RRC", "M", "X", ":", "|", "+", "/", "(", " ", "=", "é"])))
def test_any_text_has_a_meaning(pieces):
    assert BUILT_IN.meaning("".join(pieces)).class_code in (None, *PARENTS)
