"""Which variables an expression has, and in which order."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NoReturn

from relumax.core.errors import InputError
from relumax.core.notation import natural
from relumax.formats.text import spelling
from relumax.formats.text.declaration import declared
from relumax.formats.text.language import EXPRESSIONS, Language, is_name, may_be_listed
from relumax.formats.text.lexer import MAX_OF_N, Token
from relumax.formats.text.ranges import Implied
from relumax.formats.text.tokens import Text

# A Latin or small Greek letter, perhaps with an index. In other scripts two letters are a word.
_SYMBOL = re.compile(r"[a-zA-Z\u03b1-\u03c9](?:_?\d+)?")
_LISTING = EXPRESSIONS.variables_from
_TWO_DIGITS = re.compile(r"(?P<stem>.*\D)(?P<row>[1-9])(?P<column>[1-9])")


@dataclass(frozen=True)
class Use:
    text: Text
    name: Token


def variables_of(
    texts: list[Text],
    uses: list[Use],
    listed: Sequence[str] | None,
    language: Language,
    parameters: Sequence[str],
    defined: Collection[str],
    indices: Collection[str],
) -> tuple[str, ...]:
    """Those that the caller lists, or a comment, or else the parameters and the names in use."""
    words = {use.name.text for use in uses}
    others = (word for word in words.difference(parameters) if is_name(word, language))
    used = [*parameters, *sorted(others, key=natural)]
    if listed is None:
        listed = _declared(texts, used)
    unlisted = words.difference(listed or ())
    for use in uses:
        if use.name.text in unlisted:
            _check_characters(use.text, use.name)
    if listed is None:
        known = {*used, *defined}
        _check_distinct(uses, [*defined, *used])
        _check_undefined(uses, defined)
        for use in uses:
            if use.name.text not in parameters and use.name.text in known:
                _check_one_reading(use, known)
                _check_bound(use, indices)
    elif len({name for name in listed if may_be_listed(name, language)}) < len(listed):
        raise InputError("the variables must be distinct names, such as x,y,z.")
    _check_exponents(texts, [*(listed or used), *defined, *indices])
    return tuple(listed or used)


def _joined(name: str) -> str:
    return re.sub(r"(?<=\D)_(?=\d+$)", "", name)


def _check_exponents(texts: list[Text], names: Sequence[str]) -> None:
    """Beside e2, the number 2e1 may be twice e1. Beside e, 2e-1 may be twice e, less 1."""
    families = {re.sub(r"\d+", "1", name) for name in names}
    for text in texts:
        for token in text.tokens:
            exponent = re.search(r"([eE])([+-]?)", token.text) if token.kind == "number" else None
            if exponent and exponent[1] + ("" if exponent[2] else "1") in families:
                product = f"{token.text[: exponent.start()]}*{token.text[exponent.start() :]}"
                cause = "this may be a number with an exponent, or a product"
                text.fail(token, cause, f"Write the number in full, or {product:.30}")


def _check_characters(text: Text, name: Token) -> None:
    stray = spelling.stray_character(name.text)
    if stray and spelling.is_superscript(stray):
        text.fail(name, "a power is not linear", "Multiply only by numbers")
    if stray:
        cause = f"{spelling.quoted(stray)} cannot be part of a name"
        text.fail(name, cause, "Use letters, digits and _, and write * for a product")


def _check_one_reading(use: Use, known: set[str]) -> None:
    """Listing the variables says that each is a name. Without a list, some may be more."""
    name, plain = use.name, use.text.plain
    word = spelling.appearance(name.text)

    def refuse(other: str, how: str) -> NoReturn:
        cause = f"{name.text:.20} may be {other}, or a variable"
        use.text.fail(name, cause, f"Write {how}, or list the variables with {_LISTING}")

    if word.lower() in ("pi", "\N{GREEK SMALL LETTER PI}"):
        refuse("the number pi", "a decimal")
    if _is_product(word, known):
        refuse("a product", "numbers as factors, as in 2*x")
    if MAX_OF_N.fullmatch(word):
        refuse("a function", f"{word}(x)")
    if word.endswith("_") and plain.startswith(("+", "-"), name.end):
        refuse("part of the sign for a positive part", "relu(x)")
    is_scaled = name.at > 0 and plain[name.at - 1].isdecimal()
    if is_scaled and plain.startswith("x10-", name.at) and "x9" not in known:
        refuse("part of a power of ten", "it like 1.5e-3")
    if isinstance(name, Implied) and _spans_a_matrix(name.between, known):
        cause = "the dots after this may raise one index, or a row and a column"
        use.text.fail(name, cause, f"List every term, or for one index the variables: {_LISTING}")


def _check_bound(use: Use, indices: Collection[str]) -> None:
    """Beside a binder, the j of x_j is more likely an index without a range than part of a name."""
    name = use.name.text
    has_letter = any(re.fullmatch(r"\d*(\D\d*){1,2}", part) for part in name.split("_")[1:])
    if indices and (has_letter or name in indices):
        cause = f"{name:.20} may need a value for its index, or be a variable"
        remedy = f"Bind the index, define a family like d_i = ..., or list it with {_LISTING}"
        use.text.fail(use.name, cause, remedy)


def _is_product(word: str, known: Collection[str]) -> bool:
    """Two symbols, as in ax or x1x2; or more, if each has an index or is a name of the text."""
    symbols = _SYMBOL.findall(word)
    if len(symbols) < 2 or "".join(symbols) != word:
        return False
    return len(symbols) == 2 or all(len(symbol) > 1 or symbol in known for symbol in symbols)


def _spans_a_matrix(ends: tuple[str, str], known: Collection[str]) -> bool:
    """Such as x11, ..., x33, unless an x10 shows that there is one index."""
    first, last = (_TWO_DIGITS.fullmatch(spelling.appearance(end)) for end in ends)
    if not first or not last or f"{first['stem']}10" in known:
        return False
    return first["row"] < last["row"] and first["column"] <= last["column"]


def _check_undefined(uses: list[Use], defined: Collection[str]) -> None:
    """A name of the same family as defined ones was probably not meant as a new variable."""
    for use in uses:
        name = use.name
        if isinstance(name, Implied) and all(end in defined for end in name.between):
            cause = f"the dots after this bring in {name.text:.20}, which is not defined"
            use.text.fail(name, cause, "List every term")


def _declared(texts: list[Text], used: list[str]) -> list[str] | None:
    lists = []
    for text in texts:
        names = declared(text.comments, used)
        if names:
            lists.append(names)
    if any(names != lists[0] for names in lists):
        raise InputError("the expressions list the variables differently.\nKeep one list.")
    return lists[0] if lists else None


def _check_distinct(uses: list[Use], names: list[str]) -> None:
    """Two names that look alike were probably meant as one, unless the user lists both."""
    seen: dict[str, str] = {}
    # x_{1,2} and x_{12} may be one entry. x_{1,12} and x_{11,2} are two.
    entries = {n.replace("_", ""): n for n in names if re.fullmatch(r"[^_]+(_\d+){2,}", n)}
    for name in names:
        twin = seen.setdefault(
            entries.get(_joined(name)) or _joined(spelling.appearance(name)), name
        )
        if twin == name:
            continue
        cause = f"{spelling.quoted(name)} looks like {spelling.quoted(twin)}, and may be the same"
        for use in uses:
            if use.name.text == name:
                use.text.fail(use.name, cause, "Spell them alike, or list both as variables")
