"""Running a model, or one node, before and after the rewrite."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf, prod
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from relumax.core.affine import Array
from relumax.formats.onnx.graph import Graph
from relumax.formats.onnx.runtime import RuntimeRefusal, Session, WrongSize
from relumax.formats.onnx.shapes import Shape
from relumax.rewriting.tensor_facts import Bounds, Fact, declared
from relumax.rewriting.windows import ON_REQUEST, Window
from relumax.sampling.closeness import LIMITS, AsRun, coarsest, compared, errors_of, worst_of

_MAX_NUMBERS = 2**25  # in one feed, which is drawn in float64 and so takes 256 MiB
_IR_VERSION = 8  # every onnxruntime that we allow reads it
_WIDER = 8  # takes inputs of size 1 past the usual bends, such as that of ReLU6
# Sizes for a dynamic first axis and for the other dynamic axes; the first accepted are used.
_GUESSES = (1, 32), (1, 224), (1, 1), (32, 32)


@dataclass(frozen=True)
class _Run:
    """The original model on some feeds, with these sizes for its dynamic axes."""

    sizes: Mapping[str, int]
    feeds: list[dict[str, Array]]
    outputs: list[list[Any]]
    """Those for each feed."""


def node_difference(
    node: onnx.NodeProto, inputs: Sequence[Fact], window: Window, graph: Graph
) -> float | None:
    """The largest difference on inputs of size about 1; None if the original cannot run."""
    fed = {name: fact for name, fact in zip(node.input, inputs, strict=True) if name}
    fixed = []
    if node.op_type.startswith("Reduce") and len(fed) > 1:
        axes = fed.pop(node.input[1]).value
        fixed.append(
            numpy_helper.from_array(np.array([], np.int64) if axes is None else axes, node.input[1])
        )
    is_on_request = node.op_type in ON_REQUEST
    if is_on_request:  # the new nodes have its constant bounds, slope or k built in
        for name, fact in zip(node.input[1:], inputs[1:], strict=True):
            if fact.value is not None and name in fed:
                del fed[name]
                fixed.append(numpy_helper.from_array(fact.value, name))
    element = helper.np_dtype_to_tensor_dtype(graph.dtype)

    def session(nodes: Sequence[onnx.NodeProto], constants: list[onnx.TensorProto]) -> Session:
        inputs = [helper.make_tensor_value_info(name, element, None) for name in fed]
        output = helper.make_tensor_value_info(node.output[0], element, None)
        body = helper.make_graph(nodes, "node", inputs, [output], constants)
        opsets = [helper.make_opsetid("", graph.opset)]
        model = helper.make_model(body, opset_imports=opsets, ir_version=_IR_VERSION)
        return Session(model.SerializeToString())

    shapes = {name: _node_shape(fact.shape, window) for name, fact in fed.items()}
    try:
        feeds = list(_feeds(fed, shapes))
        if is_on_request:
            feeds.append({name: np.asarray(_WIDER * x) for name, x in feeds[0].items()})
        original = session([node], fixed)
        expected = [original.run(feed)[0] for feed in feeds]
    except RuntimeRefusal:
        return None
    rewritten = session(graph.nodes, graph.constants)
    actual = [rewritten.run(feed)[0] for feed in feeds]
    if [y.shape for y in actual] != [y.shape for y in expected]:
        return inf
    return float(errors_of(_as_rows(expected), _as_rows(actual)).max(initial=0))


def _node_shape(shape: Shape | None, window: Window) -> tuple[int, ...]:
    """A dynamic image gets two channels, and room for two windows and an odd remainder."""
    if not window.pool:
        return tuple(1 if size is None else size for size in shape or ())
    guesses = (1, 2, *(2 * axis.span + 3 for axis in window.pool))
    if shape is None:
        return guesses
    return tuple(guesses[axis] if size is None else size for axis, size in enumerate(shape))


def model_as_run(
    original: Path | bytes,
    rewritten: Path,
    inputs: Sequence[onnx.ValueInfoProto],
    dtypes: Iterable[str],
    bounds: Bounds,
) -> AsRun | None:
    """The worst in any output, at several sizes; None if the original cannot run.

    `dtypes` are those of the rewritten nodes, and the inputs lie within `bounds`.
    """
    facts = {value.name: replace(declared(value), bounds=bounds) for value in inputs}
    try:
        runs = list(_runs_at_several_sizes(Session(original), inputs, facts))
    except RuntimeRefusal:
        return None
    if not runs:
        return None
    session = Session(rewritten)
    types = [*dtypes, *(fact.dtype for fact in facts.values() if fact.dtype in LIMITS)]
    results = [result for run in runs for result in _outputs_as_run(run, session, types)]
    return worst_of(results) if results else None


def _runs_at_several_sizes(
    original: Session, inputs: Sequence[onnx.ValueInfoProto], facts: Mapping[str, Fact]
) -> Iterator[_Run]:
    """At the first sizes that the model accepts, and then with each dynamic axis at another:
    on its own if the model accepts that, and otherwise together with the others of its kind."""
    shapes = {value.name: _axes(value) for value in inputs}
    dynamic = [axis for shape in shapes.values() for axis in shape if isinstance(axis, str)]
    batches = {shape[0] for shape in shapes.values() if shape and isinstance(shape[0], str)}
    others = set(dynamic) - batches

    def run_at(sizes: Mapping[str, int]) -> _Run | None:
        fixed = {
            name: tuple(sizes[axis] if isinstance(axis, str) else axis for axis in shape)
            for name, shape in shapes.items()
        }
        with suppress(RuntimeRefusal):
            feeds = list(_feeds(facts, fixed))
            return _Run(sizes, feeds, list(map(original.run, feeds)))
        return None

    guesses = (
        dict.fromkeys(batches, rows) | dict.fromkeys(others, size) for rows, size in _GUESSES
    )
    first = None
    for first in filter(None, map(run_at, guesses)):
        # An image smaller than a window can give empty outputs, which show nothing.
        if not any(map(_is_empty, first.outputs[0])):
            break
    if first is None:
        return
    yield first

    unchanged = set(dynamic)
    for axes in [*({axis} for axis in dict.fromkeys(dynamic)), batches, others, {*dynamic}]:
        if axes.isdisjoint(unchanged):
            continue
        # An odd size leaves a remainder for strides, but some models take only multiples.
        for remainder in 1, 0:
            changed = {axis: 2 * first.sizes[axis] + remainder for axis in axes}
            if run := run_at({**first.sizes, **changed}):
                unchanged -= axes
                yield run
                break


def _axes(value: onnx.ValueInfoProto) -> list[int | str]:
    """A size, or a name. Axes of one name are promised to have one size."""
    dims = zip(declared(value).shape or (), value.type.tensor_type.shape.dim, strict=True)
    return [
        (dim.dim_param or f"{value.name}[{axis}]") if size is None else size
        for axis, (size, dim) in enumerate(dims)
    ]


def _outputs_as_run(run: _Run, rewritten: Session, dtypes: Sequence[str]) -> Iterator[AsRun]:
    """One for each output tensor. A feed, flattened and joined, is a row."""
    rows = _as_rows([np.concatenate([[], *map(np.ravel, feed.values())]) for feed in run.feeds])
    before = zip(*run.outputs, strict=True)
    after = zip(*map(rewritten.run, run.feeds), strict=True)
    for expected, actual in zip(before, after, strict=True):
        if not isinstance(expected[0], np.ndarray) or expected[0].dtype.kind not in "fiub":
            continue
        for a, b in zip(expected, actual, strict=True):
            if a.shape != b.shape:
                raise WrongSize(f"an output has the shape {list(b.shape)}, not {list(a.shape)}")
        own = [expected[0].dtype.name] if expected[0].dtype.name in LIMITS else []
        dtype = coarsest(["float64", *dtypes, *own])
        # An output's size can depend on the values, as that of NonZero does.
        for size in {y.size for y in expected} - {0}:
            at = [index for index, y in enumerate(expected) if y.size == size]
            old, new = (_as_rows([side[index] for index in at]) for side in (expected, actual))
            yield compared(rows[at], old, new, dtype, expected_in=dtype)


def _as_rows(tensors: Sequence[Array]) -> Array:
    return np.array([tensor.ravel() for tensor in tensors], np.float64)


def _is_empty(output: object) -> bool:
    return isinstance(output, np.ndarray) and not output.size


def _feeds(
    facts: Mapping[str, Fact], shapes: Mapping[str, tuple[int, ...]]
) -> Iterator[dict[str, Array]]:
    """Random, tied, and all negative."""
    if sum(map(prod, shapes.values())) > _MAX_NUMBERS or not all(f.dtype for f in facts.values()):
        raise RuntimeRefusal("its inputs are too large, or are not tensors")
    rng = np.random.default_rng(0)
    for change in np.positive, np.round, lambda x: -abs(x) - 0.5:
        feed = {}
        for name, fact in facts.items():
            x = change(rng.standard_normal(shapes[name]))
            if np.dtype(fact.dtype).kind != "f":
                x = x > 0  # 0 and 1 are valid as indices and as flags
            elif fact.nonnegative:
                x = abs(x)
            feed[name] = np.asarray(x, fact.dtype)
        yield feed
