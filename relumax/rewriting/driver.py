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
from relumax.core.defaults import DEFAULT_MAX_NEURONS
from relumax.core.errors import InputError, RelumaxError
from relumax.core.files import PathLike, check_outputs, extension, reading, staged
from relumax.core.progress import Progress, silent
from relumax.formats import input_files
from relumax.formats.onnx.file import all_nodes, inlined, open_model, tensors, with_data
from relumax.formats.onnx.nodes import is_standard
from relumax.formats.onnx.runtime import RuntimeRefusal, default_load_failure
from relumax.rewriting.compare import model_as_run
from relumax.rewriting.consumers import consumer_warnings
from relumax.rewriting.facts import NONNEGATIVE, TOLERANCES, Bounds
from relumax.rewriting.nodes import Node, Rewriter, Settings, cut_off
from relumax.rewriting.plain import Chain, plain_as_run, plain_model
from relumax.rewriting.plain_convolutions import check_estimate, convolutional_chain
from relumax.rewriting.plain_layers import TooDense
from relumax.rewriting.shapes import (
    defaults_of,
    full_check_failure,
    relax_declarations,
    with_shapes,
)
from relumax.rewriting.survey import surveyed
from relumax.rewriting.windows import OTHER_PIECEWISE_LINEAR, Ops, is_target
from relumax.sampling.closeness import AsRun


class Mismatch(RelumaxError):
    """The rewritten model does not behave like the original, so it was not written."""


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
class _Draft:
    """The rewritten model, before it is written and compared."""

    model: onnx.ModelProto
    nodes: tuple[Node, ...]
    remaining: tuple[Node, ...]
    warnings: tuple[str, ...]
    external: set[str]
    """The names of the tensors that the source kept in data files."""
    original: onnx.ModelProto | None
    """The model as it was. It is kept only with a floor, at which it may have to be cut off."""


@dataclass(frozen=True)
class _Comparison:
    as_run: AsRun | None
    warnings: tuple[str, ...] = ()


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
    progress("reading the model")
    if plain:
        return _plain(source, out, settings, progress)
    with reading(source, "an ONNX model"):
        draft = _draft(source, settings, progress)
    _check_nodes(draft.nodes, strict)
    unread = consumer_warnings(draft.model, (op for n in draft.nodes for op in n.becomes))
    draft = replace(draft, warnings=(*draft.warnings, *unread))
    return _written(draft, source, out, check, progress)


def _plain(source: Path, out: Path, settings: Settings, progress: Progress) -> Rewrite:
    """The models are always compared, since only that shows what a large constant does."""
    if settings.floor is not None:
        raise InputError("--plain reads the model exactly, so it takes no --floor.\nLeave one out.")
    try:
        result = _dense(source, out, settings.planning, progress)
    except TooDense as too_dense:
        with reading(source, "an ONNX model"):
            draft = _draft(source, replace(settings, groups=False, check=True), progress)
        chain = convolutional_chain(with_shapes(draft.model, source), too_dense)
        _check_nodes(draft.nodes, strict=True)
        note = f"It is a chain of Conv, which OMLT misreads, because {too_dense}."
        # Marabou's command line reads no data files.
        draft = replace(draft, warnings=(note, *draft.warnings), external=set())
        result = replace(_written(draft, source, out, True, progress), chain=chain)
    if settings.check:
        return result
    return replace(result, warnings=(*result.warnings, "--plain compares the models regardless."))


def _dense(source: Path, out: Path, planning: Options, progress: Progress) -> Rewrite:
    with reading(source, "an ONNX model"):
        model, _ = open_model(source)
        check_estimate(with_shapes(inlined(with_data(model, source)), source))
        plain = plain_model(source, model, planning)
    with staged(out) as scratch:
        onnx.save(plain.model, scratch, format="protobuf")
        progress("running both models")
        warnings = [*plain.warnings, *_check_loads(source, scratch)]
        run = plain_as_run(plain, scratch)
        if not run.is_close:
            raise Mismatch(
                f"the outputs differ: {run.fault()}.\nReLU layers round in proportion to their "
                "largest input, such as a mask. Shrink such a constant, or use float64."
            )
    return Rewrite((), run.difference, tuple(warnings), chain=plain.chain, as_run=run)


