"""Files that say where the inputs lie: a VNN-LIB property, and a sample in .npy."""

import re
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from relumax.core.affine import Array
from relumax.core.errors import InputError
from relumax.core.files import read_text, reading
from relumax.core.rational import Q, exact

_MAX_BYTES = 50_000_000  # the two bounds of each pixel of a 224 x 224 image take about 20 MB
_MAX_NESTING = 100
_TOKEN = re.compile(r";.*|\[[^\]]*\]|[()]|[^\s()\[;]+(?:\[[^\]]*\])?")
# The functions are continuous, so what holds in an open box holds on its faces too.
_LIMITED_SIDES = {">=": (0,), ">": (0,), "<=": (1,), "<": (1,), "=": (0, 1), "==": (0, 1)}
_NO_BOX = "so its inputs are no box.\nKeep one range for each input, written with <= and >=."

Shapes = dict[str, tuple[int, ...]]
_Term = str | list[Any]
_Limits = dict[tuple[int, int], Q]
"""By the place of an input, and by 0 for its lower end or 1 for its upper one."""


def read_sample(path: Path) -> Array:
    """It is mapped, so that a wrong shape can be refused before it is read."""
    with reading(path, "an .npy array of numbers"):
        try:
            sample: Array = np.lib.format.open_memmap(path, mode="r")
        except OSError as error:
            raise InputError(f"{error.strerror}. Check the path.") from None
        if sample.dtype.kind not in "fiu":
            raise InputError(f"it holds {sample.dtype}; store floats or integers.")
    return sample


def read_ranges(path: Path, inputs: int) -> tuple[list[tuple[Q, Q]], Shapes]:
    """The range of each input in VNN-LIB 1.0 or 2.0, and the tensors that 2.0 declares them in.
    What it says of outputs is passed over."""
    with reading(path, "a VNN-LIB property"):
        commands = _parsed(read_text(path, _MAX_BYTES))
        places, shapes = _input_places(commands, inputs)
        asserted = [command[1] for command in commands if command[0] == "assert"]
        limits = _limits(["and", *asserted], places)
        for name, place in places.items():
            if (place, 0) not in limits or (place, 1) not in limits:
                raise InputError(f"{name:.30} lacks a bound, {_NO_BOX}")
    return [(limits[place, 0], limits[place, 1]) for place in range(inputs)], shapes


def _parsed(text: str) -> list[_Term]:
    open_lists: list[list[_Term]] = [[]]
    for token in _TOKEN.findall(text):
        if token == "(":
            open_lists.append([])
        elif token == ")" and len(open_lists) > 1:
            closed = open_lists.pop()
            open_lists[-1].append(closed)
        elif not token.startswith(";"):
            open_lists[-1].append("".join(token.split()))
        if len(open_lists) > _MAX_NESTING:
            raise ValueError("it is nested too deeply")
    if len(open_lists) > 1 or not all(isinstance(command, list) for command in open_lists[0]):
        raise ValueError("its brackets do not pair up")
    return open_lists[0]


def _input_places(commands: list[_Term], inputs: int) -> tuple[dict[str, int], Shapes]:
    """Version 1.0 declares X_0, X_1, ...; version 2.0 declares the tensors of a network."""
    networks = [command for command in commands if command[0] == "declare-network"]
    if len(networks) > 1:
        raise InputError("it declares several networks.\nKeep one, with the bounds of its inputs.")
    constants = {command[1] for command in commands if command[0] == "declare-const"}
    tensors = [part for network in networks for part in network[2:] if part[0] == "declare-input"]
    shapes = {part[1]: tuple(map(int, re.findall(r"\d+", part[3]))) for part in tensors}
    declared = sum(map(prod, shapes.values())) or sum(name[:2] == "X_" for name in constants)
    if declared != inputs:
        raise InputError(
            f"it declares {declared:,} inputs, and the sides have {inputs:,}.\n"
            "Give the property that was written for them."
        )
    names = [
        f"{name}[{','.join(map(str, index))}]" if shape else name
        for name, shape in shapes.items()
        for index in np.ndindex(shape)
    ]
    in_order = names or [f"X_{i}" for i in range(inputs)]
    return {name: place for place, name in enumerate(in_order)}, shapes


def _limits(term: _Term, places: dict[str, int]) -> _Limits:
    if not _reads_input(term, places):
        return {}
    head, parts = term[0], list(term[1:])
    if head == "and":
        limits: _Limits = {}
        for part in parts:
            for (place, side), end in _limits(part, places).items():
                tighter = min if side else max
                limits[place, side] = tighter(end, limits.get((place, side), end))
        return limits
    if head == "or":
        first, *others = (_limits(part, places) for part in parts)
        if any(other != first for other in others):
            raise InputError(f"an 'or' offers different ranges, {_NO_BOX}")
        return first
    if head in _LIMITED_SIDES and len(parts) == 2:
        for name, number, is_mirrored in (parts[0], parts[1], False), (parts[1], parts[0], True):
            if isinstance(name, str) and name in places and _is_number(number):
                end = exact(number) if isinstance(number, str) else -exact(number[1])
                sides = [1 - side if is_mirrored else side for side in _LIMITED_SIDES[head]]
                return {(places[name], side): end for side in sides}
    raise InputError(f"it asserts {_text(term):.40}, {_NO_BOX}")


def _reads_input(term: _Term, places: dict[str, int]) -> bool:
    if isinstance(term, str):
        return term in places
    return any(_reads_input(part, places) for part in term)


def _is_number(term: _Term) -> bool:
    """Such as -0.5, or (- 0.5) as SMT-LIB writes it."""
    if isinstance(term, list) and len(term) == 2 and term[0] == "-":
        term = term[1]
    return isinstance(term, str) and term[0] in "+-.0123456789"


def _text(term: _Term) -> str:
    return term if isinstance(term, str) else f"({' '.join(map(_text, term))})"
