"""The nodes that apply one small network to every window of a tensor."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from relumax.construct.assemble import assemble
from relumax.construct.bounds import tree_depth
from relumax.construct.request import Options, choose
from relumax.core.affine import Affine
from relumax.core.network import Layer, Network
from relumax.core.rational import ONE
from relumax.formats.floats import dense_entries
from relumax.formats.onnx.graph import Graph, compact
from relumax.formats.onnx.sliding import Axis
from relumax.rewriting.tensor_facts import NONNEGATIVE, Fact
from relumax.rewriting.unmasking import Members, Unmasking
from relumax.rewriting.windows import Cost, Left, Window

_DENSE = 2**18  # entries; past this a network is stored sparsely
_GROUPED = 2**20  # entries; past this the channels share one copy, as rows of the batch
_UNGROUPED = 2**26  # the same without channel groups: 256 MiB, well within ONNX's 2 GiB
_MAX_TAPS = 4096  # each place of such a window costs nodes of its own
_TO_THE_END = 2**62  # Slice clamps an end to the length of the axis


def maximum_network(n: int, options: Options) -> Network:
    if options.depth is None and options.method == "auto":
        options = replace(options, depth=tree_depth(n))  # deep enough for the fewest neurons
    return assemble(choose(n, options))


def emit(graph: Graph, job: Unmasking, network: Network, groups: bool) -> Cost:
    """`network` is a maximum, of nonnegative values if there is a floor. The last node gives the
    result."""
    is_min = job.is_min
    xs = list(job.names)
    facts = list(job.facts)
    window = job.window
    if job.floor is not None:
        floor = graph.floats(job.floor)
        xs = [graph.node("Sub" if is_min else "Add", floor, x) for x in xs]
        xs = [graph.node("Relu", x) for x in xs]
        facts = [replace(fact, bounds=NONNEGATIVE) for fact in facts]
    elif is_min and job.n > 1:
        network = _as_minimum(network)
    if job.members:
        y = _on_members(graph, xs[0], job.members, window, network)
    elif window.pool:
        y = _pool(graph, xs[0], facts[0], window, network, groups)
    elif window.axes:
        y = _reduction(graph, xs[0], facts[0], window, network)
    elif window.n > 1:
        y = _elementwise(graph, xs, facts, network)
    else:
        y = xs[0]
    for bound in job.bounds:
        y = bounded(graph, y, bound, is_upper=is_min)
    if job.floor is not None:
        y = graph.node("Sub", floor, y) if is_min else graph.node("Sub", y, floor)
    if not graph.nodes:
        graph.node("Identity", y)
    floors = 0 if job.floor is None else 1
    joins = len(job.bounds)
    return Cost(network.depth + joins + floors, network.neurons + joins + floors * job.n)


def bounded(graph: Graph, x: str, bound: str, is_upper: bool) -> str:
    """x - ReLU(x - high), or x + ReLU(low - x)."""
    excess = graph.node("Sub", x, bound) if is_upper else graph.node("Sub", bound, x)
    return graph.node("Sub" if is_upper else "Add", x, graph.node("Relu", excess))


def _as_minimum(maximum: Network) -> Network:
    """min(x) = -max(-x)."""
    first, *middle, last = maximum.layers
    first = Layer((first.factors[0] @ Affine.diagonal([-ONE] * maximum.inputs), *first.factors[1:]))
    last = Layer((*last.factors[:-1], Affine.diagonal([-ONE]) @ last.factors[-1]))
    return Network((first, *middle, last), maximum.divisors)


def _check_small_images(axis: Axis, opset: int) -> None:
    """The layers must work on every dynamic length for which the pool does."""
    if not _shortfall(axis) and not _may_overreach(axis):
        return
    if opset < 10:
        raise Left("on an image whose size is not fixed, it needs opset 10")
    if any(replace(axis, length=length).has_empty_window for length in range(1, axis.dilation)):
        raise Left("its image size is not fixed, and on a small image one of its windows is empty")


def _shortfall(axis: Axis) -> int:
    """The strides of padding that a dynamic image of length 1 lacks for one whole window."""
    if axis.length is not None:
        return 0
    return max(0, -((1 + axis.before + axis.after - axis.span) // axis.stride))


def _may_overreach(axis: Axis) -> bool:
    """Whether padding may copy a place that a short image does not have."""
    return axis.length is None and axis.dilation > 1 and axis.before + axis.after > 0


def _pool(graph: Graph, x: str, fact: Fact, window: Window, network: Network, groups: bool) -> str:
    """Conv rejects an image smaller than its window. So a dynamic one gets more padding, and the
    result is cut to the length that the pool gives."""
    for axis in window.pool:
        _check_small_images(axis, graph.opset)
    short = {index: axis for index, axis in enumerate(window.pool, 2) if _shortfall(axis)}
    axes = list(window.pool)
    for index, axis in short.items():
        axes[index - 2] = replace(axis, after=axis.after + _shortfall(axis) * axis.stride)
    y = _slid(graph, x, fact, replace(window, pool=tuple(axes)), network, groups)
    return _cut(graph, x, y, short) if short else y


def _cut(graph: Graph, x: str, y: str, axes: dict[int, Axis]) -> str:
    """y, cut along each of the axes to Axis.count for the image x."""
    slack = []
    added = []
    for axis in axes.values():
        room = axis.before + axis.after - axis.span
        # Div rounds towards zero, so ceil_mode adds its one window before dividing.
        slack.append(room + axis.stride if axis.rounds_up else room)
        added.append(0 if axis.rounds_up else 1)
    rooms = graph.node("Add", _sizes(graph, x, list(axes)), graph.integers(slack))
    steps = graph.node("Div", rooms, graph.integers(axis.stride for axis in axes.values()))
    counts = graph.node("Add", steps, graph.integers(added))
    return graph.node("Slice", y, graph.integers([0] * len(axes)), counts, graph.integers(axes))


def _slid(graph: Graph, x: str, fact: Fact, window: Window, network: Network, groups: bool) -> str:
    # onnxruntime has no Conv in float64.
    if graph.dtype == np.float64 or dense_entries(network) > _DENSE:
        if window.axes:
            return _reduction(graph, x, fact, window, network)
        return _by_taps(graph, _padded(graph, x, window.pool), window.pool, network)
    rank = len(window.pool)
    channels = fact.shape[1] if fact.shape else None
    x = x if fact.nonnegative else _padded(graph, x, window.pool)
    size = dense_entries(network) * (channels or 0)
    if not groups:
        size *= (channels or 0) * prod(axis.dilation for axis in window.pool)
    if channels and size <= (_GROUPED if groups else _UNGROUPED):
        return _convolved(graph, x, window.pool, network, fact.nonnegative, channels, groups)
    rows = _reshaped(graph, x, graph.integers([-1, 1]), _sizes(graph, x, range(2, rank + 2)))
    y = _convolved(graph, rows, window.pool, network, fact.nonnegative, 1, groups)
    return _reshaped(graph, y, _sizes(graph, x, [0, 1]), _sizes(graph, y, range(2, rank + 2)))


def _reduction(graph: Graph, x: str, fact: Fact, window: Window, network: Network) -> str:
    kept = [axis for axis in range(len(fact.shape or ())) if axis not in window.axes]
    if window.n == 1:
        return x if window.keeps else graph.on_axes("Squeeze", x, list(window.axes))
    x = _flattened(graph, x, kept, window.axes, window.n)
    y = _on_last_axis(graph, x, len(kept), network)
    return graph.on_axes("Unsqueeze", y, list(window.axes)) if window.keeps else y


def _on_members(graph: Graph, x: str, members: Members, window: Window, network: Network) -> str:
    others = sorted({*members.outer, *window.axes})
    x = _flattened(graph, x, members.free, others, members.size)
    x = graph.node("Gather", x, graph.constant(members.table), axis=len(members.free))
    order = [*members.free, *members.outer]
    y = _on_last_axis(graph, x, len(order), network)
    if order != sorted(order):
        y = graph.node("Transpose", y, perm=np.argsort(order).tolist())
    return graph.on_axes("Unsqueeze", y, list(window.axes)) if window.axes and window.keeps else y


def _flattened(graph: Graph, x: str, kept: Sequence[int], axes: Sequence[int], size: int) -> str:
    """The axes become one, the last."""
    order = [*kept, *axes]
    if order != sorted(order):
        x = graph.node("Transpose", x, perm=order)
    if len(axes) == 1:
        return x
    return graph.node("Reshape", x, graph.integers([*[0] * len(kept), size]))


def _elementwise(graph: Graph, xs: Sequence[str], facts: Sequence[Fact], network: Network) -> str:
    shapes = [fact.shape for fact in facts if fact.shape is not None]
    if len(shapes) < len(facts):
        raise Left("the rank of one of its inputs is unknown")
    # Max broadcasts from opset 8, which also brought Expand.
    if graph.opset >= 8 and (len(set(shapes)) > 1 or None in shapes[0]):
        common = graph.node("Shape", graph.node("Sum", *xs))
        xs = [graph.node("Expand", x, common) for x in xs]
    return _on_stack(graph, xs, max(map(len, shapes)), network)


def _padded(graph: Graph, x: str, axes: Sequence[Axis]) -> str:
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
        if front or back:
            wrap = _may_overreach(axis)
            before = _copies(graph, x, index, front, wrap)
            after = _copies(graph, x, index, back, wrap)
            x = graph.node("Concat", *before, x, *after, axis=index)
    return x


def _copies(graph: Graph, x: str, axis: int, places: list[int], wrap: bool) -> list[str]:
    """One tensor with those places of x, or none if there are no places."""
    if not places:
        return []
    indices = graph.integers(places)
    if wrap:
        indices = graph.node("Mod", indices, _sizes(graph, x, [axis]))
    return [graph.node("Gather", x, indices, axis=axis)]


def _convolved(
    graph: Graph,
    x: str,
    axes: Sequence[Axis],
    network: Network,
    zero_pads: bool,
    channels: int,
    groups: bool,
) -> str:
    """The first layer slides over the image, and the others are 1 x 1 convolutions."""
    for index, factor in enumerate(network.collapsed().factors):
        own = [Axis(None, 1)] * len(axes) if index else axes
        matrix, bias = factor.dense()
        weights = matrix.astype(graph.dtype)
        if not groups and not index:  # Marabou reads no dilation, so zeros fill the gaps
            filled = np.zeros((len(weights), *(axis.span for axis in own)), graph.dtype)
            taps = filled[:, *(slice(None, None, axis.dilation) for axis in own)]
            taps[...] = weights.reshape(taps.shape)
            weights = filled.reshape(len(weights), -1)
            own = [replace(axis, kernel=axis.span, dilation=1) for axis in own]
        kernel = [axis.kernel for axis in own]
        pads = [0] * (2 * len(own))
        if zero_pads:
            pads = [axis.before for axis in own] + [axis.after for axis in own]
        spread = (
            np.ones((channels, 1), graph.dtype) if groups else np.eye(channels, dtype=graph.dtype)
        )
        x = graph.node(
            "Conv",
            graph.node("Relu", x) if index else x,
            graph.floats(np.kron(spread, weights).reshape(channels * len(weights), -1, *kernel)),
            graph.floats(np.tile(bias, channels)),
            kernel_shape=kernel,
            strides=[axis.stride for axis in own],
            dilations=[axis.dilation for axis in own],
            pads=pads,
            group=channels if groups else 1,
        )
    return graph.divided(x, network)


def _by_taps(graph: Graph, x: str, axes: Sequence[Axis], network: Network) -> str:
    """One tensor for each place in the window."""
    if network.inputs > _MAX_TAPS:
        raise Left(f"without Conv it needs a window of at most {_MAX_TAPS:,}")
    taps = [x]
    for index, axis in enumerate(axes, 2):
        starts = range(0, axis.span, axis.dilation)
        taps = [_strided(graph, tap, index, axis, start) for tap in taps for start in starts]
    return _on_stack(graph, taps, len(axes) + 2, network)


def _strided(graph: Graph, x: str, index: int, axis: Axis, start: int) -> str:
    """That place of each window, along one axis."""
    if graph.opset >= 10:  # before it, Slice has no steps
        margin = axis.span - 1 - start
        arguments = start, -margin if margin else _TO_THE_END, index, axis.stride
        return graph.node("Slice", x, *(graph.integers([number]) for number in arguments))
    if axis.length is None:
        raise Left("without Conv it needs opset 10, or an image of fixed size")
    places = start + np.arange(axis.count) * axis.stride
    return graph.node("Gather", x, graph.integers(places), axis=index)


def _on_stack(graph: Graph, xs: Sequence[str], rank: int, network: Network) -> str:
    stack = graph.node("Concat", *(graph.on_axes("Unsqueeze", x, [rank]) for x in xs), axis=rank)
    return _on_last_axis(graph, stack, rank, network)


def _on_last_axis(graph: Graph, x: str, axis: int, network: Network) -> str:
    """The result lacks that axis."""
    if network.inputs == 1:
        return graph.on_axes("Squeeze", x, [axis])
    if dense_entries(network) > _DENSE:
        y = compact(graph, network, graph.node("Reshape", x, graph.integers([-1, network.inputs])))
        x = _reshaped(graph, y, _sizes(graph, x, range(axis)), graph.integers([1]))
    else:
        if graph.dtype != np.float32:
            # onnxruntime fuses a Transpose into MatMul, which crashes it in float16, and which
            # 1.20 cannot run in float64. A Gather that changes nothing keeps the two apart.
            x = graph.node("Gather", x, graph.integers(range(network.inputs)), axis=axis)
        for index, factor in enumerate(network.collapsed().factors):
            value = graph.node("Relu", x) if index else x
            matrix, bias = factor.dense()
            x = graph.node("MatMul", value, graph.floats(matrix.T))
            if factor.has_bias:
                x = graph.node("Add", x, graph.floats(bias))
    return graph.divided(graph.on_axes("Squeeze", x, [axis]), network)


def _sizes(graph: Graph, x: str, axes: Sequence[int]) -> str:
    return graph.node("Gather", graph.node("Shape", x), graph.integers(axes))


def _reshaped(graph: Graph, x: str, *sizes: str) -> str:
    return graph.node("Reshape", x, graph.node("Concat", *sizes, axis=0))
