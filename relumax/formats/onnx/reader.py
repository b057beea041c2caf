"""Reading a ReLU network from any ONNX graph, believing nothing but its nodes and numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from relumax.core.affine import Array
from relumax.core.errors import InputError, NotReluNetwork, first_line
from relumax.core.function import Function
from relumax.core.network import MAX_INPUTS
from relumax.formats.loaded import Loaded, MaxNetwork, OnnxEnds, OnnxTensor, Tail
from relumax.formats.onnx import tails
from relumax.formats.onnx.call import DYNAMIC, FLOATS, Cut, Tracing
from relumax.formats.onnx.file import open_model, with_data
from relumax.formats.onnx.functions import inlined
from relumax.formats.onnx.gates import as_gates
from relumax.formats.onnx.layering import layered
from relumax.formats.onnx.nodes import node_label, opset_versions
from relumax.formats.onnx.nonlinear import (
    Input,
    Nonlinear,
    ignores_values,
    passed_on,
    started,
    without_unused_values,
)
from relumax.formats.onnx.operators import applied
from relumax.formats.onnx.trace import FixesBatch, MixesRows, Position, Trace, Unreadable, Variable

_MAX_FIXED_BATCH = 4096  # every run must fill the batch, so a larger one is too slow to test
# The numbers that tracing may allocate: enough for any small file, and more for a larger one.
_BUDGET = 10_000_000
_BUDGET_PER_BYTE = 4
_NO_NAMES = "", "?"
_OVERRIDABLE_IR = 4  # before it, every initializer had to be listed as an input


@dataclass(frozen=True)
class _Declared:
    """An input of the graph."""

    name: str
    dtype: str
    sizes: list[int | None]
    """None is a dynamic size."""
    batch_name: str
    """The name of that size; empty if it has none."""

    def for_one_row(self, batch: int) -> OnnxTensor:
        batch_axis = None
        if batch > 1:
            batch_axis = self.sizes.index(None) if batch == DYNAMIC else 0
        shape = [1 if axis == batch_axis else size or 1 for axis, size in enumerate(self.sizes)]
        return OnnxTensor(self.name, self.dtype, tuple(shape), batch_axis)


@dataclass(frozen=True)
class _OpenGraph:
    """A graph that is ready to be traced."""

    path: Path
    graph: onnx.GraphProto
    opset: int
    constants: dict[str, Array]
    inputs: list[_Declared]
    budget: int
    any_bends: bool
    max_network: MaxNetwork | None
    is_network: bool

    @property
    def is_dynamic(self) -> bool:
        return any(None in x.sizes for x in self.inputs)


def read(
    path: Path,
    any_bends: bool = False,
    max_network: MaxNetwork | None = None,
    any_tail: bool = False,
) -> Loaded:
    model, size = open_model(path)
    model = inlined(with_data(model, path))
    source = _source(path, model, size, any_bends, max_network)
    try:
        loaded = _with_any_batch(source)
    except NotReluNetwork as error:
        parts = _split(source, model, f"{path}: {error}") if any_tail else None
        if not parts:
            raise
        head, tail = parts
        loaded = _with_any_batch(replace(source, graph=head.graph))
        assert loaded.onnx
        ends = replace(loaded.onnx, head=head.SerializeToString())
        loaded = replace(loaded, onnx=ends, tail=tail)
    defaults = [value.name for value in source.graph.input if value.name in source.constants]
    if defaults and model.ir_version >= _OVERRIDABLE_IR:
        return _noting(
            loaded,
            f"The input {defaults[0]!r:.60}{_and_more(defaults)} can be overridden by a caller. "
            "The default that the file stores was used.",
        )
    return loaded


def _source(
    path: Path, model: onnx.ModelProto, size: int, any_bends: bool, max_network: MaxNetwork | None
) -> _OpenGraph:
    graph, opset = model.graph, opset_versions(model).get("", 0)
    if opset > onnx.defs.onnx_opset_version():
        raise InputError(
            f"its opset {opset} is newer than the installed onnx knows.\n"
            f"Export it with opset {onnx.defs.onnx_opset_version()} or lower."
        )
    if graph.sparse_initializer:
        raise InputError("sparse initializers are not read. Export it with ordinary ones.")
    constants = {tensor.name: _array(tensor) for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in constants]
    if not inputs or (len(inputs) > 1 and not any_bends):
        others = "\n`relumax prove` also takes several." if inputs else ""
        raise InputError(
            f"it has {len(inputs)} input tensors. Export it with one, [batch, n].{others}"
        )
    declared = [_declared(value) for value in inputs]
    budget = _BUDGET + _BUDGET_PER_BYTE * size
    is_network = model.producer_name == "relumax"
    return _OpenGraph(
        path, graph, opset, constants, declared, budget, any_bends, max_network, is_network
    )


def _declared(value: onnx.ValueInfoProto) -> _Declared:
    kind = value.type.tensor_type
    dtype = "no tensor of numbers"
    if kind.elem_type in helper.get_all_tensor_dtypes():
        dtype = helper.tensor_dtype_to_np_dtype(kind.elem_type).name
    if dtype not in FLOATS:
        raise InputError(f"its input is {dtype}. Export it in one of {', '.join(FLOATS)}.")
    sizes = [dim.dim_value if dim.dim_value > 0 else None for dim in kind.shape.dim]
    if sizes.count(None) > 1 or sizes == [None]:
        raise InputError("its number of inputs is not fixed. Leave only the batch dynamic.")
    batch_name = kind.shape.dim[sizes.index(None)].dim_param if None in sizes else ""
    return _Declared(value.name, dtype, sizes, batch_name)


def _array(tensor: onnx.TensorProto) -> Array:
    try:
        return numpy_helper.to_array(tensor)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"its initializer {tensor.name!r:.60} is malformed ({first_line(error)}).\n"
            "Export it again."
        ) from None


def _split(
    source: _OpenGraph, model: onnx.ModelProto, refusal: str
) -> tuple[onnx.ModelProto, Tail] | None:
    batch = DYNAMIC if source.is_dynamic else 1
    try:
        tracing, tensors = _walked(source, batch, [x.for_one_row(batch) for x in source.inputs])
    except FixesBatch:
        tracing, tensors = _walked(source, 1, [x.for_one_row(1) for x in source.inputs])
    if tracing.differs_for_one_row:  # the tail would then read tensors of two ranks
        return None
    return tails.split(model, source.opset, tensors, refusal)


def _with_any_batch(source: _OpenGraph) -> Loaded:
    return _with_dynamic_batch(source) if source.is_dynamic else _with_fixed_shape(source)


def _with_dynamic_batch(source: _OpenGraph) -> Loaded:
    """The one function that the graph applies to each row, however many rows there are."""
    for x in source.inputs:
        if None not in x.sizes:
            raise InputError(
                f"its input {x.name!r:.60} has no dynamic batch, while another has one.\n"
                "Give every input the batch axis, or export it with a fixed batch."
            )
    first, *others = source.inputs
    for x in others:
        if x.batch_name != first.batch_name or x.batch_name in _NO_NAMES:
            raise InputError(
                f"the dynamic axes of its inputs {first.name!r:.40} and {x.name!r:.40} share no "
                "name, so their lengths may differ.\n"
                "If they are one batch, give them one name; if not, export it with fixed sizes."
            )
    try:
        loaded, tracing = _traced(source, DYNAMIC)
    except FixesBatch as fixed:
        return _noting(
            _as_one_row(source),
            f"The batch is declared dynamic, but the {fixed.label} lets it run on one row only. "
            "It was read for one row.",
        )
    if tracing.differs_for_one_row:
        return _with_lone_shapes(source, loaded, tracing.differs_for_one_row)
    return loaded


def _with_lone_shapes(source: _OpenGraph, loaded: Loaded, squeeze: str) -> Loaded:
    """A Squeeze may drop the batch axis of a single row, if that only changes output shapes."""
    try:
        lone = _as_one_row(source)
    except Unreadable:
        lone = None
    if lone is None or (lone.network, lone.opaque) != (loaded.network, loaded.opaque):
        raise InputError(
            f"the {squeeze} also drops the batch axis when there is one row, "
            "which changes what follows.\nGive it the axes to drop."
        )
    assert loaded.onnx and lone.onnx
    outputs = tuple(
        y if y.shape == alone.shape else replace(y, lone_shape=alone.shape)
        for y, alone in zip(loaded.onnx.outputs, lone.onnx.outputs, strict=True)
    )
    return replace(loaded, onnx=replace(loaded.onnx, outputs=outputs))


def _with_fixed_shape(source: _OpenGraph) -> Loaded:
    rows, *others = {x.sizes[0] if len(x.sizes) > 1 else None for x in source.inputs}
    if others or rows is None or not 1 < rows <= _MAX_FIXED_BATCH:
        return _as_one_row(source)
    try:
        return _traced(source, rows)[0]
    except (MixesRows, FixesBatch):
        loaded = _as_one_row(source)
    if loaded.network.inputs == rows:  # a column vector
        return loaded
    return _noting(
        loaded,
        f"It does not treat its {rows} rows apart and alike, so all "
        f"{loaded.network.inputs:,} numbers were read as one input.",
    )


def _as_one_row(source: _OpenGraph) -> Loaded:
    return _traced(source, 1)[0]


def _opened(source: _OpenGraph, batch: int, cuts: Mapping[str, Cut]) -> Loaded:
    stand_ins = [
        OnnxTensor(name, cut.like.dtype, cut.like.ids.shape, cut.like.batch_axis)
        for name, cut in cuts.items()
    ]
    return _traced(source, batch, stand_ins)[0]


def _traced(
    source: _OpenGraph, batch: int, stand_ins: Sequence[OnnxTensor] = ()
) -> tuple[Loaded, Tracing]:
    """`stand_ins` are further inputs, each for the opaque step in the node that it is named for."""
    inputs = (*(x.for_one_row(batch) for x in source.inputs), *stand_ins)
    tracing, tensors = _walked(source, batch, inputs)
    results = [*_results(tracing, source, tensors), *tracing.arguments]
    layers = layered(tracing.trace, _joined(results))
    names = [value.name for value in source.graph.output]
    names += [f"argument for {x.name}" for x in stand_ins]
    outputs = tuple(
        OnnxTensor(name, y.dtype, y.ids.shape, y.batch_axis)
        for name, y in zip(names, results, strict=True)
    )
    used = _used_variables(source.graph, tensors)
    cuts = {name: cut for name, cut in tracing.cuts.items() if name in used}
    batch_size = None if batch == DYNAMIC else batch
    gathers = any(node.op_type == "Gather" for node in source.graph.node)
    loaded = Loaded(
        layers.network,
        layers.widths,
        skips=layers.widths != layers.network.widths,
        dtype=max(tracing.stored.intersection(FLOATS), key=FLOATS.index, default=inputs[0].dtype),
        arithmetic=min((x.dtype for x in used.values()), key=FLOATS.index),
        layout="compact" if gathers else "dense",
        onnx=OnnxEnds(source.path, inputs, outputs, batch_size, source.is_network),
        notes=tuple(
            f"The {labels[0]}{_and_more(labels)} {predicate}."
            for predicate, labels in tracing.remarks.items()
        ),
        bends=tuple(tracing.bends),
        opaque=tuple(cut.step for cut in cuts.values()),
        opened=partial(_opened, source, batch, cuts) if cuts else None,
        as_computed=None if stand_ins else partial(_as_computed, source, batch, inputs),
    )
    return loaded, tracing


def _as_computed(source: _OpenGraph, batch: int, inputs: Sequence[OnnxTensor]) -> Function:
    # The graph was read within its budget, and these steps are at most twice as many.
    roomy = replace(source, budget=2 * source.budget)
    tracing, tensors = _walked(roomy, batch, inputs, as_computed=True)
    return as_gates(tracing.trace, _joined(_results(tracing, source, tensors)))


def _walked(
    source: _OpenGraph, batch: int, inputs: Sequence[OnnxTensor], as_computed: bool = False
) -> tuple[Tracing, dict[str, Input]]:
    """Every node is run. The inputs past the graph's own are stand-ins."""
    count = sum(x.size for x in inputs)
    if count > MAX_INPUTS:
        raise InputError(f"it has {count:,} inputs, over the limit of {MAX_INPUTS:,}.")
    trace = Trace(count, source.budget)
    tracing = Tracing(trace, source.opset, batch, source.any_bends, source.max_network, as_computed)
    tracing.stored.update(array.dtype.name for array in source.constants.values())
    variables = _numbered(inputs)
    tracing.stand_ins = {x.name: variables.pop(x.name) for x in inputs[len(source.inputs) :]}
    tensors: dict[str, Input] = {**source.constants, **variables}
    for node in source.graph.node:
        tensors.update(zip(node.output, _run(tracing, node, tensors), strict=True))
    return tracing, tensors


