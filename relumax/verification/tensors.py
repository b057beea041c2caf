"""A point as the input tensors of an ONNX model: held by their types, saved, and run."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from relumax.core.affine import Array
from relumax.core.domain import Domain
from relumax.core.equality import Values
from relumax.core.files import staged
from relumax.core.rational import exact, fraction
from relumax.formats.loaded import OnnxEnds
from relumax.formats.onnx.runtime import RuntimeRefusal, Session, feeds_of
from relumax.sources import Source
from relumax.sources.lining_up import element_names

_NEIGHBOURS = 4  # random choices among the floats on each side; each costs an exact evaluation


@dataclass(frozen=True)
class OnnxSide:
    ends: OnnxEnds
    places: list[Array]
    """For each input tensor, in its shape: the variable that each of its numbers is."""

    def row(self, point: Values) -> Array:
        return np.array([[float(point[at]) for places in self.places for at in places.flat]])


def models_in(sources: Sequence[Source]) -> list[OnnxSide]:
    models = []
    for source in sources:
        if source.loaded and (ends := source.loaded.onnx):
            names = element_names(ends.inputs) if len(ends.inputs) > 1 else ()
            place_of = {name: place for place, name in enumerate(source.variables)}
            places = map(place_of.get, names if place_of.keys() == set(names) else place_of)
            tensors = [np.fromiter(places, int, x.size).reshape(x.shape) for x in ends.inputs]
            models.append(OnnxSide(ends, tensors))
    return models


def floats_near(point: Values, sources: Sequence[Source], box: Domain | None) -> Iterator[Values]:
    """Points of the box that each model's input types hold, the nearest first."""
    types = [np.dtype("float64")] * len(point)
    for model in models_in(sources):
        for tensor, places in zip(model.ends.inputs, model.places, strict=True):
            for place in places.flat:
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
    arrays = {n: np.array(float(x)) for n, x in zip(sources[0].variables, point, strict=True)}
    for model in models_in(sources)[:1]:
        arrays = feeds_of(model.ends, model.row(point))
    # np.savez would take a tensor that is called "file" for its own argument.
    with staged(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.lib.format.write_array(member, array)


def replayed(source: Source, point: Values) -> tuple[float, ...] | None:
    """What onnxruntime returns, in the order of the claim's outputs; None if it cannot run it."""
    for model in models_in([source]):
        with suppress(RuntimeRefusal):  # it may lack a kernel, which the reader has noted
            (outputs,) = Session(model.ends.model).run_rows(model.ends, model.row(point))
            return tuple(outputs.tolist())
    return None
