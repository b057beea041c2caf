"""Following the sizes that a model computes as it runs, as in x.view(x.size(0), -1, 2).

onnx's inference follows few such sums, and none into a Reshape before opset 14. Here a size is a
number times a product of dynamic lengths, so that a dynamic batch cancels out of a -1.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from math import prod

import numpy as np
import onnx
from onnx import helper, numpy_helper, shape_inference

from relumax.core.affine import Array
from relumax.formats.onnx.folding import MOVES, folded
from relumax.formats.onnx.nodes import attributes_of, held_numbers, is_standard, subgraphs

_LONGEST_SHAPE = 64  # numpy's limit on axes; a longer tensor is data
_INDEX_TYPES = onnx.TensorProto.INT32, onnx.TensorProto.INT64
_NO_INFERENCE = onnx.defs.SchemaError, onnx.checker.ValidationError, shape_inference.InferenceError

_Size = int | str | None
"""A number; a positive multiple of named lengths, such as "2*batch*width"; or anything. As text
it can stand in a shape, where onnx's rules pass it on."""


@dataclass(frozen=True)
class _Sized:
    """A tensor. Its type is the model's own entry, so what is learned goes into the model."""

    type: onnx.TypeProto = field(default_factory=onnx.TypeProto)
    value: Array | None = None
    """That of a short tensor. It is an array of sizes unless all are known numbers."""

    @property
    def numbers(self) -> Array | None:
        return None if self.value is None or self.value.dtype == object else self.value


class SizeWalk:
    """Adds sizes, in place, to a model that has been through inference."""

    def __init__(self, opset: int) -> None:
        self._opset = opset
        self._fresh_names = (f"#{number}" for number in count())
        self._has_learned = False

    def learn(self, model: onnx.ModelProto) -> bool:
        """True if a rank or a fixed size was new."""
        self._has_learned = False
        self._graph(model.graph, {}, is_body=False)
        return self._has_learned

    def _graph(self, graph: onnx.GraphProto, outer: Mapping[str, _Sized], is_body: bool) -> None:
        known = dict(outer)
        for value in graph.input:
            # By the specification, a model's input lengths of one name are equal. "?" is no name.
            names = [dim.dim_param for dim in value.type.tensor_type.shape.dim]
            stated = [name if name.isidentifier() and not is_body else None for name in names]
            self._refine(value.type, None if _shape(value.type) is None else stated)
            known[value.name] = _Sized(value.type)
        known |= {t.name: _constant(numpy_helper.to_array(t)) for t in graph.initializer}
        types = {value.name: value.type for value in (*graph.value_info, *graph.output)}
        for node in graph.node:
            for body in subgraphs(node):
                self._graph(body, known, is_body=True)
            inputs = [known.get(name, _Sized()) for name in node.input]
            has_rule = is_standard(node) and not subgraphs(node)
            shapes = _output_shapes(node, inputs, self._opset) if has_rule else {}
            for name in filter(None, node.output):
                kind = types.get(name, onnx.TypeProto())
                self._refine(kind, shapes.get(name))
                numbers = _value(node, inputs, kind, self._opset) if has_rule else None
                known[name] = _Sized(kind, numbers)

    def _refine(self, kind: onnx.TypeProto, sizes: Sequence[_Size] | None) -> None:
        """Put these in place of the sizes that are not fixed. One that is not known gets a name
        of its own, so no name survives that the file gave."""
        tensor = kind.tensor_type
        if sizes is not None and tensor.elem_type and not tensor.HasField("shape"):
            kind.CopyFrom(helper.make_tensor_type_proto(tensor.elem_type, [None] * len(sizes)))
            self._has_learned = True
        dims = kind.tensor_type.shape.dim
        if sizes is None or len(sizes) != len(dims):
            sizes = [None] * len(dims)
        for dim, size in zip(dims, sizes, strict=True):
            if isinstance(_size(dim), int):
                continue
            if isinstance(size, int):
                dim.dim_value = size
                self._has_learned = True
            else:
                dim.dim_param = size or next(self._fresh_names)


def _size(dim: onnx.TensorShapeProto.Dimension) -> _Size:
    is_fixed = dim.HasField("dim_value") and dim.dim_value >= 0
    return dim.dim_value if is_fixed else dim.dim_param or None


def _shape(kind: onnx.TypeProto) -> tuple[_Size, ...] | None:
    tensor = kind.tensor_type
    return tuple(map(_size, tensor.shape.dim)) if tensor.HasField("shape") else None


def _is_short(shape: Sequence[_Size]) -> bool:
    return len(shape) <= 1 and all(isinstance(n, int) and n <= _LONGEST_SHAPE for n in shape)


def _constant(array: Array) -> _Sized:
    kind = helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
    return _Sized(kind, array if _is_short(array.shape) and array.dtype.kind in "biuf" else None)


