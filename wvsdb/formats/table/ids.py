"""One spelling for an identifier, whether a file holds it as text, an integer or a float."""

import re
from decimal import Decimal

_WHOLE_FLOAT = re.compile(r"-?[0-9]+[.,]0+")
_SCIENTIFIC = re.compile(r"-?([0-9][.,][0-9]+|[0-9](?=[eE]\+))[eE]\+?([0-9]{1,3})")
_SPREADSHEET_TEXT = re.compile(r"""="([0-9]+)"|'([0-9]+)|([1-9][0-9]{0,2}(?:,[0-9]{3}){2,})""")
_EXACT_BELOW = {16: 2**11, 32: 2**24, 64: 2**53}
_SPREADSHEET_DIGITS = 15
_SPREADSHEET_PLAIN_DIGITS = 11  # it writes longer numbers as 1.23457E+11
_TELLING_ZEROS = 4


class RoundedIdError(Exception):
    def __init__(self, index: int) -> None:
        self.index = index


def may_be_rounded(text: str) -> bool:
    """Whether it ends as a spreadsheet's long numbers do, which a true id may by chance."""
    return len(text) > _SPREADSHEET_DIGITS and text.isdigit() and not text[_SPREADSHEET_DIGITS:].strip("0")


def canonical_ids(texts: list[str], float_bits: int | None = None) -> list[str]:
    """`12`, `12.0`, `="12"` and `1.2e+01` all become `12`. Ids that have lost digits raise `RoundedIdError`.

    `float_bits` is the width of the column that the texts were printed from, if it held floats.
    """
    ids = []
    for index, text in enumerate(texts):
        if text.isdigit() and not float_bits:
            ids.append(text)
        elif guarded := _SPREADSHEET_TEXT.fullmatch(text):
            ids.append("".join(guarded.groups("")).replace(",", ""))
        elif (scientific := _SCIENTIFIC.fullmatch(text)) or _WHOLE_FLOAT.fullmatch(text) or float_bits:
            number = Decimal(text.replace(",", "."))
            # Digits that no float can hold were never in one.
            was_float = scientific or float_bits or Decimal(float(number)) == number
            if was_float and abs(number) >= _EXACT_BELOW[float_bits or 64]:
                raise RoundedIdError(index)
            if scientific and not float_bits:
                n_digits = int(scientific[2]) + 1
                if n_digits > max(len(scientific[1]) - 1, _SPREADSHEET_PLAIN_DIGITS):
                    raise RoundedIdError(index)
            ids.append(str(int(number)) if number == int(number) else text)
        else:
            ids.append(text)

    # A spreadsheet told to show a long number in full pads its first 15 digits with zeros.
    long = [index for index, text in enumerate(ids) if len(text) > _SPREADSHEET_DIGITS and text.isdigit()]
    tails = "".join(ids[index][_SPREADSHEET_DIGITS:] for index in long)
    if len(tails) >= _TELLING_ZEROS and not tails.strip("0"):
        raise RoundedIdError(long[0])
    return ids
