"""Characters that word processors, spreadsheets and keyboards put in place of plain ones."""

import re
import unicodedata
from functools import lru_cache

from relumax.core.rational import Q, exact

_DASHES = "\u2010\u2011\u2012\u2013\u2014\u2015\u2212\u02d7\u2796\ufe58\ufe63"
# Zero-width spaces and direction marks. The soft hyphen is not here: it may show as a minus.
_INVISIBLE = "\u200b\u200c\u200d\u200e\u200f\u061c\u202a\u202b\u202c\u2060\ufeff"
_PLAIN = str.maketrans(
    dict.fromkeys(_DASHES, "-")
    | dict.fromkeys(_INVISIBLE, " ")
    | dict.fromkeys("\u2044\u2215\u00f7", "/")
    | dict.fromkeys("\u00d7\u00b7\u2217\u22c5", "*")
)
_TWINS = str.maketrans(
    # Cyrillic, then Greek letters that most fonts draw just as the Latin ones.
    "\u0430\u0435\u043e\u0440\u0441\u0443\u0445\u0456\u0458\u0455\u04bb\u0501"
    "\u0410\u0412\u0415\u041a\u041c\u041d\u041e\u0420\u0421\u0422\u0423\u0425\u0406\u0408\u0405"
    "\u03bf\u0391\u0392\u0395\u0396\u0397\u0399\u039a\u039c\u039d\u039f\u03a1\u03a4\u03a5\u03a7",
    "aeopcyxijshdABEKMHOPCTYXIJSoABEZHIKMNOPTYX",
)
# Unicode calls these letters, but they show as nothing, or as | ! ^ and bars.
_FALSE_LETTERS = "\u115f\u1160\u3164\uffa0\u01c0\u01c1\u01c3\u02c6\u02c9\u02cd\u0640"
# Letters in East Asian words, which among Latin ones show as a minus.
_LONG_STROKES = "\u30fc\uff70\u3161\u4e00"

# Enough to find the text in its line, while the message keeps to one.
_QUOTED_LENGTH = 20

NAME = r"[^\W\d]\w*"
FRACTION = r"[0-9]*[\u00bc-\u00be\u2150-\u215e]"
"""A pattern for a fraction in one character, perhaps after a whole number."""
SPREADSHEET_ERROR = r"#N/A\b|#(?:REF|NAME|VALUE|NUM|NULL|DIV/0|SPILL|CALC|ERROR)[!?]"


def plain(text: str) -> str:
    """With ASCII signs, digits and spaces, one character for one. Letters stay as they are."""
    if text.isascii():
        return text
    return "".join(map(_plain_character, text.translate(_PLAIN)))


def _plain_character(character: str) -> str:
    if character.isdecimal():
        return str(int(character))
    is_wide = unicodedata.decomposition(character).startswith("<wide>")
    if unicodedata.category(character) == "Zs" or (is_wide and not character.isalpha()):
        return unicodedata.normalize("NFKC", character)
    return character


@lru_cache
def number(text: str) -> Q:
    """As `exact`, and also a `FRACTION` with its sign."""
    if text.isascii() or not re.fullmatch(f"[+-]?{FRACTION}", text):
        return exact(text)
    whole = exact(text[:-1].lstrip("+-") or "0")
    size = whole + exact(plain(unicodedata.normalize("NFKC", text[-1])))
    return -size if text.startswith("-") else size


def appearance(name: str) -> str:
    """The same for names that a reader would take for one another."""
    return unicodedata.normalize("NFKC", plain(name)).translate(_TWINS)


def is_superscript(character: str) -> bool:
    return unicodedata.decomposition(character).startswith("<super>")


def stray_character(word: str) -> str | None:
    """The first that a regular expression counts as part of a word, but that no name may hold."""
    if word.isascii():
        return None
    is_latin = all(character.isascii() or character in _LONG_STROKES for character in word)
    false_letters = _FALSE_LETTERS + _LONG_STROKES if is_latin else _FALSE_LETTERS
    for place, character in enumerate(word):
        if unicodedata.decomposition(character).startswith("<sub>"):
            is_fit = place > 0
        else:
            is_fit = character.isalpha() or character.isdecimal() or character == "_"
        if not is_fit or is_superscript(character) or character in false_letters:
            return character
    return None


def quoted(text: str) -> str:
    """For a message: shortened, and with the code of its first unusual character."""
    shown = repr(text)
    if len(text) > _QUOTED_LENGTH:
        shown = repr(text[: _QUOTED_LENGTH - len("...")] + "...")
    unusual = [character for character in text if not character.isascii()]
    return f"{shown} (with U+{ord(unusual[0]):04X})" if unusual else shown
