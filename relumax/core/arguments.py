"""Refusing an argument of the wrong type, from the annotations of a public function.

The check is about kinds, and is lenient: numpy's integers are whole numbers, and an array is a
list. Ranges are left to the function, and to `check_range`.
"""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache, wraps
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin, get_type_hints

from relumax.core.errors import InputError

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_KINDS: dict[Any, tuple[Any, str]] = {
    int: (Integral, "a whole number"),
    float: ((Real, Decimal), "a number"),
    Fraction: ((Real, Decimal), "a number"),
    str: (str, "text"),
    range: (range, "a range"),
    NoneType: (NoneType, "None"),
    os.PathLike: (os.PathLike, "a path"),
    Callable: (Callable, "a Python function"),
    Mapping: (Mapping, "a dictionary"),
    Sequence: (Iterable, "a list"),
    Iterable: (Iterable, "a list"),
}
"""For an annotation: the types that pass, and what to call them. Our own classes need no row."""


def checked(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Raise InputError, saying what to give, for an argument that does not fit its annotation."""
    signature = inspect.signature(function)
    hints = cache(lambda: get_type_hints(function))  # a class is not yet defined in its own body

    @wraps(function)
    def checking(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        for name, value in signature.bind(*args, **kwargs).arguments.items():
            hint = hints().get(name, Any)
            is_many = signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL
            for each in value if is_many else [value]:
                if not _fits(each, hint):
                    raise InputError(f"{name} is {each!r:.60}; give {_words(hint)}.")
        return function(*args, **kwargs)

    return checking


def check_range(name: str, value: int | None, low: int, high: int | None = None) -> None:
    """None passes: it stands for a default."""
    if value is not None and (value < low or (high is not None and value > high)):
        end = "" if high is None else f" to {high:,}"
        raise InputError(f"{name} is {value}; give a whole number from {low}{end}.")


def _fits(value: Any, hint: Any) -> bool:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if kind is Literal:
        return isinstance(value, tuple(map(type, parts))) and value in parts
    if kind in (Sequence, Iterable) and parts:
        if isinstance(value, list | tuple):
            return all(_fits(item, parts[0]) for item in value)
        if isinstance(value, str):  # "xy" has always served for the names x and y
            return parts[0] in (str, Any)
    if kind in _KINDS:
        return isinstance(value, _KINDS[kind][0]) and not (kind is int and isinstance(value, bool))
    is_ours = inspect.isclass(kind) and kind.__module__.startswith("relumax.")
    return isinstance(value, kind) if is_ours else True


def _words(hint: Any) -> str:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return " or ".join(dict.fromkeys(map(_words, parts)))
    if kind is Literal:
        return " or ".join(map(repr, parts))
    if kind in (Sequence, Iterable) and parts not in ((), (Any,)):
        return f"a list (each item {_words(parts[0])})"
    if kind in _KINDS:
        return _KINDS[kind][1]
    name = getattr(kind, "__name__", str(kind))
    return f"an {name}" if name[0] in "AEIOU" else f"a {name}"
