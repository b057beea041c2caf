"""Reading a ReLU network from any ONNX graph, believing nothing but its nodes and numbers."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from relumax.core.affine import Array
from relumax.core.errors import InputError, NotReluNetwork, first_line
from relumax.core.function import Function
from relumax.formats.loaded import Loaded, MaxNetwork, OnnxEnds, OnnxTensor, Tail
from relumax.formats.onnx.call import DYNAMIC, FLOATS, FixesBatch, Tracing
from relumax.formats.onnx.file import open_model, with_data
from relumax.formats.onnx.functions import inlined
from relumax.formats.onnx.gates import as_gates
from relumax.formats.onnx.layering import layered
from relumax.formats.onnx.nodes import fed_inputs, node_label, opset_versions
from relumax.formats.onnx.nonlinear import Input, Nonlinear, ignores_values, split_tail
from relumax.formats.onnx.operators import applied
from relumax.formats.onnx.trace import MixesRows, Trace, TraceBudget, Unreadable, Variable

_MAX_FIXED_BATCH = 4096  # every run must fill the batch, so a larger one is too slow to test
# The numbers that tracing may allocate: enough for any small file, and more for a larger one.
_BUDGET = 10_000_000
_BUDGET_PER_BYTE = 4
_NO_NAMES = "", "?"
_OVERRIDABLE_IR = 4  # before it, every initializer had to be listed as an input
_SEVERAL = "\n`relumax prove` also takes several."


@dataclass(frozen=True)
class _OpenGraph:
    """A graph that is ready to be traced."""

    path: Path
    model: onnx.ModelProto
    constants: dict[str, Array]
    inputs: list[onnx.ValueInfoProto]
    outputs: list[str]
    budget: int
    any_bends: bool
    max_network: MaxNetwork | None
    tail: Tail | None = None
    """What was set aside, if the model is only the head of the file's."""


def read(
    path: Path,
    any_bends: bool = False,
    max_network: MaxNetwork | None = None,
    any_tail: bool = False,
) -> Loaded:
    model, size = open_model(path)
    model = inlined(with_data(model, path))
    if (opset := opset_versions(model).get("", 0)) > onnx.defs.onnx_opset_version():
        raise InputError(
            f"its opset {opset} is newer than the installed onnx knows.\n"
            f"Export it with opset {onnx.defs.onnx_opset_version()} or lower."
        )
    if model.graph.sparse_initializer:
        raise InputError("sparse initializers are not read. Export it with ordinary ones.")
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    inputs = fed_inputs(model.graph)
    if not inputs or (len(inputs) > 1 and not any_bends):
        cause = f"it has {len(inputs)} input tensors. Export it with one, [batch, n]."
        raise InputError(cause + (_SEVERAL if inputs else ""))
    outputs, budget = _names(model.graph.output), _BUDGET + _BUDGET_PER_BYTE * size
    source = _OpenGraph(path, model, constants, inputs, outputs, budget, any_bends, max_network)
    try:
        loaded = _with_any_batch(source)
    except NotReluNetwork as error:
        if not any_tail or not (head := _head(source, f"{path}: {error}")):
            raise
        loaded = _with_any_batch(head)
    defaults = [name for name in _names(model.graph.input) if name in constants]
    if defaults and model.ir_version >= _OVERRIDABLE_IR:
        note = f"The input {defaults[0]!r:.60}{_and_more(defaults)} can be overridden by a caller."
        return _noting(loaded, f"{note} The default that the file stores was used.")
    return loaded


def _declared(value: onnx.ValueInfoProto, batch: int) -> OnnxTensor:
    """An input of the graph, with its dynamic axis or else its first one as the batch."""
    kind = value.type.tensor_type
    dtype = "no tensor of numbers"
    if kind.elem_type in helper.get_all_tensor_dtypes():
        dtype = helper.tensor_dtype_to_np_dtype(kind.elem_type).name
    if dtype not in FLOATS:
        raise InputError(f"its input is {dtype}. Export it in one of {', '.join(FLOATS)}.")
    sizes = [max(0, dim.dim_value) for dim in kind.shape.dim]
    if sizes.count(0) > 1 or sizes == [0]:
        raise InputError("its number of inputs is not fixed. Leave only the batch dynamic.")
    batch_axis = None if batch == 1 else sizes.index(0 if batch == DYNAMIC else batch)
    shape = [1 if axis == batch_axis else size or 1 for axis, size in enumerate(sizes)]
    return OnnxTensor(value.name, dtype, tuple(shape), batch_axis)


def _batch_name(value: onnx.ValueInfoProto) -> str | None:
    """That of its dynamic axis; None if it has none."""
    dims = value.type.tensor_type.shape.dim
    return next((dim.dim_param for dim in dims if dim.dim_value <= 0), None)


