"""The comment `# variables: y,x`, in any near spelling and wherever it stands."""

import re
from collections.abc import Sequence
from itertools import pairwise

from relumax.core.errors import InputError
from relumax.formats.text import spelling
from relumax.formats.text.phrases import Text

_VARIABLES = r"var\w{0,2}bl\w*|vars?"  # it takes in "varibles" and "Variablen"
_KEYWORD = re.compile(rf"\b({_VARIABLES}|inputs?|order|args|arguments)\b", re.IGNORECASE)
# Any few words before a colon or an arrow; without one, as in "the inputs are".
_LEAD = re.compile(
    rf"(\S+ +){{0,3}}?\S+? *(:|=|->)|(the +)?({_KEYWORD.pattern} *)+(are\b)?", re.IGNORECASE
)


def declared(texts: Sequence[Text], used: Sequence[str]) -> list[str] | None:
    """The variables that the comments declare. `used` has the order without them."""
    lists: list[tuple[int, list[str]]] = []
    remarks: list[tuple[int, list[str]]] = []
    for line, written in (each for text in texts for each in enumerate(text.plain.split("\n"), 1)):
        comment = written.partition("#")[2].lstrip("# \t").partition("#")[0]
        lead = _LEAD.match(comment)
        if not _KEYWORD.search(spelling.appearance(lead[0] if lead else comment)):
            continue
        rest = re.sub(r"\band\b", ",", comment[lead.end() :]) if lead else comment
        names = re.findall(r"\w+", rest)
        is_list = lead and names and _is_list(lead[0], rest, names, used)
        (lists if is_list else remarks).append((line, names))
    for (line, names), (later, others) in pairwise(lists):
        if names != others:
            raise InputError(f"lines {line} and {later} list the variables differently.\nKeep one.")
    if lists:
        return lists[0][1]
    for line, words in remarks:
        mentioned = [word for word in dict.fromkeys(words) if word in used]
        if mentioned != [name for name in used if name in mentioned]:
            raise InputError(
                f"line {line} seems to order the variables, but is not a plain list.\n"
                f"Add a line such as `# variables: {','.join(mentioned):.40}`."
            )
    return None


def _is_list(lead: str, rest: str, names: list[str], used: Sequence[str]) -> bool:
    """As opposed to "variables: x is the price", or "slack variables: s,t"."""
    if not re.fullmatch(r"[\w\s,;'\"`()\[\]{}]+", rest.strip(" \t:-.")):
        return False
    has_commas = not re.search(r"\w[^\w,;]+\w", rest)
    are_symbols = all(name in used or re.fullmatch(r"\w_?\d*", name) for name in names)
    is_explicit = bool(re.fullmatch(rf"({_VARIABLES}) *[:=]", lead, re.IGNORECASE))
    return (has_commas or are_symbols) and (is_explicit or set(names) >= set(used))