def _written(draft: _Draft, source: Path, out: Path, check: bool, progress: Progress) -> Rewrite:
    data = out.with_name(f"{out.name}.data")
    if draft.external:
        check_outputs([out, data], input_files(source))
    comparison = _Comparison(None)
    with staged(out) as scratch:
        _save(draft, scratch, data.name)
        progress("loading the new model")
        warnings = (*draft.warnings, *_check_loads(source, scratch))
        if check:
            progress("running both models")
            comparison = _compared(draft, source, scratch)
    warnings += comparison.warnings
    run = comparison.as_run
    difference = run.difference if run else None
    return Rewrite(draft.nodes, difference, warnings, draft.remaining, as_run=run)


def _draft(source: Path, settings: Settings, progress: Progress) -> _Draft:
    warnings = []
    model, _ = open_model(source)
    external = {t.name for t in tensors(model) if external_data_helper.uses_external_data(t)}
    flat = inlined(with_data(model, source))
    called = [node for function in model.functions for node in all_nodes(function.node)]
    if any(is_target(node, settings.ops) for node in called):
        model = flat
        held = "max operators" if settings.ops == "max" else "operators to replace"
        warnings.append(f"Its local functions hold {held}, so they were inlined.")
    twin = with_shapes(flat, source)
    relax_declarations(model, twin)
    original = deepcopy(model) if settings.floor is not None else None
    rewriter = Rewriter(model, settings, progress)
    rewriter.rewrite(surveyed(twin, defaults_of(model), settings.ops))
    warnings += rewriter.warnings
    nodes = tuple(rewriter.nodes)
    remaining = _remaining(twin, settings.ops)
    return _Draft(model, nodes, remaining, tuple(warnings), external, original)


def _save(draft: _Draft, path: Path, data_name: str) -> None:
    """Tensors that came from data files go to one again."""
    for tensor in tensors(draft.model):
        if tensor.name in draft.external and tensor.HasField("raw_data"):
            external_data_helper.set_external_data(tensor, data_name)
    onnx.save(draft.model, path, format="protobuf")


def _compared(draft: _Draft, source: Path, written: Path) -> _Comparison:
    """Run both models, and raise Mismatch if they differ by more than rounding."""
    warnings = []
    run = _as_run(draft, source, written, Bounds())
    uses_floor = any(node.floor is not None for node in draft.nodes)
    if draft.original and uses_floor and run and not run.is_close:
        warnings.append(
            "On some test inputs a whole window was masked or lay beyond the floor, and the "
            f"outputs differed by {run.difference:.1e}. So the original was cut off too."
        )
        # An input that is a mask may make no sense with a sign, as in Log(mask).
        run = _as_run(draft, cut_off(draft.original, draft.nodes), written, NONNEGATIVE)
    if run is None:
        warnings.append("onnxruntime cannot run the original as a whole, so it was not compared.")
    elif not run.is_close:
        raise Mismatch(
            f"the outputs differ: {run.fault()}.\n"
            "ReLU layers round in proportion to their largest input, which a large constant or a "
            "test for equality shows. Shrink such a constant, or use float64; if the model is only "
            "random, use --no-check."
        )
    return _Comparison(run, tuple(warnings))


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
    failure = full_check_failure(written)
    if failure and not full_check_failure(source):
        raise _broken(f"the ONNX checker rejects it ({failure})")
    failure = default_load_failure(written)
    if failure and not default_load_failure(source):
        raise _broken(failure)
    return [f"Like the original, the new model does not load: {failure}."] if failure else []


def _as_run(draft: _Draft, original: Path | bytes, written: Path, bounds: Bounds) -> AsRun | None:
    graph = draft.model.graph
    stored = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in stored]
    dtypes = [node.dtype for node in draft.nodes if node.dtype]
    try:
        return model_as_run(original, written, inputs, dtypes, bounds)
    except RuntimeRefusal as refusal:
        raise _broken(str(refusal)) from None


def _broken(cause: str) -> Mismatch:
    return Mismatch(f"the rewritten model is broken: {cause}.\nPlease report it.")
