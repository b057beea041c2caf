"""Following the sizes that a model computes as it runs, as in x.view(x.size(0), -1, 2).

onnx's inference follows few such sums, and none into a Reshape before opset 14. Here a size is a
number times a product of dynamic lengths, so that a dynamic batch cancels out of a -1.
"""

from collections import ChainMap, Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from math import prod

import numpy as np
import onnx
from onnx import helper, numpy_helper, shape_inference

from relumax.core.affine import Array
from relumax.formats.onnx.file import subgraphs
from relumax.formats.onnx.nodes import attributes_of, held_numbers, is_standard
from relumax.rewriting import places
from relumax.rewriting.facts import Fact, declared, opset_of
from relumax.rewriting.operands import MOVES

_LONGEST_SHAPE = 64  # numpy's limit on axes; a longer tensor is data
_INDEX_TYPES = "int32", "int64"
_NO_INFERENCE = onnx.defs.SchemaError, onnx.checker.ValidationError, shape_inference.InferenceError


@dataclass(frozen=True)
class _Size:
    """A positive number times the dynamic lengths, which are named and in order."""

    factor: int
    lengths: tuple[str, ...]


_Entry = int | _Size | None  # None is any number


@dataclass(frozen=True)
class _Tensor:
    dtype: str | None = None
    shape: tuple[_Entry, ...] | None = None
    value: Array | None = None
    """That of a short tensor. It is an array of entries unless all are known numbers."""

    @property
    def numbers(self) -> Array | None:
        return None if self.value is None or self.value.dtype == object else self.value

    @property
    def fact(self) -> Fact:
        if self.shape is None:
            return Fact(self.dtype)
        sizes = tuple(size if isinstance(size, int) else None for size in self.shape)
        return Fact(self.dtype, sizes, self.numbers)


def learn_sizes(model: onnx.ModelProto) -> bool:
    """Add fixed sizes to a model that has been through inference. True if any was new."""
    walk = _Walk(opset_of(model))
    # By the specification, dynamic lengths of one name are equal. "?" is no name.
    named = {}
    for value in model.graph.input:
        tensor = _declared(value)
        if tensor.shape is not None:
            names = (size.dim_param for size in value.type.tensor_type.shape.dim)
            sizes = [_Size(1, (name,)) if name.isidentifier() else None for name in names]
            named[value.name] = _merged(tensor, sizes)
    walk.graph(model.graph, ChainMap(), named)
    return walk.has_learned


class _Walk:
    def __init__(self, opset: int) -> None:
        self.opset = opset
        self.has_learned = False
        self._fresh = (_Size(1, (f"#{number}",)) for number in count())

    def graph(
        self, graph: onnx.GraphProto, outer: ChainMap[str, _Tensor], given: dict[str, _Tensor]
    ) -> None:
        known = outer.new_child()
        for value in graph.input:
            known[value.name] = self._named(given.get(value.name) or _declared(value))
        known.update({t.name: _known(numpy_helper.to_array(t)) for t in graph.initializer})
        infos = {value.name: value for value in (*graph.value_info, *graph.output)}
        for node in graph.node:
            for body in subgraphs(node):
                self.graph(body, known, {})
            inputs = [known.get(name, _Tensor()) for name in node.input]
            outputs = [_declared(infos[n]) if n in infos else _Tensor() for n in node.output]
            if is_standard(node) and not subgraphs(node):
                outputs = self._outputs(node, inputs, outputs)
            for name, tensor in zip(node.output, outputs, strict=True):
                if name:
                    known[name] = self._named(tensor)
                if name in infos:
                    self._record(infos[name], tensor.fact)

    def _named(self, tensor: _Tensor) -> _Tensor:
        """With a name of its own for each length that is not known."""
        return _merged(tensor, [next(self._fresh) for _ in tensor.shape or ()])

    def _record(self, info: onnx.ValueInfoProto, fact: Fact) -> None:
        if fact.dtype and fact.shape != declared(info).shape:
            element = helper.np_dtype_to_tensor_dtype(np.dtype(fact.dtype))
            info.type.CopyFrom(helper.make_tensor_type_proto(element, fact.shape))
            self.has_learned = True

    def _outputs(
        self, node: onnx.NodeProto, inputs: list[_Tensor], outputs: list[_Tensor]
    ) -> list[_Tensor]:
        if node.op_type == "Constant":
            held = held_numbers(attributes_of(node))
            return outputs if held is None else [_known(held)]
        if node.op_type == "Reshape" and len(inputs) == 2 and inputs[1].value is not None:
            keeps_zeros = bool(attributes_of(node).get("allowzero"))
            sizes = _reshaped(inputs[0].shape, inputs[1].value.ravel().tolist(), keeps_zeros)
            outputs = [_with_shape(outputs[0], sizes)]
        elif any(tensor.shape is None or None in tensor.shape for tensor in outputs):
            shapes = _inferred(node, inputs, self.opset)
            outputs = list(map(_with_shape, outputs, shapes))
        shape = outputs[0].fact.shape
        if len(outputs) > 1 or shape is None or None in shape or not _is_short(shape):
            return outputs
        return [replace(outputs[0], value=_value(node, inputs, outputs[0].fact, self.opset))]


