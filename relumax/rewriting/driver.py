"""From a model file to a checked, rewritten one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from math import isfinite
from pathlib import Path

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
from relumax.formats.onnx.nodes import all_nodes, fed_inputs, is_standard, tensors
from relumax.formats.onnx.runtime import RuntimeRefusal, default_load_failure
from relumax.formats.onnx.shapes import INVALID_MODEL
from relumax.rewriting.compare import model_as_run
from relumax.rewriting.consumers import consumer_warnings
from relumax.rewriting.editing import relax_declarations, substitute
from relumax.rewriting.nodes import Node, Replacements, Settings
from relumax.rewriting.plain import Chain, TooDense, convolutional_chain, dense_model
from relumax.rewriting.survey import Survey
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
    extension(Path(out), [".onnx"], "write a model to")
    if floor is not None and not isfinite(floor):
        raise InputError(f"the floor must be a finite number, such as 100, not {floor!r:.40}.")
    if plain and floor is not None:
        raise InputError("--plain reads the model exactly, so it takes no --floor.\nLeave one out.")
    planning = Options(depth, weights, method, max_neurons)
    job = _Rewriting(Path(source), Path(out), ops, progress)
    if not plain:
        floor = None if floor is None else abs(float(floor))
        return job.node_by_node(Settings(planning, groups, check, floor, strict))
    if not check:  # only a comparison shows what a large constant does
        job.warnings.append("--plain compares the models regardless.")
    try:
        return job.dense(planning)
    except TooDense as too_dense:
        job.external.clear()  # Marabou's command line reads neither data files nor groups
        return job.node_by_node(Settings(planning, groups=False, strict=True), too_dense)


class _Rewriting:
    def __init__(self, source: Path, out: Path, ops: Ops, progress: Progress) -> None:
        check_outputs([out], input_files(source))
        self.source = source
        self.out = out
        self.progress = progress
        self.warnings: list[str] = []
        progress("reading the model")
        with reading(source, "an ONNX model"):
            self.model, _ = open_model(source)
            in_files = filter(external_data_helper.uses_external_data, tensors(self.model))
            self.external = {tensor.name for tensor in in_files}
            self.survey = Survey(inlined(with_data(self.model, source)), ops)
            faults = self.survey.inference.faults
            if faults and default_load_failure(source):
                raise InputError(f"it is not a valid model ({faults[0]:.160}).\nExport it again.")

    def dense(self, planning: Options) -> Rewrite:
        with reading(self.source, "an ONNX model"):
            plain = dense_model(self.source, self.survey, planning)
        self.warnings += plain.warnings
        with self._saved(plain.model) as written:
            run = plain.as_run(written)
            _check_close(run, "")
        return Rewrite((), run.difference, tuple(self.warnings), chain=plain.chain, as_run=run)

    def node_by_node(self, settings: Settings, too_dense: TooDense | None = None) -> Rewrite:
        """With `too_dense`, the result must be a chain of Conv."""
        model, ops = self.model, self.survey.ops
        if any(is_target(node, ops) for f in model.functions for node in all_nodes(f.node)):
            model = self.survey.model
            self.warnings.append(
                "Its local functions hold operators to replace, so they were inlined."
            )
        remaining = _remaining(self.survey.model, ops)
        with reading(self.source, "an ONNX model"):
            new = Replacements(model, self.survey, settings, self.progress)
        self.warnings += new.warnings
        nodes = tuple(new.reports)
        relax_declarations(model, self.survey.shapes)
        cut_off = deepcopy(model) if new.cut_offs else None
        if cut_off:
            substitute(cut_off, ops, new.cut_offs)
        substitute(model, ops, new.graphs)

        chain = convolutional_chain(Survey(model, ops), too_dense) if too_dense else None
        _check_nodes(nodes, settings.strict)
        if chain:
            self.warnings.append(
                f"It is a chain of Conv, which OMLT misreads, because {too_dense}."
            )
        else:
            self.warnings += consumer_warnings(model, {op for node in nodes for op in node.becomes})
        self._keep_external(model)
        with self._saved(model) as written:
            run = self._compared(written, nodes, cut_off) if settings.check else None
        difference = run.difference if run else None
        return Rewrite(nodes, difference, tuple(self.warnings), remaining, chain, run)

    def _keep_external(self, model: onnx.ModelProto) -> None:
        """Tensors that came from data files go to one again."""
        data = self.out.with_name(f"{self.out.name}.data")
        if self.external:
            check_outputs([self.out, data], input_files(self.source))
        for tensor in tensors(model):
            if tensor.name in self.external and tensor.HasField("raw_data"):
                external_data_helper.set_external_data(tensor, data.name)

    @contextmanager
    def _saved(self, model: onnx.ModelProto) -> Iterator[Path]:
        """Yields a file that passes the checker and loads, wherever the original does. It becomes
        the output unless the block raises."""
        with staged(self.out) as written:
            onnx.save(model, written, format="protobuf")
            self.progress("checking the new model")
            for failure_of in _checker_failure, default_load_failure:
                failure = failure_of(written)
                if failure and not failure_of(self.source):
                    raise _broken(failure)
            if failure:
                self.warnings.append(f"Like the original, the new model does not load: {failure}.")
            yield written

    def _compared(
        self, written: Path, nodes: Sequence[Node], cut_off: onnx.ModelProto | None
    ) -> AsRun | None:
        """Run both models, and raise Mismatch if they differ by more than rounding. `cut_off` is
        the original with the floors that the new model has."""
        inputs = fed_inputs(self.model.graph)
        dtypes = [node.dtype for node in nodes if node.dtype]
        try:
            run = model_as_run(self.source, written, inputs, dtypes, False)
            if cut_off and run and not run.is_close:
                self.warnings.append(
                    "On some test inputs a whole window was masked or lay beyond the floor, and "
                    f"the outputs differed by {run.difference:.1e}. The original was cut off too."
                )
                # An input that is a mask may make no sense with a sign, as in Log(mask).
                run = model_as_run(cut_off.SerializeToString(), written, inputs, dtypes, True)
        except RuntimeRefusal as refusal:
            raise _broken(str(refusal)) from None
        if run:
            _check_close(run, "; if the model is only random, use --no-check")
        else:
            self.warnings.append(
                "onnxruntime cannot run the original as a whole, so it was not compared."
            )
        return run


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


def _checker_failure(path: Path) -> str | None:
    try:
        onnx.checker.check_model(path, full_check=True)
    except INVALID_MODEL as error:
        return f"the ONNX checker rejects it ({first_line(error)})"
    return None


def _broken(cause: str) -> Mismatch:
    return Mismatch(f"the rewritten model is broken: {cause}.\nPlease report it.")
