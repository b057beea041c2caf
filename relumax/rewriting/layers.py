"""The nodes that apply one small network to every window of a tensor."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np

from relumax.construct.assemble import assemble
from relumax.construct.bounds import tree_depth
from relumax.construct.request import Options, choose
from relumax.core.network import Network
from relumax.formats.floats import dense_entries
from relumax.formats.onnx.bends import top_comparators
from relumax.formats.onnx.sliding import Axis
from relumax.formats.onnx.writer import Graph, compact
from relumax.rewriting.tensor_facts import DOWN, UP, Fact
from relumax.rewriting.windows import Left, Window

_DENSE = 2**18  # entries; past this a network is stored sparsely
_GROUPED = 2**20  # entries; past this the channels share one copy, as rows of the batch
_UNGROUPED = 2**26  # the same without channel groups: 256 MiB, well within ONNX's 2 GiB
_MAX_TAPS = 4096  # each place of such a window costs nodes of its own
_TO_THE_END = 2**62  # Slice clamps an end to the length of the axis
_LONGEST_SORT = 4096  # such an axis takes 78 layers, each with tables as long as the axis


class Layers(Graph):
    """The nodes that replace one node, and what they cost for each window."""

    hidden_layers = 0
    neurons = 0

    def count(self, neurons: int, hidden_layers: int = 1) -> None:
        self.neurons += neurons
        self.hidden_layers += hidden_layers

    def bounded(self, x: str, bound: str, side: int) -> str:
        """x - ReLU(x - high), or x + ReLU(low - x): exactly x wherever the bound loses."""
        self.count(1)
        excess = self.node("Sub", x, bound) if side == UP else self.node("Sub", bound, x)
        return self.node("Sub" if side == UP else "Add", x, self.node("Relu", excess))

    def sizes(self, x: str, axes: Iterable[int]) -> str:
        return self.node("Gather", self.node("Shape", x), self.integers(axes))

    def reshaped(self, x: str, *sizes: str) -> str:
        return self.node("Reshape", x, self.node("Concat", *sizes, axis=0))


def maximum_network(n: int, options: Options) -> Network:
    if options.depth is None and options.method == "auto":
        options = replace(options, depth=tree_depth(n))  # deep enough for the fewest neurons
    return assemble(choose(n, options))


def emit(graph: Layers, job: Window, network: Network, groups: bool) -> None:
    """`network` is a maximum, of nonnegative values if there is a floor. The last node gives the
    result."""
    assert not network.has_bias  # a maximum is homogeneous, and so is each construction
    xs = [x.name for x in job.inputs]
    is_negated = job.side == DOWN and job.n > 1 and job.floor is None  # min(x) = -max(-x)
    if job.floor is not None:
        graph.count(job.n)
        floor = graph.floats(job.floor)
        xs = [graph.node("Add" if job.side == UP else "Sub", floor, x) for x in xs]
        xs = [graph.node("Relu", x) for x in xs]
    elif is_negated:
        xs = [graph.node("Neg", x) for x in xs]
    graph.count(network.neurons, network.depth)
    # onnxruntime has no Conv in float64.
    takes_conv = graph.dtype != np.float64 and dense_entries(network) <= _DENSE
    if job.pool and takes_conv and not job.member_axes:
        y = _on_any_image(graph, xs[0], job, partial(_by_conv, graph, job, network, groups))
    elif job.axes or job.member_axes:
        y = _along_axes(graph, xs[0], job, network)
    elif job.pool:
        y = _on_any_image(graph, xs[0], job, partial(_by_taps, graph, network))
    else:
        y = _elementwise(graph, xs, job.inputs, network) if job.n > 1 else xs[0]
    if is_negated:
        y = graph.node("Neg", y)
    for bound in job.bounds:
        y = graph.bounded(y, bound, -job.side)
    if job.floor is not None:
        y = graph.node("Sub", y, floor) if job.side == UP else graph.node("Sub", floor, y)
    if not graph.nodes:
        graph.node("Identity", y)


def _on_any_image(
    graph: Layers, x: str, job: Window, slide: Callable[[str, Sequence[Axis]], str]
) -> str:
    """The layers must work on every dynamic length for which the pool does, and Conv rejects an
    image smaller than its window. So such an image gets more padding, and the result is cut."""
    axes = dict(enumerate(job.pool, 2))
    short = {}
    for index, axis in axes.items():
        # The strides of padding that an image of length 1 lacks for one whole window.
        lacking = max(0, -(replace(axis, length=1).room // axis.stride))
        if axis.length is not None or not (lacking or _may_overreach(axis)):
            continue
        if graph.opset < 10:
            raise Left("on an image whose size is not fixed, it needs opset 10")
        if any(replace(axis, length=length).has_empty_window for length in range(1, axis.dilation)):
            raise Left(
                "its image size is not fixed, and on a small image one of its windows is empty"
            )
        if lacking:
            short[index] = axis
            axes[index] = replace(axis, after=axis.after + lacking * axis.stride)
    y = slide(x, list(axes.values()))
    for index, axis in short.items():
        # This is Axis.count. Div rounds towards zero, so ceil_mode adds its window before dividing.
        slack, added = (axis.room + axis.stride, 0) if axis.rounds_up else (axis.room, 1)
        count = graph.sizes(x, [index])
        for operator, number in ("Add", slack), ("Div", axis.stride), ("Add", added):
            count = graph.node(operator, count, graph.integers([number]))
        y = graph.node("Slice", y, graph.integers([0]), count, graph.integers([index]))
    return y


def _may_overreach(axis: Axis) -> bool:
    """Whether padding may copy a place that a short image does not have."""
    return axis.length is None and axis.dilation > 1 and axis.before + axis.after > 0


def _by_conv(
    graph: Layers, job: Window, network: Network, groups: bool, x: str, axes: Sequence[Axis]
) -> str:
    if not job.nonnegative and job.floor is None:  # or Conv's own zeros will do
        x = _padded(graph, x, axes)
        axes = [replace(axis, before=0, after=0) for axis in axes]
    shape = job.inputs[0].shape
    channels = (shape[1] if shape else None) or 0
    size = dense_entries(network) * channels
    if not groups:
        size *= channels * prod(axis.dilation for axis in axes)
    if 0 < size <= (_GROUPED if groups else _UNGROUPED):
        return _convolved(graph, x, axes, network, channels, groups)
    image = range(2, len(axes) + 2)
    rows = graph.reshaped(x, graph.integers([-1, 1]), graph.sizes(x, image))
    y = _convolved(graph, rows, axes, network, 1, groups)
    return graph.reshaped(y, graph.sizes(x, [0, 1]), graph.sizes(y, image))


def _along_axes(graph: Layers, x: str, job: Window, network: Network) -> str:
    """The axes that tell the values of a window apart become one, the last."""
    shape = job.inputs[0].shape or ()
    flattened = job.member_axes or job.axes
    free = [axis for axis in range(len(shape)) if axis not in flattened]
    x = _transposed(graph, x, [*free, *flattened])
    if len(flattened) > 1:
        size = prod(shape[axis] or 0 for axis in flattened)
        x = graph.node("Reshape", x, graph.integers([*[0] * len(free), size]))
    if job.members is not None:
        x = graph.node("Gather", x, graph.constant(job.members), axis=len(free))
    order = [axis for axis in (*free, *flattened) if axis not in job.axes]
    y = _transposed(graph, _on_last_axis(graph, x, len(order), network), np.argsort(order).tolist())
    return graph.on_axes("Unsqueeze", y, list(job.axes)) if job.axes and job.keeps else y


def _transposed(graph: Layers, x: str, order: list[int]) -> str:
    return x if order == sorted(order) else graph.node("Transpose", x, perm=order)


def _elementwise(graph: Layers, xs: Sequence[str], facts: Sequence[Fact], network: Network) -> str:
    shapes = [fact.shape for fact in facts if fact.shape is not None]
    if len(shapes) < len(facts):
        raise Left("the rank of one of its inputs is unknown")
    # Max broadcasts from opset 8, which also brought Expand.
    if graph.opset >= 8 and (len(set(shapes)) > 1 or None in shapes[0]):
        common = graph.node("Shape", graph.node("Sum", *xs))
        xs = [graph.node("Expand", x, common) for x in xs]
    return _on_stack(graph, xs, max(map(len, shapes)), network)


def _padded(graph: Layers, x: str, axes: Sequence[Axis]) -> str:
    """Each padded place repeats the nearest real one that is a whole number of dilations away.

    A window that holds the first holds the second, so no maximum changes, whatever the signs.
    A dynamic image may lack that place; then no window needs it, and any will do.
    """
    for index, axis in enumerate(axes, 2):
        step = axis.dilation
        last = (axis.length or step) - 1
        front = [min(place % step, last) for place in range(-axis.before, 0)]
        back = [max(place % step - step, -1 - last) for place in range(axis.after)]
        back = [place + (axis.length or 0) for place in back]
        parts = [_copies(graph, x, index, axis, front), x, _copies(graph, x, index, axis, back)]
        if front or back:
            x = graph.node("Concat", *filter(None, parts), axis=index)
    return x


def _copies(graph: Layers, x: str, index: int, axis: Axis, places: list[int]) -> str | None:
    if not places:
        return None
    indices = graph.integers(places)
    if _may_overreach(axis):
        indices = graph.node("Mod", indices, graph.sizes(x, [index]))
    return graph.node("Gather", x, indices, axis=index)


def _convolved(
    graph: Layers, x: str, axes: Sequence[Axis], network: Network, channels: int, groups: bool
) -> str:
    """The first layer slides over the image, and the others are 1 x 1 convolutions."""
    spread = np.ones((channels, 1), graph.dtype) if groups else np.eye(channels, dtype=graph.dtype)
    for index, factor in enumerate(network.collapsed().factors):
        matrix, bias = factor.dense()
        weights = matrix.astype(graph.dtype).reshape(len(bias), -1, *(axis.kernel for axis in axes))
        if not groups:  # Marabou reads no dilation, so zeros fill the gaps
            filled = np.zeros((*weights.shape[:2], *(axis.span for axis in axes)), graph.dtype)
            filled[:, :, *(slice(None, None, axis.dilation) for axis in axes)] = weights
            weights, axes = filled, [replace(axis, kernel=axis.span, dilation=1) for axis in axes]
        x = graph.node(
            "Conv",
            graph.node("Relu", x) if index else x,
            graph.floats(np.kron(spread.reshape(channels, -1, *[1] * len(axes)), weights)),
            graph.floats(np.tile(bias, channels)),
            kernel_shape=[axis.kernel for axis in axes],
            strides=[axis.stride for axis in axes],
            dilations=[axis.dilation for axis in axes],
            pads=[axis.before for axis in axes] + [axis.after for axis in axes],
            group=channels if groups else 1,
        )
        axes = [Axis(None, 1)] * len(axes)
    return graph.divided(x, network)


def _by_taps(graph: Layers, network: Network, x: str, axes: Sequence[Axis]) -> str:
    """One tensor for each place in the window."""
    if network.inputs > _MAX_TAPS:
        raise Left(f"without Conv it needs a window of at most {_MAX_TAPS:,}")
    taps = [_padded(graph, x, axes)]
    for index, axis in enumerate(axes, 2):
        starts = range(0, axis.span, axis.dilation)
        taps = [_strided(graph, tap, index, axis, start) for tap in taps for start in starts]
    return _on_stack(graph, taps, len(axes) + 2, network)


def _strided(graph: Layers, x: str, index: int, axis: Axis, start: int) -> str:
    """That place of each window, along one axis."""
    if graph.opset >= 10:  # before it, Slice has no steps
        margin = axis.span - 1 - start
        arguments = start, -margin if margin else _TO_THE_END, index, axis.stride
        return graph.node("Slice", x, *(graph.integers([number]) for number in arguments))
    if axis.length is None:
        raise Left("without Conv it needs opset 10, or an image of fixed size")
    places = start + np.arange(axis.count) * axis.stride
    return graph.node("Gather", x, graph.integers(places), axis=index)


def _on_stack(graph: Layers, xs: Sequence[str], rank: int, network: Network) -> str:
    stack = graph.node("Concat", *(graph.on_axes("Unsqueeze", x, [rank]) for x in xs), axis=rank)
    return _on_last_axis(graph, stack, rank, network)


def _on_last_axis(graph: Layers, x: str, axis: int, network: Network) -> str:
    """The result lacks that axis."""
    if network.inputs == 1:
        return graph.on_axes("Squeeze", x, [axis])
    if dense_entries(network) > _DENSE:
        y = compact(graph, network, graph.node("Reshape", x, graph.integers([-1, network.inputs])))
        x = graph.reshaped(y, graph.sizes(x, range(axis)), graph.integers([1]))
    else:
        if graph.dtype != np.float32:
            # onnxruntime fuses a Transpose into MatMul, which crashes it in float16, and which
            # 1.20 cannot run in float64. A Gather that changes nothing keeps the two apart.
            x = graph.node("Gather", x, graph.integers(range(network.inputs)), axis=axis)
        for index, factor in enumerate(network.collapsed().factors):
            value = graph.node("Relu", x) if index else x
            x = graph.node("MatMul", value, graph.floats(factor.dense()[0].T))
    return graph.divided(graph.on_axes("Squeeze", x, [axis]), network)


def emit_top(graph: Layers, job: Window, k: int) -> None:
    """The values of TopK: a sorting network along the axis, with one neuron for each comparison."""
    x, n, (axis,) = job.inputs[0].name, job.n, job.axes
    if n > _LONGEST_SORT:
        raise Left(f"it sorts {n:,} values, and the limit is {_LONGEST_SORT:,}")
    rounds = top_comparators(n, k)
    for number, pairs in enumerate(rounds, 1):
        graph.count(pairs.shape[1])
        ends = pairs[:: job.side]  # where the larger and the smaller belong
        a, b = (graph.node("Gather", x, graph.integers(end), axis=axis) for end in ends)
        excess = graph.node("Relu", graph.node("Sub", b, a))
        larger, smaller = graph.node("Add", a, excess), graph.node("Sub", b, excess)
        places = np.arange(n)
        places[ends.ravel()] = n + np.arange(pairs.size)
        if number == len(rounds):
            places = places[:k]
        old_and_new = graph.node("Concat", x, larger, smaller, axis=axis)
        x = graph.node("Gather", old_and_new, graph.integers(places), axis=axis)
