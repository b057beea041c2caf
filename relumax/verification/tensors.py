"""A point as the input tensors of an ONNX model: held by their types, saved, and run."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from relumax.core.affine import Array
from relumax.core.domain import Domain
from relumax.core.equality import Values
from relumax.core.files import staged
from relumax.core.rational import exact, fraction
from relumax.formats.loaded import OnnxEnds, OnnxTensor
from relumax.formats.onnx.runtime import Session
from relumax.sources import Source
from relumax.sources.lining_up import element_names

_NEIGHBOURS = 4  # random choices among the floats on each side; each costs an exact evaluation


def models_in(sources: Sequence[Source]) -> list[Source]:
    return [source for source in sources if source.loaded and source.loaded.onnx]


def input_places(model: Source) -> list[tuple[OnnxTensor, list[int]]]:
    """Each input tensor, with the variable that each of its numbers is."""
    tensors, variables = _ends(model).inputs, model.variables
    names = element_names(tensors) if len(tensors) > 1 else ()
    place_of = {name: place for place, name in enumerate(variables)}
    places = (place_of[name] for name in (names if set(names) == set(variables) else variables))
    return [(x, [next(places) for _ in range(x.size)]) for x in tensors]


def floats_near(point: Values, sources: Sequence[Source], box: Domain | None) -> Iterator[Values]:
    """Points of the box that each model's input types hold, the nearest first."""
    types = [np.dtype("float64")] * len(point)
    for model in models_in(sources):
        for tensor, places in input_places(model):
            for place in places:
                types[place] = min(types[place], np.dtype(tensor.dtype))
    choices = []
    for place, (x, dtype) in enumerate(zip(map(exact, point), types, strict=True)):
        largest = exact(float(np.finfo(dtype).max))
        near = dtype.type(float(min(max(x, -largest), largest)))
        beyond = np.nextafter(near, dtype.type(float(largest if x > float(near) else -largest)))
        both = [exact(float(near)), exact(float(beyond))]
        choices.append([y for y in both if not box or box.low[place] <= y <= box.high[place]])
    if all(choices):
        yield tuple(fraction(both[0]) for both in choices)
        yield tuple(fraction(both[-1]) for both in choices)
        random = np.random.default_rng(0)
        for _ in range(_NEIGHBOURS):
            yield tuple(fraction(both[random.integers(len(both))]) for both in choices)


def save_input(point: Values, sources: Sequence[Source], path: Path) -> None:
    """As the first model takes it; without a model, as one float64 for each variable."""
    if models := models_in(sources):
        arrays = feeds_for(models[0], point)
    else:
        arrays = {n: np.array(float(x)) for n, x in zip(sources[0].variables, point, strict=True)}
    # np.savez would take a tensor that is called "file" for its own argument.
    with staged(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.lib.format.write_array(member, array)


def replayed(source: Source, point: Values) -> tuple[float, ...] | None:
    """What onnxruntime returns, in the order of the claim's outputs; None if it is no model."""
    if not models_in([source]):
        return None
    ends = _ends(source)
    results = Session(ends.model).run_named(feeds_for(source, point))
    values = []
    for y in ends.outputs:
        rows = results[y.name]
        if (ends.batch_size or 1) > 1:
            rows = rows[tuple(map(slice, y.shape))]
        values += rows.ravel().tolist()
    return tuple(values)


def feeds_for(model: Source, point: Values) -> dict[str, Array]:
    """Copies fill up a fixed batch."""
    rows = _ends(model).batch_size or 1
    feeds = {}
    for x, places in input_places(model):
        row = np.array([float(point[place]) for place in places], x.dtype).reshape(x.shape)
        feeds[x.name] = row if x.batch_axis is None else np.repeat(row, rows, x.batch_axis)
    return feeds


def _ends(model: Source) -> OnnxEnds:
    assert model.loaded and model.loaded.onnx
    return model.loaded.onnx
