"""From a model file to a checked, rewritten one."""

from copy import deepcopy
from dataclasses import dataclass, replace
from math import isfinite
from numbers import Real
from pathlib import Path
from typing import get_args

import onnx
from onnx import external_data_helper

from relumax.construct.request import Depth, Method, Options, Weights
from relumax.core.arguments import checked
from relumax.core.closeness import AsRun
from relumax.core.defaults import DEFAULT_MAX_NEURONS
from relumax.core.errors import InputError, Mismatch, first_line
from relumax.core.files import PathLike, check_outputs, extension, reading, staged
from relumax.core.progress import Progress, silent
from relumax.formats import input_files
from relumax.formats.onnx.file import open_model, with_data
from relumax.formats.onnx.functions import inlined
from relumax.formats.onnx.nodes import all_nodes, is_standard, tensors
from relumax.formats.onnx.runtime import RuntimeRefusal, default_load_failure
from relumax.formats.onnx.shapes import INVALID_MODEL, relax_declarations, with_shapes
from relumax.rewriting.compare import model_as_run
from relumax.rewriting.consumers import consumer_warnings
from relumax.rewriting.nodes import Node, Rewriter, Settings
from relumax.rewriting.plain import Chain, TooDense, convolutional_chain, dense_model
from relumax.rewriting.tensor_facts import TOLERANCES
from relumax.rewriting.windows import OTHER_PIECEWISE_LINEAR, Ops, is_target


@dataclass(frozen=True)
class Rewrite:
    nodes: tuple[Node, ...]
    difference: float | None
    """The largest in the outputs, relative to their size above 1; None if they were not run."""
    warnings: tuple[str, ...]
    remaining: tuple[Node, ...] = ()
    """The piecewise linear nodes besides Relu that `ops` does not cover."""
    chain: Chain | None = None
    """The layers of the whole model, with `plain`."""
    as_run: AsRun | None = None
    """The error beside the outputs' spread, by which it was judged."""


@dataclass(frozen=True)
class _Opened:
    """The source, with its data loaded."""

    path: Path
    model: onnx.ModelProto
    flat: onnx.ModelProto
    """With its local functions inlined."""
    twin: onnx.ModelProto
    """The flat model with its shapes."""
    external: set[str]
    """The names of the tensors that it keeps in data files."""


@checked
def rewrite(
    source: PathLike,
    out: PathLike,
    *,
    depth: Depth = None,
    weights: Weights = "auto",
    method: Method = "auto",
    max_neurons: int = DEFAULT_MAX_NEURONS,
    groups: bool = True,
    strict: bool = False,
    check: bool = True,
    floor: float | None = None,
    ops: Ops = "max",
    plain: bool = False,
    progress: Progress = silent,
) -> Rewrite:
    """Write `source` with ReLU layers for its max operators. By default each has the fewest
    neurons, then the fewest layers. Nothing is written if the two models disagree.

    `floor` promises that real values lie above -abs(floor), and below abs(floor) in a minimum.
    With it, nodes that a mask can reach are rewritten too.

    `ops="all"` also replaces Clip, Abs, LeakyRelu, PRelu, HardSigmoid and the values of TopK.
    `plain` writes the whole model as one chain of Gemm and Relu, or of Conv if that is too large.
    """
    source = Path(source)
    out = Path(out)
    extension(out, [".onnx"], "write a model to")
    if floor is not None and not (isinstance(floor, Real) and isfinite(floor)):
        raise InputError(f"the floor must be a finite number, such as 100, not {floor!r:.40}.")
    if ops not in get_args(Ops):
        raise InputError(f"ops is {ops!r:.40}; use one of {get_args(Ops)}.")
    planning = Options(depth, weights, method, max_neurons)
    settings = Settings(planning, groups, check, None if floor is None else abs(float(floor)), ops)
    check_outputs([out], input_files(source))
    if plain and floor is not None:
        raise InputError("--plain reads the model exactly, so it takes no --floor.\nLeave one out.")
    progress("reading the model")
    opened = _opened(source)
    if not plain:
        return _node_by_node(opened, out, settings, strict, progress)
    try:
        result = _dense(opened, out, planning, progress)
    except TooDense as too_dense:
        # Marabou's command line reads neither groups nor data files.
        opened = replace(opened, external=set())
        settings = replace(settings, groups=False, check=True)
        result = _node_by_node(opened, out, settings, True, progress, too_dense)
    if check:
        return result
    # Only a comparison shows what a large constant does.
    return replace(result, warnings=(*result.warnings, "--plain compares the models regardless."))


def _opened(source: Path) -> _Opened:
    with reading(source, "an ONNX model"):
        model, _ = open_model(source)
        external = {t.name for t in tensors(model) if external_data_helper.uses_external_data(t)}
        flat = inlined(with_data(model, source))
        return _Opened(source, model, flat, with_shapes(flat, source), external)


def _dense(source: _Opened, out: Path, planning: Options, progress: Progress) -> Rewrite:
    with reading(source.path, "an ONNX model"):
        plain = dense_model(source.path, source.model, source.twin, planning)
    with staged(out) as scratch:
        onnx.save(plain.model, scratch, format="protobuf")
        progress("running both models")
        warnings = (*plain.warnings, *_check_loads(source.path, scratch))
        run = plain.as_run(scratch)
        _check_close(run, "")
    return Rewrite((), run.difference, warnings, chain=plain.chain, as_run=run)


