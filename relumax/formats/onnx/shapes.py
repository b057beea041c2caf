"""The types and shapes of a node's outputs, and their values if every run gives the same.

The shapes that a file carries are no facts. They were inferred for the inputs as those once were,
and a common recipe makes an input dynamic afterwards.

onnx has a rule for each operator, but follows few of the sizes that a model computes as it runs,
as in x.view(x.size(0), -1, 2). So a large prime of its own stands for each dynamic length. Sizes
then multiply and divide as integers do, and a dynamic batch cancels out of a -1.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from math import prod
from uuid import uuid4

import gmpy2
import numpy as np
import onnx
from onnx import helper, numpy_helper, shape_inference

from relumax.core.affine import Array
from relumax.core.errors import first_line
from relumax.formats.onnx.nodes import (
    MOVES,
    RANDOM,
    attributes_of,
    is_standard,
    opset_versions,
    subgraphs,
)

Shape = Sequence[int | None]
"""None is a size that is dynamic or unknown."""

INVALID_MODEL = shape_inference.InferenceError, onnx.checker.ValidationError
MAX_PLACES = 2**22  # the most numbers that are worked out one by one for a tensor
_DYNAMIC = 2**63  # the primes lie above every size that a file can state
# Before a dynamic size, as the name of a length, which onnx's rules pass on. No file can have it.
_MARK = f"{uuid4().hex}:"
_MOST_AXES = 64  # numpy's limit; a longer tensor is data, and no size has more dynamic factors
_POOLS = "AveragePool", "LpPool", "MaxPool"
_POOL_OPSET = 22  # before it, inference counts a last window that starts in the padding


@dataclass(frozen=True)
class Typed:
    """A tensor, or a sequence of them. An input that a node omits has no name."""

    name: str = ""
    type: onnx.TypeProto = field(default_factory=onnx.TypeProto)
    value: Array | None = None
    """That of a constant."""
    computed: Array | None = None
    """The entries of a few integers that are made from dynamic sizes."""

    @property
    def dtype(self) -> str | None:
        element = self.type.tensor_type.elem_type
        return helper.tensor_dtype_to_np_dtype(element).name if element else None

    @property
    def sizes(self) -> list[int | None] | None:
        """The shape, with products of primes for the dynamic sizes."""
        tensor = self.type.tensor_type
        return list(map(_size, tensor.shape.dim)) if tensor.HasField("shape") else None

    @property
    def shape(self) -> Shape | None:
        sizes = self.sizes
        return None if sizes is None else tuple(size if _is_fixed(size) else None for size in sizes)

    @property
    def entries(self) -> Array | None:
        """For a few integers: each as a size, or None where it is not known."""
        is_short = is_small(self.shape, _MOST_AXES) and len(self.shape or ()) <= 1
        if not is_short or self.dtype not in ("int32", "int64"):
            return None
        known = self.computed if self.value is None else self.value.astype(object)
        return np.full([size or 0 for size in self.shape or ()], known, object)


def declared_shape(value: onnx.ValueInfoProto) -> Shape | None:
    return Typed(type=value.type).shape


def is_small(shape: Shape | None, limit: int = MAX_PLACES) -> bool:
    return shape is not None and None not in shape and prod(filter(None, shape)) <= limit


class Inference:
    """For the nodes of one model, in the order in which they run."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.faults: list[str] = []
        """What onnx objected to."""
        self._opsets = opset_versions(model)
        self.opset = self._opsets.get("", 0)
        self._prime = _DYNAMIC
        self._lengths: defaultdict[str, int] = defaultdict(self._new_length)
        shapes = map(declared_shape, model.graph.input)
        self._is_dynamic = any(shape is None or None in shape for shape in shapes)

    def model_input(self, value: onnx.ValueInfoProto) -> Typed:
        """By the specification, input lengths of one name are equal. "?" is no name."""
        kind = deepcopy(value.type)
        for dim in kind.tensor_type.shape.dim:
            if dim.dim_param.isidentifier():
                dim.dim_param = f"{_MARK}{self._lengths[dim.dim_param]}"
        return self._completed(Typed(value.name, kind))

    def body_inputs(self, node: onnx.NodeProto, inputs: Sequence[Typed]) -> list[list[Typed]]:
        """For each body of an If, a Loop or a Scan."""
        unknown = [[Typed()] * len(body.output) for body in subgraphs(node)]
        bodies = subgraphs(self._inferred(node, inputs, {}, unknown).node[-1])
        return [[self._completed(Typed(x.name, x.type)) for x in body.input] for body in bodies]

    def outputs(
        self,
        node: onnx.NodeProto,
        inputs: Sequence[Typed],
        declared: Mapping[str, onnx.ValueInfoProto],
        ends: Sequence[Sequence[Typed]] = (),
    ) -> list[Typed]:
        """`ends` are the outputs of each of its bodies."""
        types = {y.name: y.type for y in self._inferred(node, inputs, declared, ends).value_info}
        outputs = [Typed(name, types.get(name, onnx.TypeProto())) for name in node.output]
        if not is_standard(node) or ends:
            return list(map(self._completed, outputs))
        if node.op_type == "Reshape" and len(inputs) == 2 and inputs[1].entries is not None:
            outputs = [_resized(outputs[0], _reshaped(node, inputs[0], inputs[1].entries))]
        return [self._completed(_evaluated(node, inputs, y, self.opset)) for y in outputs]

    def _new_length(self) -> int:
        self._prime = int(gmpy2.next_prime(self._prime))
        return self._prime

    def _completed(self, x: Typed) -> Typed:
        """Each size that is not known is a new length, so no name survives that the file gave."""
        if x.sizes is None:
            return x
        return _resized(x, [self._new_length() if size is None else size for size in x.sizes])

    def _inferred(
        self,
        node: onnx.NodeProto,
        inputs: Sequence[Typed],
        declared: Mapping[str, onnx.ValueInfoProto],
        ends: Sequence[Sequence[Typed]],
    ) -> onnx.GraphProto:
        """What onnx tells of a graph of this one node, whose bodies are empty."""
        graph = onnx.GraphProto()
        for x in {x.name: x for x in inputs if x.name}.values():
            _feed(graph, x)
        graph.node.append(node)
        for body, outputs in zip(subgraphs(graph.node[-1]), ends, strict=True):
            starts = [self._believed(value, has_rule=False) for value in body.input]
            finals = [helper.make_value_info(y.name, y.type) for y in outputs]
            body.CopyFrom(helper.make_graph([], body.name, starts, finals))
        for name in declared.keys() & node.output:
            graph.value_info.append(self._believed(declared[name], has_rule=is_standard(node)))
        versions = self._opsets | ({"": _POOL_OPSET} if node.op_type in _POOLS else {})
        opsets = [helper.make_opsetid(domain, version) for domain, version in versions.items()]
        model = helper.make_model(graph, opset_imports=opsets)
        is_strict = not ends and all(x.dtype for x in inputs if x.name)
        try:
            return shape_inference.infer_shapes(model, is_strict, is_strict, data_prop=True).graph
        except INVALID_MODEL as error:
            self.faults.append(first_line(error, 400).split("Error] ")[-1])
            return graph

    def _believed(self, declared: onnx.ValueInfoProto, has_rule: bool) -> onnx.ValueInfoProto:
        """Nothing else tells the shape of a body's input or of a custom operator's output. So these
        keep their rank, and also their sizes if the model runs at one size only."""
        value = deepcopy(declared)
        if has_rule and value.type.HasField("tensor_type"):
            value.type.tensor_type.ClearField("shape")
        elif has_rule:
            value.ClearField("type")
        elif self._is_dynamic:
            for dim in value.type.tensor_type.shape.dim:
                dim.Clear()
        return value


