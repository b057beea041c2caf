"""Running a model, or one node, before and after the rewrite."""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from math import inf, prod
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import ValueInfoProto, helper, numpy_helper

from relumax.core.affine import Array
from relumax.core.closeness import LIMITS, AsRun, coarsest, compared, excess, worst_of
from relumax.formats.onnx.runtime import RuntimeRefusal, Session, WrongSize
from relumax.formats.onnx.shapes import Shape, declared_shape
from relumax.formats.onnx.writer import Graph
from relumax.rewriting.tensor_facts import Fact
from relumax.rewriting.windows import ON_REQUEST, Window

_MAX_NUMBERS = 2**25  # in one feed, which is drawn in float64 and so takes 256 MiB
_WIDER = 8  # takes inputs of size 1 past the usual bends, such as that of ReLU6
# Sizes for a dynamic first axis and for the other dynamic axes; the first accepted are used.
_GUESSES = (1, 32), (1, 224), (1, 1), (32, 32)

_Feed = dict[str, Array]
_Run = list[tuple[_Feed, list[Any]]]
"""Feeds of one size, each with the original model's outputs."""


def node_difference(
    node: onnx.NodeProto, inputs: Sequence[Fact], window: Window, graph: Graph
) -> float | None:
    """The largest difference on inputs of size about 1; None if the original cannot run."""
    facts = {name: fact for name, fact in zip(node.input, inputs, strict=True) if name}
    is_on_request = node.op_type in ON_REQUEST
    original, fed = Graph(graph.dtype.name, graph.opset), []
    original.nodes.append(node)
    for place, (name, fact) in enumerate(facts.items()):
        is_constant = is_on_request and fact.value is not None
        if place and (is_constant or node.op_type.startswith("Reduce")):
            # The new nodes have its axes, bounds, slope or k built in.
            value = np.array([], np.int64) if fact.value is None else fact.value
            original.constants.append(numpy_helper.from_array(value, name))
        else:
            fed.append(graph.declared(name, _shape(fact.shape, window)))

    def results(side: Graph) -> Array:
        *xs, y = (graph.declared(name, None) for name in (*feeds[0], node.output[0]))
        session = Session(side.model(xs, y).SerializeToString())
        return np.array([session.run(feed)[0] for feed in feeds], np.float64)

    try:
        feeds = list(_feeds(fed, {}, {name for name in facts if facts[name].nonnegative}))
        if is_on_request:
            feeds.append({name: np.asarray(_WIDER * x) for name, x in feeds[0].items()})
        expected = results(original)
    except RuntimeRefusal:
        return None
    actual = results(graph)
    return float(excess(expected, actual).max(initial=0)) if actual.shape == expected.shape else inf


def _shape(shape: Shape | None, window: Window) -> list[int]:
    """A dynamic image gets two channels, and room for two windows and an odd remainder."""
    if not window.pool:
        return [1 if size is None else size for size in shape or ()]
    guesses = [1, 2, *(2 * axis.span + 3 for axis in window.pool)]
    return [guesses[axis] if size is None else size for axis, size in enumerate(shape or guesses)]


def model_as_run(
    original: Path | bytes,
    rewritten: Path,
    inputs: Sequence[ValueInfoProto],
    dtypes: Sequence[str],
    nonnegative: bool,
) -> AsRun | None:
    """The worst in any output, at several sizes; None if the original cannot run.

    `dtypes` are those of the rewritten nodes, and `nonnegative` is about the inputs.
    """
    try:
        signless = [value.name for value in inputs if nonnegative]
        runs = list(_runs_at_several_sizes(Session(original), inputs, signless))
    except RuntimeRefusal:
        return None
    if not runs:
        return None
    session = Session(rewritten)
    results = [result for run in runs for result in _outputs_as_run(run, session, dtypes)]
    return worst_of(results) if results else None