def _declared(value: onnx.ValueInfoProto) -> _Tensor:
    fact = declared(value)
    return _Tensor(fact.dtype, fact.shape)


def _is_short(shape: Sequence[int | None]) -> bool:
    return len(shape) <= 1 and prod(size or 0 for size in shape) <= _LONGEST_SHAPE


def _known(array: Array) -> _Tensor:
    is_wanted = _is_short(array.shape) and array.dtype.kind in "biuf"
    return _Tensor(array.dtype.name, array.shape, array if is_wanted else None)


def _merged(tensor: _Tensor, sizes: Sequence[_Entry]) -> _Tensor:
    """With these in place of the sizes that it lacks."""
    if tensor.shape is None or len(sizes) != len(tensor.shape):
        return tensor
    pairs = zip(tensor.shape, sizes, strict=True)
    return replace(tensor, shape=tuple(new if old is None else old for old, new in pairs))


def _with_shape(tensor: _Tensor, sizes: Sequence[_Entry] | None) -> _Tensor:
    if sizes is None:
        return tensor
    if tensor.shape is None:
        return replace(tensor, shape=tuple(sizes))
    return _merged(tensor, sizes)


def _inferred(
    node: onnx.NodeProto, inputs: Sequence[_Tensor], opset: int
) -> list[list[_Entry] | None]:
    """The shape of each output by onnx's rule for the operator, which passes names on."""
    given = {name: tensor for name, tensor in zip(node.input, inputs, strict=True) if name}
    sizes: dict[str, _Entry] = {}
    types = {}
    data = {}
    for name, tensor in given.items():
        if tensor.dtype is None:
            return [None] * len(node.output)
        shape = None
        if tensor.shape is not None:
            sizes |= {repr(size): size for size in tensor.shape}
            shape = [size if isinstance(size, int) else repr(size) for size in tensor.shape]
        element = helper.np_dtype_to_tensor_dtype(np.dtype(tensor.dtype))
        types[name] = helper.make_tensor_type_proto(element, shape)
        if tensor.numbers is not None:
            data[name] = numpy_helper.from_array(tensor.numbers, name)
    try:
        schema = onnx.defs.get_schema(node.op_type, opset)
        opsets = [helper.make_opsetid("", opset)]
        found = shape_inference.infer_node_outputs(schema, node, types, data, None, opsets)
    except _NO_INFERENCE:
        found = {}

    def entry(size: onnx.TensorShapeProto.Dimension) -> _Entry:
        is_fixed = size.HasField("dim_value") and size.dim_value >= 0
        return size.dim_value if is_fixed else sizes.get(size.dim_param)

    kinds = (found.get(name, onnx.TypeProto()).tensor_type for name in node.output)
    return [list(map(entry, kind.shape.dim)) if kind.HasField("shape") else None for kind in kinds]