def _feed(graph: onnx.GraphProto, x: Typed) -> None:
    """Make x known in the graph. onnx takes dynamic sizes only from a Shape node."""
    if x.value is not None and x.value.ndim <= 1:
        graph.initializer.append(numpy_helper.from_array(x.value, x.name))
    elif x.computed is not None and x.computed.ndim == 1 and x.dtype == "int64":
        graph.input.add(name=_MARK + x.name, type=_resized(x, list(x.computed)).type)
        graph.node.append(helper.make_node("Shape", [_MARK + x.name], [x.name]))
    else:
        graph.input.add(name=x.name, type=x.type)


def _is_fixed(size: int | None) -> bool:
    return size is not None and abs(size) < _DYNAMIC


def _size(dim: onnx.TensorShapeProto.Dimension) -> int | None:
    """Runtimes take a size of -1 as dynamic."""
    if dim.dim_param.startswith(_MARK):
        return int(dim.dim_param.removeprefix(_MARK))
    return dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else None


def _resized(x: Typed, sizes: Sequence[int | None]) -> Typed:
    """A negative size may mean anything."""
    dims: list[int | str | None] = []
    for size in sizes:
        if size is None or size < 0:
            dims.append(None)
        else:
            dims.append(size if _is_fixed(size) else f"{_MARK}{size}")
    return replace(x, type=helper.make_tensor_type_proto(x.type.tensor_type.elem_type, dims))