def _joined(results: Sequence[Variable]) -> Variable:
    ids = np.concatenate([y.ids.ravel() for y in results])
    return Variable(ids, None, max(y.position for y in results))


def _numbered(inputs: Sequence[OnnxTensor]) -> dict[str, Variable]:
    variables = {}
    first = 0
    for x in inputs:
        ids = np.arange(first, first + x.size).reshape(x.shape)
        variables[x.name] = Variable(ids, x.batch_axis, Position(), x.dtype)
        first += x.size
    return variables


def _used_variables(graph: onnx.GraphProto, tensors: Mapping[str, Input]) -> dict[str, Variable]:
    """Those whose values can reach an output."""
    used = {value.name for value in graph.output}
    for node in reversed(graph.node):
        if any(name in used and isinstance(tensors[name], Variable) for name in node.output):
            used.update(
                name for place, name in enumerate(node.input) if not ignores_values(node, place)
            )
    return {name: x for name, x in tensors.items() if name in used and isinstance(x, Variable)}


def _results(tracing: Tracing, source: _OpenGraph, tensors: Mapping[str, Input]) -> list[Variable]:
    outputs = [tensors[value.name] for value in source.graph.output]
    for output in outputs:
        if isinstance(output, Nonlinear):
            raise output.error(source.any_bends)
    results = [y for y in outputs if isinstance(y, Variable)]
    if not source.any_bends and (len(outputs) != 1 or not results):
        others = "\n`relumax prove` also takes several." if len(results) > 1 else ""
        raise InputError(f"it must have one output tensor, which depends on its input.{others}")
    if not results or len(results) < len(outputs):
        raise InputError("it must have outputs that each depend on its input. Drop the others.")
    if any(np.isinf(tracing.trace.values(y.ids)).any() for y in results):
        raise InputError("an infinite constant reaches its output. Make that constant finite.")
    return results