def _head(source: _OpenGraph, refusal: str) -> _OpenGraph | None:
    """The graph without its tail; None if that cannot be set aside."""
    try:
        tracing, tensors = _walked(source, 1 if _batch_name(source.inputs[0]) is None else DYNAMIC)
    except FixesBatch:
        tracing, tensors = _walked(source, 1)
    parts = split_tail(source.model, tracing.opset, tensors, refusal)
    if not parts or tracing.differs_for_one_row:  # the tail would then read tensors of two ranks
        return None
    head, tail = parts
    return replace(source, model=head, outputs=_names(head.graph.output), tail=tail)


def _with_any_batch(source: _OpenGraph) -> Loaded:
    shapes = [_declared(value, 1).shape for value in source.inputs]
    if any(_batch_name(value) is not None for value in source.inputs):
        return _with_dynamic_batch(source)
    rows, *others = {shape[0] if len(shape) > 1 else 1 for shape in shapes}
    if others or not 1 < rows <= _MAX_FIXED_BATCH:
        return _traced(source, 1)[0]
    try:
        return _traced(source, rows)[0]
    except (MixesRows, FixesBatch):
        loaded = _traced(source, 1)[0]
    if (count := loaded.network.inputs) == rows:  # a column vector
        return loaded
    note = f"It does not treat its {rows} rows apart and alike,"
    return _noting(loaded, f"{note} so all {count:,} numbers were read as one input.")


def _with_dynamic_batch(source: _OpenGraph) -> Loaded:
    """The one function that the graph applies to each row, however many rows there are."""
    first, *others = source.inputs
    for x in source.inputs:
        if _batch_name(x) is None:
            raise InputError(
                f"its input {x.name!r:.60} has no dynamic batch, while another has one.\n"
                "Give every input the batch axis, or export it with a fixed batch."
            )
    for x in others:
        if _batch_name(x) != _batch_name(first) or _batch_name(x) in _NO_NAMES:
            raise InputError(
                f"the dynamic axes of its inputs {first.name!r:.40} and {x.name!r:.40} share no "
                "name, so their lengths may differ.\n"
                "If they are one batch, give them one name; if not, export it with fixed sizes."
            )
    try:
        loaded, tracing = _traced(source, DYNAMIC)
    except FixesBatch as fixed:
        note = f"The batch is declared dynamic, but the {fixed.label} lets it run on one row only."
        return _noting(_traced(source, 1)[0], f"{note} It was read for one row.")
    if tracing.differs_for_one_row:
        return _with_lone_shapes(source, loaded, tracing.differs_for_one_row)
    return loaded


def _with_lone_shapes(source: _OpenGraph, loaded: Loaded, squeeze: str) -> Loaded:
    """A Squeeze may drop the batch axis of a single row, if that only changes output shapes."""
    try:
        lone = _traced(source, 1)[0]
    except Unreadable:
        lone = None
    if lone is None or (lone.network, lone.opaque) != (loaded.network, loaded.opaque):
        raise InputError(
            f"the {squeeze} also drops the batch axis when there is one row, "
            "which changes what follows.\nGive it the axes to drop."
        )
    outputs = tuple(
        y if y.shape == alone.shape else replace(y, lone_shape=alone.shape)
        for y, alone in zip(loaded.ends.outputs, lone.ends.outputs, strict=True)
    )
    return replace(loaded, onnx=replace(loaded.ends, outputs=outputs))


def _traced(source: _OpenGraph, batch: int, cuts: Collection[str] = ()) -> tuple[Loaded, Tracing]:
    tracing, tensors = _walked(source, batch, cuts=cuts)
    inputs = [_declared(value, batch) for value in source.inputs]
    results = _results(source, tracing, tensors)
    outputs = list(map(_described, source.outputs, results))
    for name, (argument, result) in tracing.cut_out.items():
        inputs.append(_described(name, result))
        outputs.append(_described(f"argument for {name}", argument))
        results.append(argument)
    network, widths = layered(tracing.trace, _joined(results))
    model, used = source.model, _used_variables(source.model.graph, tensors)
    opaque = {name: step for name, step in tracing.opaque.items() if name in used}
    held = [tensors[n.output[0]] for n in model.graph.node if n.op_type.startswith("Constant")]
    held += source.constants.values()
    stored = {x.dtype.name for x in held if isinstance(x, np.ndarray)}
    ends = OnnxEnds(
        source.path,
        tuple(inputs),
        tuple(outputs),
        batch_size=None if batch == DYNAMIC else batch,
        is_network=model.producer_name == "relumax",
        head=model.SerializeToString() if source.tail else None,
    )
    loaded = Loaded(
        network,
        widths,
        skips=widths != network.widths,
        dtype=max(stored.intersection(FLOATS), key=FLOATS.index, default=inputs[0].dtype),
        arithmetic=min((x.dtype for x in used.values()), key=FLOATS.index),
        layout="compact" if any(node.op_type == "Gather" for node in model.graph.node) else "dense",
        onnx=ends,
        notes=tuple(
            f"The {labels[0]}{_and_more(labels)} {predicate}."
            for predicate, labels in tracing.remarks.items()
        ),
        bends=tuple(tracing.bends),
        opaque=tuple(opaque.values()),
        opened=(lambda: _traced(source, batch, opaque)[0]) if opaque else None,
        as_computed=None if cuts else partial(_as_computed, source, batch),
        with_ends=partial(_with_ends, source),
        tail=source.tail,
    )
    return loaded, tracing