def _output_shapes(
    node: onnx.NodeProto, inputs: Sequence[_Sized], opset: int
) -> Mapping[str, Sequence[_Size] | None]:
    """By onnx's rule for the operator, which only Reshape's falls short of."""
    if node.op_type == "Reshape" and len(inputs) == 2 and inputs[1].value is not None:
        keeps_zeros = bool(attributes_of(node).get("allowzero"))
        target = inputs[1].value.ravel().tolist()
        return {node.output[0]: _reshaped(_shape(inputs[0].type), target, keeps_zeros)}
    given = {name: x for name, x in zip(node.input, inputs, strict=True) if name}
    if not given or not all(x.type.tensor_type.elem_type for x in given.values()):
        return {}
    types = {name: x.type for name, x in given.items()}
    constants = {name: x.numbers for name, x in given.items() if x.numbers is not None}
    data = {name: numpy_helper.from_array(array) for name, array in constants.items()}
    try:
        schema = onnx.defs.get_schema(node.op_type, opset)
        opsets = [helper.make_opsetid("", opset)]
        found = shape_inference.infer_node_outputs(schema, node, types, data, None, opsets)
    except _NO_INFERENCE:
        return {}
    return {name: _shape(kind) for name, kind in found.items()}


def _reshaped(shape: Sequence[_Size] | None, target: list[_Size], keeps_zeros: bool) -> list[_Size]:
    """A 0 copies the input's size, and a -1 takes what the others leave."""
    sizes = list(target)
    for axis, size in enumerate(target):
        if size == 0 and not keeps_zeros:
            sizes[axis] = shape[axis] if shape and axis < len(shape) else None
    if sizes.count(-1) == 1 and shape is not None:
        sizes[sizes.index(-1)] = _product(shape, over=[size for size in sizes if size != -1])
    return [None if isinstance(size, int) and size < 0 else size for size in sizes]


def _value(
    node: onnx.NodeProto, inputs: list[_Sized], kind: onnx.TypeProto, opset: int
) -> Array | None:
    shape, element = _shape(kind), kind.tensor_type.elem_type
    if shape is None or not element or not _is_short(shape):
        return None
    if node.op_type == "Constant":
        held = held_numbers(attributes_of(node))
        return None if held is None else _constant(held).value
    dtype = helper.tensor_dtype_to_np_dtype(element)
    if all(x.numbers is not None for name, x in zip(node.input, inputs, strict=True) if name):
        numbers = folded(node, [x.numbers for x in inputs], shape, opset)
        return None if numbers is None else _constant(numbers.astype(dtype)).value
    sizes = _sizes_in(node, inputs, shape, opset) if element in _INDEX_TYPES else None
    if sizes is None or len(sizes) != (shape[0] if shape else 1):
        return None
    are_numbers = all(isinstance(size, int) for size in sizes)
    array = np.array(sizes).astype(dtype) if are_numbers else np.array(sizes, object)
    return array if shape else array.reshape(())


def _sizes_in(
    node: onnx.NodeProto, inputs: list[_Sized], shape: object, opset: int
) -> Sequence[_Size] | None:
    """The entries of an output that is made from sizes, some of which are dynamic."""
    operator = node.op_type
    if operator in ("Shape", "Size") and (measured := _shape(inputs[0].type)) is not None:
        attributes = attributes_of(node)
        sizes = measured[attributes.get("start") : attributes.get("end")]
        return sizes if operator == "Shape" else [_product(sizes)]
    given = [x.value for name, x in zip(node.input, inputs, strict=True) if name]
    if not given or any(value is None for value in given):
        return None
    values = [np.asarray(value, object) for value in given]
    if operator == "Cast":
        return list(values[0].flat)
    if operator == "ReduceProd":
        return [_product(list(values[0].flat))]
    if operator == "Mul":
        return [_product([a, b]) for a, b in np.broadcast(*values)]
    if operator == "Div":
        return [_product([a], over=[b]) for a, b in np.broadcast(*values)]
    if operator == "Concat":
        return list(np.concatenate(values))
    if operator not in MOVES:
        return None
    # Run the node on the places of the entries, to see where each one goes.
    places = np.arange(values[0].size).reshape(values[0].shape)
    order = folded(node, [places, *(x.numbers for x in inputs[1:])], shape, opset)
    return None if order is None else list(values[0].ravel()[order.ravel()])


def _product(sizes: Sequence[_Size], over: Sequence[_Size] = ()) -> _Size:
    """Divided by the product of `over`. None unless that is exact for all lengths."""
    if None in (*sizes, *over):
        return None
    (top, lengths), (bottom, cancelled) = _factors(sizes), _factors(over)
    if not bottom or top % bottom or cancelled - lengths or abs(top) > np.iinfo(np.int64).max:
        return None
    number = top // bottom
    names = sorted((lengths - cancelled).elements())
    if not names:
        return number
    if number <= 0:
        return None
    return "*".join(names if number == 1 else [str(number), *names])


def _factors(sizes: Sequence[_Size]) -> tuple[int, Counter[str]]:
    """Of their product: the number, and the names of the lengths."""
    parts = [part for size in sizes for part in str(size).split("*")]
    names = Counter(part for part in parts if part.isidentifier() or part.startswith("#"))
    return prod(int(part) for part in parts if part not in names), names