def _node_by_node(
    source: _Opened,
    out: Path,
    settings: Settings,
    strict: bool,
    progress: Progress,
    too_dense: TooDense | None = None,
) -> Rewrite:
    """With `too_dense`, the result must be a chain of Conv."""
    model, warnings = source.model, []
    called = [node for function in model.functions for node in all_nodes(function.node)]
    if any(is_target(node, settings.ops) for node in called):
        model = source.flat
        held = "max operators" if settings.ops == "max" else "operators to replace"
        warnings.append(f"Its local functions hold {held}, so they were inlined.")
    with reading(source.path, "an ONNX model"):
        relax_declarations(model, source.twin)
        original = deepcopy(model) if settings.floor is not None else None
        rewriter = Rewriter(model, settings, progress)
        rewriter.rewrite(source.twin)
    nodes = tuple(rewriter.nodes)
    warnings += rewriter.warnings
    chain = convolutional_chain(with_shapes(model, source.path), too_dense) if too_dense else None
    _check_nodes(nodes, strict)
    if chain:
        warnings.insert(0, f"It is a chain of Conv, which OMLT misreads, because {too_dense}.")
    else:
        warnings += consumer_warnings(model, (op for node in nodes for op in node.becomes))
    _keep_external(source, model, out)
    run = None
    with staged(out) as scratch:
        onnx.save(model, scratch, format="protobuf")
        progress("loading the new model")
        warnings += _check_loads(source.path, scratch)
        if settings.check:
            progress("running both models")
            run, notes = _compared(rewriter, source.path, original, scratch)
            warnings += notes
    remaining = _remaining(source.twin, settings.ops)
    return Rewrite(nodes, run.difference if run else None, tuple(warnings), remaining, chain, run)


def _keep_external(source: _Opened, model: onnx.ModelProto, out: Path) -> None:
    """Tensors that came from data files go to one again."""
    data = out.with_name(f"{out.name}.data")
    if source.external:
        check_outputs([out, data], input_files(source.path))
    for tensor in tensors(model):
        if tensor.name in source.external and tensor.HasField("raw_data"):
            external_data_helper.set_external_data(tensor, data.name)


def _compared(
    rewriter: Rewriter, source: Path, original: onnx.ModelProto | None, written: Path
) -> tuple[AsRun | None, list[str]]:
    """Run both models, and raise Mismatch if they differ by more than rounding. Also returns
    warnings. `original` is needed only with a floor, at which it may have to be cut off."""
    warnings = []
    run = _as_run(rewriter, source, written, False)
    uses_floor = any(node.floor is not None for node in rewriter.nodes)
    if original and uses_floor and run and not run.is_close:
        warnings.append(
            "On some test inputs a whole window was masked or lay beyond the floor, and the "
            f"outputs differed by {run.difference:.1e}. So the original was cut off too."
        )
        # An input that is a mask may make no sense with a sign, as in Log(mask).
        run = _as_run(rewriter, rewriter.cut_off(original), written, True)
    if run is None:
        warnings.append("onnxruntime cannot run the original as a whole, so it was not compared.")
    else:
        _check_close(run, "; if the model is only random, use --no-check")
    return run, warnings


def _check_close(run: AsRun, other_remedy: str) -> None:
    if not run.is_close:
        raise Mismatch(
            f"the outputs differ: {run.fault()}.\nReLU layers round in proportion to their largest "
            "input, which a mask, a large constant or a test for equality shows. Shrink such a "
            f"constant, or use float64{other_remedy}."
        )


def _remaining(model: onnx.ModelProto, ops: Ops) -> tuple[Node, ...]:
    return tuple(
        Node(node.name or node.output[0], node.op_type, "it is not a max operator")
        for node in all_nodes(model.graph.node)
        if is_standard(node) and node.op_type in OTHER_PIECEWISE_LINEAR and not is_target(node, ops)
    )


def _check_nodes(nodes: tuple[Node, ...], strict: bool) -> None:
    left = [node for node in nodes if node.reason]
    if strict and left:
        others = f" (and {len(left) - 1} more)" if len(left) > 1 else ""
        raise InputError(
            f"cannot rewrite the {left[0].operator} node {left[0].name!r:.60}{others}: "
            f"{left[0].reason}.\nWithout --strict such nodes are listed and left in place."
        )
    for node in nodes:
        if node.dtype and (node.difference or 0) > TOLERANCES[node.dtype]:
            raise Mismatch(
                f"the rewritten {node.name!r:.60} differs from onnxruntime's {node.operator} by "
                f"{node.difference:.1e}.\nAllow more layers, or write it anyway with --no-check."
            )


def _check_loads(source: Path, written: Path) -> list[str]:
    """The result must pass wherever the original does. Returns warnings."""
    failure = _checker_failure(written)
    if failure and not _checker_failure(source):
        raise _broken(f"the ONNX checker rejects it ({failure})")
    failure = default_load_failure(written)
    if failure and not default_load_failure(source):
        raise _broken(failure)
    return [f"Like the original, the new model does not load: {failure}."] if failure else []


def _checker_failure(path: Path) -> str | None:
    try:
        onnx.checker.check_model(path, full_check=True)
    except INVALID_MODEL as error:
        return first_line(error)
    return None


def _as_run(
    rewriter: Rewriter, original: Path | bytes, written: Path, nonnegative: bool
) -> AsRun | None:
    graph = rewriter.model.graph
    stored = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in stored]
    dtypes = [node.dtype for node in rewriter.nodes if node.dtype]
    try:
        return model_as_run(original, written, inputs, dtypes, nonnegative)
    except RuntimeRefusal as refusal:
        raise _broken(str(refusal)) from None


def _broken(cause: str) -> Mismatch:
    return Mismatch(f"the rewritten model is broken: {cause}.\nPlease report it.")