def _with_ends(source: _OpenGraph, ends: OnnxEnds) -> Loaded:
    by_name = {value.name: value for value in source.inputs}
    inputs, outputs = [by_name[x.name] for x in ends.inputs], _names(ends.outputs)
    return _traced(replace(source, inputs=inputs, outputs=outputs), ends.batch_size or DYNAMIC)[0]


def _as_computed(source: _OpenGraph, batch: int) -> Function:
    # The graph was read within its budget, and these steps are at most twice as many.
    tracing, tensors = _walked(replace(source, budget=2 * source.budget), batch, as_computed=True)
    return as_gates(tracing.trace, _joined(_results(source, tracing, tensors)))


def _walked(
    source: _OpenGraph, batch: int, as_computed: bool = False, cuts: Collection[str] = ()
) -> tuple[Tracing, dict[str, Input]]:
    """Every node is run, and an error names the one that cannot be."""
    trace, opset = Trace(TraceBudget(source.budget)), opset_versions(source.model).get("", 0)
    tracing = Tracing(trace, opset, batch, source.any_bends, source.max_network, as_computed, cuts)
    tensors: dict[str, Input] = {**source.constants}
    for x in (_declared(value, batch) for value in source.inputs):
        tensors[x.name] = Variable(trace.new_inputs(x.shape), x.batch_axis, dtype=x.dtype)
    for node in source.model.graph.node:
        try:
            inputs = [tensors[name] if name else None for name in node.input]
            tensors.update(zip(node.output, applied(tracing, node, inputs), strict=True))
        except (LookupError, TypeError, ValueError, ArithmeticError) as error:
            if isinstance(error, InputError) and not isinstance(error, Unreadable):
                raise
            cause = error if isinstance(error, Unreadable) else Unreadable(first_line(error))
            remedy = cause.remedy
            if squeeze := tracing.differs_for_one_row:
                remedy += f" The {squeeze} drops the batch axis for one row only."
            cause.args = (f"cannot read the {node_label(node)}: {cause}.\n{remedy}",)
            raise cause from None
    return tracing, tensors


def _results(source: _OpenGraph, tracing: Tracing, tensors: Mapping[str, Input]) -> list[Variable]:
    outputs = [tensors[name] for name in source.outputs]
    for output in outputs:
        if isinstance(output, Nonlinear):
            raise output.error(source.any_bends)
    results = [y for y in outputs if isinstance(y, Variable)]
    if not results or len(results) < len(outputs):
        raise InputError("it must have outputs that each depend on its input. Drop the others.")
    if len(results) > 1 and not source.any_bends:
        raise InputError(f"it must have one output tensor.{_SEVERAL}")
    if not any(y.ids.size for y in results):
        raise Unreadable("its result is empty")
    if any(np.isinf(tracing.trace.values(y.ids)).any() for y in results):
        raise InputError("an infinite constant reaches its output. Make that constant finite.")
    return results


def _used_variables(graph: onnx.GraphProto, tensors: Mapping[str, Input]) -> dict[str, Variable]:
    """Those whose values can reach an output."""
    used = set(_names(graph.output))
    for node in reversed(graph.node):
        if any(name in used and isinstance(tensors[name], Variable) for name in node.output):
            used.update(x for place, x in enumerate(node.input) if not ignores_values(node, place))
    return {name: x for name, x in tensors.items() if name in used and isinstance(x, Variable)}


def _joined(results: Sequence[Variable]) -> Variable:
    ids = np.concatenate([y.ids.ravel() for y in results])
    return Variable(ids, None, max(y.position for y in results))


def _described(name: str, x: Variable) -> OnnxTensor:
    return OnnxTensor(name, x.dtype, x.shape, x.batch_axis)


def _names(tensors: Sequence[onnx.ValueInfoProto | OnnxTensor]) -> list[str]:
    return [tensor.name for tensor in tensors]


def _noting(loaded: Loaded, note: str) -> Loaded:
    return replace(loaded, notes=(*loaded.notes, note))


def _and_more(names: list[str]) -> str:
    return f", like {len(names) - 1:,} more," if len(names) > 1 else ""
