"""From what `--box` and `--radius` were given to the domain of a claim."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from relumax.core.domain import BOX_FILES, Box, Domain
from relumax.core.errors import InputError
from relumax.core.files import PathLike, extension
from relumax.core.rational import Q, exact
from relumax.formats.bounds import Shapes, read_ranges, read_sample
from relumax.sources import Source
from relumax.sources.names import bare
from relumax.verification.tensors import input_places, models_in

_Input = tuple[list[int], list[int]]
"""The variables that a tensor holds, and its shape."""
_Named = tuple[str | None, Any]
"""A file or ranges, after the name of the variable or tensor that they are for, if any."""


def box_files(box: Box | PathLike | None) -> list[Path]:
    return [Path(given) for _, given in _parts(box) if _is_file(given)]


def domain_of(
    box: Box | PathLike | None, radius: Q | None, sources: Sequence[Source]
) -> Domain | None:
    """Where several parts of the box limit one input, it must lie within all of them."""
    has_sample = any(
        extension(path, BOX_FILES, "take a box from") == ".npy" for path in box_files(box)
    )
    if has_sample != (radius is not None) or (radius and radius < 0):
        raise InputError(
            "a sample and a radius from 0 go together.\nWrite --box sample.npy --radius 0.01."
        )
    if box is None:
        return None
    variables = sources[0].variables
    named = {name: ([place], [1]) for place, name in enumerate(variables)}
    tensors = [(x, at) for model in models_in(sources) for x, at in input_places(model)]
    for tensor, places in tensors:
        named.setdefault(tensor.name, (places, list(tensor.shape)))
    own = input_places(models_in(sources)[0]) if tensors else []
    in_order = [place for _, places in own for place in places] or [*range(len(variables))]
    whole = in_order, list(own[0][0].shape) if len(own) == 1 else [len(variables)]

    ends: dict[int, tuple[Q, Q]] = {}
    for name, given in _parts(box):
        if name is not None and name not in named:
            known = ", ".join(dict.fromkeys([*(x.name for x, _ in tensors), *variables]))
            raise InputError(f"the box names {name!r:.20}, which is no input.\nUse {known:.70}.")
        places, shape = whole if name is None else named[name]
        if _is_file(given) and Path(given).suffix.lower() == ".vnnlib":
            path = Path(given)
            given, declared = read_ranges(path, len(places))
            if declared:
                offered = [(places, shape)] if name else [(at, [*x.shape]) for x, at in own]
                places = (
                    _declared_places(path, declared, named if name is None else {}, offered)
                    or places
                )
        elif _is_file(given):
            assert radius is not None
            given = _around_sample(Path(given), radius, shape)
        elif name is None:
            places = sorted(places)  # typed ranges go by the variables, and a file by the model
        part = Domain.box(given, len(places))
        if name is None:
            _check_order(part, sources)
        for place, low, high in zip(places, part.low, part.high, strict=True):
            old_low, old_high = ends.get(place, (low, high))
            ends[place] = max(low, old_low), min(high, old_high)
    for place, name in enumerate(variables):
        if place not in ends:
            raise InputError(f"the box has no range for {name}.\nGive one for each input.")
        if ends[place][0] > ends[place][1]:
            raise InputError(f"the parts of the box share no value of {name}.\nWiden or drop one.")
    return Domain.box([ends[place] for place in range(len(variables))], len(variables))


def _parts(box: Any) -> Iterator[_Named]:
    if isinstance(box, Mapping):
        yield from box.items()
    elif isinstance(box, list | tuple) and any(_is_file(x) or isinstance(x, Mapping) for x in box):
        for part in box:
            yield from _parts(part)
    elif box is not None:
        yield None, box


def _is_file(given: Any) -> bool:
    is_text = isinstance(given, str)
    return isinstance(given, os.PathLike) or (is_text and given.lower().endswith(BOX_FILES))


def _declared_places(
    path: Path, declared: Shapes, named: Mapping[str, _Input], offered: list[_Input]
) -> list[int]:
    """By name if the sides have all of those names, and else by place. Empty if they have no
    tensors to hold them against."""
    if declared.keys() <= named.keys():
        offered = [named[name] for name in declared]
    elif len(declared) > 1 and {*map(bare, declared)} & {*map(bare, named)}:
        raise InputError(
            f"{path}: only some of its inputs are named as the model's.\nName all alike, or none."
        )
    ours, theirs = (
        [_long_axes(shape) for shape in shapes]
        for shapes in (declared.values(), [shape for _, shape in offered])
    )
    is_flat = any(len(side) == 1 and len(side[0]) <= 1 for side in (ours, theirs))
    if offered and ours != theirs and not is_flat:
        raise InputError(
            f"{path}: it declares the shapes {ours!s:.40}, and the inputs have {theirs!s:.40}.\n"
            "Give the property that was written for them."
        )
    return [place for places, _ in offered for place in places]


def _long_axes(shape: Sequence[int]) -> list[int]:
    return [size for size in shape if size != 1]


def _around_sample(path: Path, radius: Q, shape: list[int]) -> list[tuple[Q, Q]]:
    sample = read_sample(path)
    if _long_axes(sample.shape) != _long_axes(shape):
        raise InputError(
            f"{path}: its shape is {list(sample.shape)}, and the input's is {shape}.\n"
            "Save one sample in that shape; axes of size 1 may be left out."
        )
    return [(x - radius, x + radius) for x in map(exact, sample.ravel().tolist())]


def _check_order(part: Domain, sources: Sequence[Source]) -> None:
    is_uneven = len(set(zip(part.low, part.high, strict=True))) > 1
    if is_uneven and not all(source.keeps_order for source in sources):
        raise InputError(
            "the two sides order their variables differently, so the box is ambiguous.\n"
            f"Name each range, as in --box {sources[0].variables[0]:.20}=-1..1."
        )