def _run(tracing: Tracing, node: onnx.NodeProto, tensors: dict[str, Input]) -> Sequence[Input]:
    """The node's outputs, or an error that names it."""
    try:
        inputs = [tensors[name] if name else None for name in node.input]
        inputs = without_unused_values(node, inputs)
        if any(isinstance(tensor, Nonlinear) for tensor in inputs):
            return [passed_on(node, inputs)] * len(node.output)
        return applied(tracing, node, inputs)
    except NotReluNetwork as error:
        return [started(node, inputs, str(error))] * len(node.output)
    except (Unreadable, LookupError, TypeError, ValueError, ArithmeticError) as error:
        if isinstance(error, InputError) and not isinstance(error, Unreadable):
            raise
        cause = error if isinstance(error, Unreadable) else Unreadable(first_line(error))
        remedy = cause.remedy
        if tracing.differs_for_one_row:
            remedy += f" The {tracing.differs_for_one_row} drops the batch axis for one row only."
        cause.args = (f"cannot read the {node_label(node)}: {cause}.\n{remedy}",)
        raise cause from None


def _noting(loaded: Loaded, note: str) -> Loaded:
    return replace(loaded, notes=(*loaded.notes, note))


def _and_more(names: list[str]) -> str:
    return f", like {len(names) - 1:,} more," if len(names) > 1 else ""