def _reshaped(node: onnx.NodeProto, x: Typed, target: Array) -> list[int | None]:
    """A 0 copies the input's size, and a -1 takes what the others leave."""
    sizes = target.ravel().tolist()
    for axis, size in enumerate(sizes):
        if size == 0 and not attributes_of(node).get("allowzero"):
            sizes[axis] = x.sizes[axis] if x.sizes and axis < len(x.sizes) else None
    if sizes.count(-1) == 1 and x.sizes is not None:
        sizes[sizes.index(-1)] = _product(x.sizes, over=[size for size in sizes if size != -1])
    return sizes


def _evaluated(node: onnx.NodeProto, inputs: Sequence[Typed], y: Typed, opset: int) -> Typed:
    """The output of a standard node, with its value or its entries."""
    values = [x.value for x in inputs]
    if node.op_type == "CastLike" and inputs[1].dtype:
        values[1] = np.zeros((), inputs[1].dtype)
    value = folded(node, values, y.shape, opset) if y.dtype and is_small(y.shape) else None
    if value is None and y.entries is not None:
        entries = np.array(_entries(node, inputs, y, opset), object)
        if entries.shape != y.shape:
            return y
        if not all(map(_is_fixed, entries.flat)):
            return replace(y, computed=entries)
        value = entries.astype(np.int64)
    return y if value is None else replace(y, value=value.astype(y.dtype))


def _entries(node: onnx.NodeProto, inputs: Sequence[Typed], y: Typed, opset: int) -> object:
    """Those of an output that is made from sizes, as an array or a list; None if not known."""
    operator, attributes = node.op_type, attributes_of(node)
    if operator in ("Shape", "Size") and (sizes := inputs[0].sizes) is not None:
        sizes = sizes[attributes.get("start") : attributes.get("end")]
        return sizes if operator == "Shape" else _product(sizes)
    given = [x.entries for x in inputs]
    if not given or given[0] is None:
        return None
    if operator == "Cast":
        return given[0]
    if operator == "ReduceProd":
        total = _product(list(given[0].flat))
        return [total] if y.shape else total
    if operator in _ARITHMETIC:
        return np.frompyfunc(_ARITHMETIC[operator], 2, 1)(*given)
    if operator in MOVES:
        return folded(node, [given[0], *(x.value for x in inputs[1:])], y.shape, opset)
    return folded(node, given, y.shape, opset) if operator == "Concat" else None


def _product(sizes: Sequence[int | None], over: Sequence[int | None] = ()) -> int | None:
    """Divided by the product of `over`. None unless that is exact for all lengths."""
    if None in (*sizes, *over) or 0 in over:
        return None
    quotient, remainder = divmod(prod(size or 0 for size in sizes), prod(filter(None, over)))
    return None if remainder or abs(quotient) > _DYNAMIC**_MOST_AXES else quotient


_ARITHMETIC = {
    "Add": lambda a, b: a + b if _is_fixed(a) and _is_fixed(b) else None,
    "Sub": lambda a, b: a - b if _is_fixed(a) and _is_fixed(b) else None,
    "Mul": lambda a, b: _product([a, b]),
    "Div": lambda a, b: _product([a], over=[b]),
}


def folded(
    node: onnx.NodeProto, values: Sequence[Array | None], shape: object, opset: int
) -> Array | None:
    """Its only output, if all inputs are known, every run gives the same, and it has that shape."""
    feeds = {name: value for name, value in zip(node.input, values, strict=True) if name}
    is_known = all(value is not None for value in feeds.values())
    if not is_known or len(node.output) > 1 or node.op_type.startswith(RANDOM):
        return None
    from onnx.reference import ReferenceEvaluator

    inputs = [onnx.ValueInfoProto(name=name) for name in feeds]
    output = onnx.ValueInfoProto(name=node.output[0])
    graph = onnx.helper.make_graph([node], "node", inputs, [output])
    try:
        with np.errstate(all="ignore"):  # Log(0) is how some models write a mask
            results = ReferenceEvaluator(graph, opsets={"": opset}).run(None, feeds)
        result = np.asarray(next(iter(results)))
    except Exception:  # it raises anything for what it lacks; the value is then just not known
        return None
    return result if result.shape == shape else None
