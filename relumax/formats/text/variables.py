"""Which variables an expression has, and in which order."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NoReturn

from relumax.core.errors import InputError
from relumax.core.notation import natural
from relumax.formats.text import spelling
from relumax.formats.text.language import MAX_OF_N, is_name, may_be_listed
from relumax.formats.text.phrases import Phrase, Text
from relumax.formats.text.statements import Document

# A Latin or small Greek letter, perhaps with an index. In other scripts two letters are a word.
_SYMBOL = re.compile(r"[a-zA-Z\u03b1-\u03c9](?:_?\d+)?")
_TWO_DIGITS = re.compile(r"(?P<stem>.*\D)(?P<row>[1-9])(?P<column>[1-9])")
_LISTING = "--vars or `# variables:`"
_VARIABLES = r"var\w{0,2}bl\w*|vars?"  # it takes in "varibles" and "Variablen"
_KEYWORD = re.compile(rf"\b({_VARIABLES}|inputs?|order|args|arguments)\b", re.IGNORECASE)
# Any few words before a colon or an arrow; without one, as in "the inputs are".
_LEAD = re.compile(
    rf"(\S+ +){{0,3}}?\S+? *(:|=|->)|(the +)?({_KEYWORD.pattern} *)+(are\b)?", re.IGNORECASE
)


def variables_of(
    document: Document,
    texts: Sequence[Text],
    listed: Sequence[str] | None,
    defined: Collection[str],
    indices: Collection[str],
) -> tuple[str, ...]:
    """Those that the caller lists, or a comment, or else the subject's parameters and the names in
    use. `defined` has the names of the definitions and of the text's parameters."""
    parameters = document.subject.parameters if document.subject else ()
    uses = list(document.uses())
    words = {name.text: name for name in reversed(uses)}  # with the first use of each
    others = (word for word in words.keys() - parameters if is_name(word))
    used = [*parameters, *sorted(others, key=natural)]
    if listed is None:
        listed = _declared(texts, used)
    for word in sorted(words.keys() - (listed or ())):
        _check_characters(words[word])
    if listed is None:
        known = {*used, *defined}
        _check_distinct(words, [*defined, *used])
        for name in uses:
            if name.text not in parameters and name.text in known:
                _check_one_reading(name, known, defined, indices)
    elif len({name for name in listed if may_be_listed(name)}) < len(listed):
        raise InputError("the variables must be distinct names, such as x,y,z.")
    return tuple(listed or used)


def _declared(texts: Sequence[Text], used: Sequence[str]) -> list[str] | None:
    """By a comment `# variables: y,x`, in any near spelling and wherever it stands. `used` has the
    order without one."""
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


def check_exponents(lines: Sequence[Phrase], names: Sequence[str]) -> None:
    """Beside e2, the number 2e1 may be twice e1. Beside e, 2e-1 may be twice e, less 1."""
    families = {re.sub(r"\d+", "1", name) for name in names} & {"e", "E", "e1", "E1"}
    for number in (part for line in lines if families for part in line.walk()):
        exponent = re.search(r"([eE])([+-]?)", number.text) if number.kind == "number" else None
        if exponent and exponent[1] + ("" if exponent[2] else "1") in families:
            product = number.text.replace(exponent[0], f"*{exponent[0]}")
            cause = "this may be a number with an exponent, or a product"
            number.fail(cause, f"Write the number in full, or {product:.30}")


def _check_characters(name: Phrase) -> None:
    stray = spelling.stray_character(name.text)
    if stray and spelling.is_superscript(stray):
        name.fail("a power is not linear", "Multiply only by numbers")
    if stray:
        cause = f"{spelling.quoted(stray)} cannot be part of a name"
        name.fail(cause, "Use letters, digits and _, and write * for a product")


def _check_one_reading(
    name: Phrase, known: set[str], defined: Collection[str], indices: Collection[str]
) -> None:
    """Listing the variables says that each is a name. Without a list, some may be more."""
    plain, word = name.source.plain, spelling.appearance(name.text)

    def refuse(other: str, how: str) -> NoReturn:
        remedy = f"{how}, or list the variables with {_LISTING}"
        name.fail(f"{name.text:.20} may be {other}, or a variable", remedy)

    if word.lower() in ("pi", "\N{GREEK SMALL LETTER PI}"):
        refuse("the number pi", "Write a decimal")
    if _is_product(word, known):
        refuse("a product", "Write numbers as factors, as in 2*x")
    if MAX_OF_N.fullmatch(word):
        refuse("a function", f"Write {word}(x)")
    if word.endswith("_") and plain.startswith(("+", "-"), name.at + len(name.text)):
        refuse("part of the sign for a positive part", "Write relu(x)")
    is_scaled = name.at > 0 and plain[name.at - 1].isdecimal()
    if is_scaled and plain.startswith("x10-", name.at) and "x9" not in known:
        refuse("part of a power of ten", "Write it like 1.5e-3")
    if name.between and all(end in defined for end in name.between):
        name.fail(f"the dots bring in {name.text:.20}, which is not defined", "List every term")
    if name.between and _spans_a_matrix(name.between, known):
        refuse("outside the matrix, if the dots raise a row and a column", "List every term")
    # Beside a binder, the j of x_j is more likely an index without a range than part of a name.
    has_letter = any(re.fullmatch(r"\d*(\D\d*){1,2}", part) for part in name.text.split("_")[1:])
    if indices and (has_letter or name.text in indices):
        cause = f"{name.text:.20} may need a value for its index, or be a variable"
        remedy = "Bracket it with its binder's term, define a family like d_i = ..., or list it"
        name.fail(cause, f"{remedy} with {_LISTING}")


def _is_product(word: str, known: Collection[str]) -> bool:
    """Two symbols, as in ax or x1x2; or more, if each has an index or is a name of the text."""
    symbols = _SYMBOL.findall(word)
    if len(symbols) < 2 or "".join(symbols) != word:
        return False
    return len(symbols) == 2 or all(len(symbol) > 1 or symbol in known for symbol in symbols)


def _spans_a_matrix(ends: Sequence[str], known: Collection[str]) -> bool:
    """Such as x11, ..., x33, unless an x10 shows that there is one index."""
    first, last = (_TWO_DIGITS.fullmatch(spelling.appearance(end)) for end in ends)
    if not first or not last or f"{first['stem']}10" in known:
        return False
    return first["row"] < last["row"] and first["column"] <= last["column"]


def _check_distinct(uses: dict[str, Phrase], names: list[str]) -> None:
    """Two names that look alike were probably meant as one, unless the user lists both."""
    seen: dict[str, str] = {}
    # x_{1,2} and x_{12} may be one entry. x_{1,12} and x_{11,2} are two.
    entries = {n.replace("_", ""): n for n in names if re.fullmatch(r"[^_]+(_\d+){2,}", n)}
    for name in names:
        looks = re.sub(r"(?<=\D)_(?=\d+$)", "", spelling.appearance(name))
        twin = seen.setdefault(entries.get(looks, looks), name)
        if twin != name and name in uses:
            cause = f"{spelling.quoted(name)} looks like {spelling.quoted(twin)}"
            remedy = "Spell them alike, or list both as variables"
            uses[name].fail(f"{cause}, and may be the same", remedy)
