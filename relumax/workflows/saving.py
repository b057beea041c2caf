"""Writing a network. A float file is run against its source before it is moved into place."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from relumax import formats, sources
from relumax.compiling.laws import Fit
from relumax.compiling.sampled_law import SampledLaw
from relumax.core.arguments import checked
from relumax.core.closeness import AsRun, worst_of
from relumax.core.domain import Domain
from relumax.core.errors import InputError
from relumax.core.files import PathLike
from relumax.core.network import Network
from relumax.formats.onnx.runtime import RuntimeRefusal
from relumax.formats.storage import Claim, Dtype, Layout, Storage, Written
from relumax.sampling.check import as_run
from relumax.sampling.networks import FloatNetwork
from relumax.sampling.points import cell_points
from relumax.sources import Source
from relumax.workflows.compiling import Compiled

_FLOAT_FILES = ".onnx", ".npz", ".nnet"


@dataclass(frozen=True)
class Saved(Written):
    as_run: AsRun | None = None
    """None unless it is a float file."""


@checked
def save(
    network: Network,
    path: PathLike,
    *,
    dtype: Dtype = "float64",
    layout: Layout = "auto",
    claim: Claim | None = None,
    variables: Sequence[str] = (),
    box: Sequence[object] | None = None,
) -> Saved:
    """Write a network atomically. The result's `rounding` says whether any number was rounded.

    A float file is first run against the network, or against the source that `compile` made it
    from, and is refused unless it is close; the result has that as `as_run`. `box` says where it
    is to run: one (low, high), or one for each input. `variables` name the inputs in a drawing.
    """
    if variables and len(variables) != network.inputs:
        raise InputError(f"got {len(variables)} variables; give {network.inputs}, one per input.")
    storage = Storage(dtype, layout, claim or Claim(), tuple(variables))
    domain = None if box is None else Domain.box(box, network.inputs)
    if isinstance(network, Compiled):
        return write(network, Path(path), storage, network.source, domain, network.fit)
    return write(network, Path(path), storage, sources.read(network), domain)


def write(
    network: Network,
    path: Path,
    storage: Storage,
    source: Source,
    box: Domain | None = None,
    fit: Fit | None = None,
) -> Saved:
    """`network` is exactly the source or, for a law, this `fit` of it."""
    run = None
    with formats.writing(network, path, storage) as (written, scratch):
        if path.suffix.lower() in _FLOAT_FILES:
            try:
                file = FloatNetwork.of(written, scratch if path.suffix.lower() == ".onnx" else None)
                run = _as_run(file, source, box, fit)
            except RuntimeRefusal as refusal:
                raise InputError(
                    f"{path} was not written, as {refusal}.\nWrite .json, which is exact."
                ) from None
            if not run.is_close:
                finer = "--dtype float64, " if written.dtype == "float32" else ""
                raise InputError(
                    f"rounding would ruin {path}: {run.fault(source.variables)}.\n"
                    f"Use {finer}an exact .json file, or rescale so that no large number (an "
                    "offset, a mask, a sliver's slope) meets small ones."
                )
    return Saved(**vars(written), as_run=run)


def own_box(source: Source) -> Domain | None:
    """That of a table's points. Variables that it does not read range over -1..1."""
    if not source.box:
        return None
    ranges = [source.box.get(name, (-1, 1)) for name in source.variables]
    return Domain.box(ranges, len(ranges))


def _as_run(file: FloatNetwork, source: Source, box: Domain | None, fit: Fit | None) -> AsRun:
    if fit:
        return as_run(file, fit.law, slack=_slack(fit))
    exact = source.loaded or source.function
    boxes: list[Domain | None] = [each for each in (own_box(source), box) if each]
    return worst_of(as_run(file, exact, each) for each in boxes or [None])


def _slack(fit: Fit) -> float:
    """How far the exact network is from the law, where that is run."""
    if fit.distance is not None:
        return float(fit.distance)
    axes = zip(*(point for point, _ in cell_points(SampledLaw(fit.law))), strict=True)
    return float(fit.distance_on([(min(axis), max(axis)) for axis in axes]))