def _runs_at_several_sizes(
    original: Session, inputs: Sequence[ValueInfoProto], nonnegative: Container[str]
) -> Iterator[_Run]:
    """At the first sizes that the model accepts, and then with each dynamic axis at another:
    on its own if the model accepts that, and otherwise together with the others of its kind."""
    shapes = list(map(_axes, inputs))
    dynamic = [axis for shape in shapes for axis in shape if isinstance(axis, str)]
    batches = {shape[0] for shape in shapes if shape and isinstance(shape[0], str)}
    others = set(dynamic) - batches

    def run_at(sizes: Mapping[str, int]) -> _Run:
        with suppress(RuntimeRefusal):
            return [(feed, original.run(feed)) for feed in _feeds(inputs, sizes, nonnegative)]
        return []

    first: _Run = []
    for rows, size in _GUESSES:
        guess = dict.fromkeys(batches, rows) | dict.fromkeys(others, size)
        if run := run_at(guess):
            first, sizes = run, guess
            # An image smaller than a window can give empty outputs, which show nothing.
            if all(y.size for y in run[0][1] if isinstance(y, np.ndarray)):
                break
    if not first:
        return
    yield first

    unchanged = set(dynamic)
    for axes in [*({axis} for axis in dict.fromkeys(dynamic)), batches, others, {*dynamic}]:
        # An odd size leaves a remainder for strides, but some models take only multiples.
        odd, even = (sizes | {axis: 2 * sizes[axis] + rest for axis in axes} for rest in (1, 0))
        if axes & unchanged and (run := run_at(odd) or run_at(even)):
            unchanged -= axes
            yield run


def _axes(value: ValueInfoProto) -> list[int | str]:
    """A size, or a name. Axes of one name are promised to have one size."""
    dims = zip(declared_shape(value) or (), value.type.tensor_type.shape.dim, strict=True)
    return [
        (dim.dim_param or f"{value.name}[{axis}]") if size is None else size
        for axis, (size, dim) in enumerate(dims)
    ]


def _outputs_as_run(run: _Run, rewritten: Session, dtypes: Sequence[str]) -> Iterator[AsRun]:
    """One for each output tensor. A feed, flattened and joined, is a row."""
    feeds, outputs = zip(*run, strict=True)
    rows = np.array([np.concatenate([[], *map(np.ravel, feed.values())]) for feed in feeds])
    types = {"float64", *dtypes, *(x.dtype.name for x in feeds[0].values())}
    before, after = zip(*outputs, strict=True), zip(*map(rewritten.run, feeds), strict=True)
    for expected, actual in zip(before, after, strict=True):
        if not isinstance(expected[0], np.ndarray) or expected[0].dtype.kind not in "fiub":
            continue
        for a, b in zip(expected, actual, strict=True):
            if a.shape != b.shape:
                raise WrongSize(f"an output has the shape {list(b.shape)}, not {list(a.shape)}")
        dtype = coarsest(LIMITS.keys() & {*types, expected[0].dtype.name})
        # An output's size can depend on the values, as that of NonZero does.
        for size in {y.size for y in expected} - {0}:
            at = [index for index, y in enumerate(expected) if y.size == size]
            old, new = (
                np.array([side[k].ravel() for k in at], float) for side in (expected, actual)
            )
            yield compared(rows[at], old, new, dtype, expected_in=dtype)


def _feeds(
    inputs: Sequence[ValueInfoProto], sizes: Mapping[str, int], nonnegative: Container[str]
) -> Iterator[_Feed]:
    """Random, tied, and all negative; with these sizes for the dynamic axes."""
    shapes = [[sizes[a] if isinstance(a, str) else a for a in _axes(value)] for value in inputs]
    elements = [value.type.tensor_type.elem_type for value in inputs]
    if sum(map(prod, shapes)) > _MAX_NUMBERS or not all(elements):
        raise RuntimeRefusal("its inputs are too large, or are not tensors")
    rng = np.random.default_rng(0)
    for change in np.positive, np.round, lambda x: -abs(x) - 0.5:
        feed = {}
        for value, shape, element in zip(inputs, shapes, elements, strict=True):
            x, dtype = change(rng.standard_normal(shape)), helper.tensor_dtype_to_np_dtype(element)
            if dtype.kind != "f":
                x = x > 0  # 0 and 1 are valid as indices and as flags
            elif value.name in nonnegative:
                x = abs(x)
            feed[value.name] = np.asarray(x, dtype)
        yield feed
