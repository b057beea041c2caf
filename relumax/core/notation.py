"""The names of variables, and linear forms as text, such as 2*x - y + 1/3."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence

from relumax.core.errors import InputError
from relumax.core.rational import CONSTANT, ZERO, Form, Q

_NAMES_COMMENT = re.compile(r'# names: (\{".*)')


def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{i + 1}" for i in range(count))


def natural(name: str) -> tuple[list[tuple[str, int, str]], str]:
    """x2 comes before x10, in subscripts too: a longer number is a larger one."""
    flat = "".join(str(unicodedata.digit(c)) if c.isdigit() else c for c in name.lower())
    runs = re.findall(r"(\D*)0*(\d*)", flat)
    return [(letters, len(digits), digits) for letters, digits in runs], name


def is_natural(names: Sequence[str]) -> bool:
    return list(names) == sorted(names, key=natural)


def bare(name: str) -> str:
    """Without letter case, underscores, and whatever follows the first word: Speed (rpm), speed:0
    and speed are alike, and so are x_1 and x1. Such names were probably meant as one."""
    return re.split(r"\W", name)[0].replace("_", "").casefold()


def union(lists: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """An order that is not the natural one was chosen by the user, so it is kept."""
    chosen = next((names for names in lists if not is_natural(names)), ())
    others = set().union(*lists).difference(chosen)
    return (*chosen, *sorted(others, key=natural))


def renamed(variables: Sequence[str], texts: Iterable[str]) -> tuple[str, ...]:
    """By a comment such as # names: {"v1": "speed (rpm)"}, for names that no formula can hold."""
    true_names = {}
    for listed in _NAMES_COMMENT.findall("\n".join(texts)):
        try:
            true_names.update(json.loads(listed))
        except ValueError:
            raise InputError('the names are no JSON; write # names: {"v1": "a name"}.') from None
    names = tuple(str(true_names.get(name, name)) for name in variables)
    if len(set(names)) < len(set(variables)):
        raise InputError("`# names:` gives two variables one name; make them distinct.")
    return names


def unused_letter(letters: str, variables: Sequence[str], otherwise: str) -> str:
    """The first that is no variable's name, with or without an index."""
    taken = {variable.rstrip("_0123456789") for variable in variables}
    return next((letter for letter in letters if letter not in taken), otherwise)


def summands(form: Form, names: Mapping[int, str] | Sequence[str]) -> list[tuple[Q, str]]:
    """For `sum_text`: in the order of the nodes, and then the constant."""
    named = [(form[node], names[node]) for node in sorted(form) if node != CONSTANT]
    return [*named, (form.get(CONSTANT, ZERO), "")]


def sum_text(
    form: Iterable[tuple[Q, str]],
    gap: str = " ",
    number: Callable[[Q], str] = str,
    times: str = "*",
) -> str:
    """Of each (coefficient, name), as an expression. The constant has the empty name. `gap` follows
    each sign between two summands."""
    text = ""
    for coefficient, name in form:
        if not coefficient:
            continue
        if text:
            text += f" {'-' if coefficient < 0 else '+'}{gap}"
        elif coefficient < 0:
            text = "-"
        size = abs(coefficient)
        text += name if name and size == 1 else number(size) + (name and times + name)
    return text or "0"
