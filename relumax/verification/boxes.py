"""From what `--box` and `--radius` were given to the domain of a claim."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from relumax.core.domain import BOX_FILES, Box, Domain
from relumax.core.errors import InputError
from relumax.core.files import PathLike, extension
from relumax.core.rational import Q, exact
from relumax.formats.bounds import read_ranges, read_sample
from relumax.sources import Source
from relumax.verification.tensors import input_places, models_in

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
        if _is_file(given):
            given = _ranges_in(Path(given), radius, len(places), shape)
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


def _ranges_in(path: Path, radius: Q | None, size: int, shape: list[int]) -> list[tuple[Q, Q]]:
    if path.suffix.lower() == ".vnnlib":
        return read_ranges(path, size)
    assert radius is not None
    sample = read_sample(path)
    if [n for n in sample.shape if n != 1] != [n for n in shape if n != 1]:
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