def _reshaped(
    shape: Sequence[_Entry] | None, target: list[_Entry], keeps_zeros: bool
) -> list[_Entry]:
    """A 0 copies the input's size, and a -1 takes what the others leave."""
    sizes = list(target)
    for axis, size in enumerate(target):
        if size == 0 and not keeps_zeros:
            sizes[axis] = shape[axis] if shape and axis < len(shape) else None
    if sizes.count(-1) == 1 and shape is not None:
        others = [size for size in sizes if size != -1]
        sizes[sizes.index(-1)] = _quotient(_product(*shape), _product(*others))
    return [None if isinstance(size, int) and size < 0 else size for size in sizes]


def _value(node: onnx.NodeProto, inputs: list[_Tensor], output: Fact, opset: int) -> Array | None:
    operator = node.op_type
    if operator in ("Shape", "Size"):
        shape = inputs[0].shape
        if shape is None:
            return None
        attributes = attributes_of(node)
        sizes = shape[attributes.get("start") : attributes.get("end")]
        return _array(sizes if operator == "Shape" else [_product(*sizes)], output)
    given = [tensor for name, tensor in zip(node.input, inputs, strict=True) if name]
    if not given or any(tensor.value is None for tensor in given):
        return None
    if all(tensor.numbers is not None for tensor in given):
        return places.folded(node, [tensor.fact for tensor in inputs], output, opset)
    if output.dtype not in _INDEX_TYPES:
        return None
    if operator in MOVES or operator == "Concat":
        return _moved(node, inputs, output, opset)
    values = [np.asarray(tensor.value, object) for tensor in given]
    if operator == "Cast":
        return _array(values[0].ravel().tolist(), output)
    if operator == "ReduceProd" and output.shape in ((), (1,)):
        return _array([_product(*values[0].flat)], output)
    if operator in ("Mul", "Div"):
        combine = _product if operator == "Mul" else _quotient
        return _array([combine(a, b) for a, b in np.broadcast(*values)], output)
    return None


def _moved(node: onnx.NodeProto, inputs: list[_Tensor], output: Fact, opset: int) -> Array | None:
    """Run the node on the numbers of the entries, to see where each one goes."""
    entries: list[_Entry] = []
    values = [tensor.numbers for tensor in inputs]
    for index, tensor in enumerate(inputs if node.op_type == "Concat" else inputs[:1]):
        value = np.asarray(tensor.value)
        values[index] = len(entries) + np.arange(value.size).reshape(value.shape)
        entries += value.ravel().tolist()
    order = places.evaluated(node, values, replace(output, dtype="int64"), opset)
    return None if order is None else _array([entries[at] for at in order.flat], output)


def _array(entries: Sequence[_Entry], output: Fact) -> Array | None:
    shape = [size or 0 for size in output.shape or ()]
    if len(entries) != prod(shape):
        return None
    are_numbers = all(isinstance(entry, int) for entry in entries)
    return np.array(entries).astype(output.dtype if are_numbers else object).reshape(shape)


def _product(*entries: _Entry) -> _Entry:
    factor = 1
    lengths: list[str] = []
    for entry in entries:
        if entry is None:
            return None
        if isinstance(entry, _Size):
            factor *= entry.factor
            lengths += entry.lengths
        else:
            factor *= entry
    if factor > np.iinfo(np.int64).max:
        return None
    if not lengths:
        return factor
    return _Size(factor, tuple(sorted(lengths))) if factor > 0 else None


def _quotient(a: _Entry, b: _Entry) -> _Entry:
    """None unless it is exact for all lengths."""
    if a is None or b is None or b == 0:
        return None
    top, bottom = (size if isinstance(size, _Size) else _Size(size, ()) for size in (a, b))
    if top.factor % bottom.factor or Counter(bottom.lengths) - Counter(top.lengths):
        return None
    lengths = Counter(top.lengths) - Counter(bottom.lengths)
    return _product(top.factor // bottom.factor, _Size(1, tuple(lengths.elements())))
