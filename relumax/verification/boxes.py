"""From what `--box` and `--radius` were given to the domain of a claim.

A variable or a tensor is an array, in its shape, of the places of the variables that it holds.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from relumax.core.affine import Array
from relumax.core.domain import BOX_FILES, Box, Domain
from relumax.core.errors import InputError
from relumax.core.files import PathLike, extension
from relumax.core.notation import bare
from relumax.core.rational import Q, exact
from relumax.formats.bounds import Shapes, read_ranges, read_sample
from relumax.sources import Source
from relumax.verification.tensors import models_in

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
    variables, models = sources[0].variables, models_in(sources)
    named: dict[str, Array] = {}
    for model in models[::-1]:
        named.update(zip((x.name for x in model.ends.inputs), model.places, strict=True))
    named.update((name, np.array([place])) for place, name in enumerate(variables))
    own = models[0].places if models else [np.arange(len(variables))]

    ends: dict[str, tuple[Q, Q]] = {}
    for name, given in _parts(box):
        if name is not None and name not in named:
            known = ", ".join(named)
            raise InputError(f"the box names {name!r:.20}, which is no input.\nUse {known:.70}.")
        tensors = own if name is None else [named[name]]
        if _is_file(given) and Path(given).suffix.lower() == ".vnnlib":
            path = Path(given)
            given, declared = read_ranges(path, sum(x.size for x in tensors))
            tensors = _as_declared(path, declared, named if name is None else {}, tensors)
        elif _is_file(given):
            assert radius is not None
            given = _around_sample(Path(given), radius, tensors)
        elif name is None:  # typed ranges go by the variables, and a file by the model
            tensors = [np.arange(len(variables))]
        limited = [variables[place] for x in tensors for place in x.flat]
        part = Domain.box(given, len(limited))
        if name is None:
            _check_order(part, sources)
        for variable, low, high in zip(limited, part.low, part.high, strict=True):
            old_low, old_high = ends.get(variable, (low, high))
            if low > old_high or high < old_low:
                raise InputError(f"the parts of the box share no value of {variable}.\nWiden one.")
            ends[variable] = max(low, old_low), min(high, old_high)
    return Domain.named(ends, variables)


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


def _as_declared(
    path: Path, declared: Shapes, named: Mapping[str, Array], tensors: list[Array]
) -> list[Array]:
    """By name if the sides have all of those names, and else by place."""
    if declared and declared.keys() <= named.keys():
        tensors = [named[name] for name in declared]
    elif len(declared) > 1 and {*map(bare, declared)} & {*map(bare, named)}:
        raise InputError(
            f"{path}: only some of its inputs are named as the model's.\nName all alike, or none."
        )
    ours, theirs = list(map(_long_axes, declared.values())), [_long_axes(x.shape) for x in tensors]
    is_flat = any(len(side) == 1 and len(side[0]) <= 1 for side in (ours, theirs))
    if declared and ours != theirs and not is_flat:
        raise InputError(
            f"{path}: it declares the shapes {ours!s:.40}, and the inputs have {theirs!s:.40}.\n"
            "Give the property that was written for them."
        )
    return tensors


def _long_axes(shape: Sequence[int]) -> list[int]:
    return [size for size in shape if size != 1]


def _around_sample(path: Path, radius: Q, tensors: list[Array]) -> list[tuple[Q, Q]]:
    sample = read_sample(path)
    shape = list(tensors[0].shape) if len(tensors) == 1 else [sum(x.size for x in tensors)]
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
