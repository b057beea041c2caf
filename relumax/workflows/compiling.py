"""`relumax compile`: read a source, compile it, write the files, and bound their error."""

from dataclasses import dataclass, replace
from pathlib import Path

from relumax import formats, sources
from relumax.construct.request import Options
from relumax.core import files
from relumax.core.deadline import Deadline
from relumax.core.defaults import PROOF_SECONDS
from relumax.core.domain import Box, Domain
from relumax.core.equality import Undecided
from relumax.core.function import Function
from relumax.core.network import Network
from relumax.core.progress import Progress
from relumax.core.rational import fraction
from relumax.cpwl import plot as drawing
from relumax.cpwl.decompose import Decomposition
from relumax.cpwl.driver import Translation
from relumax.cpwl.laws import checked_tolerance
from relumax.formats.records import Claim, Storage
from relumax.proving.affine import Bent, as_affine
from relumax.sources import Given, ReadOptions, Source
from relumax.workflows import distances, saving
from relumax.workflows.distances import BoxDistance, LawDistance
from relumax.workflows.saving import Saved

_EXACT_FILES = ".json", ".smt2"


@dataclass(frozen=True)
class Targets:
    """The files to write, if any."""

    network: Path | None
    terms: Path | None
    plot: Path | None
    storage: Storage


@dataclass(frozen=True)
class Compilation:
    source: Source
    network: Network
    direct: Network
    """The direct translation, for comparison."""
    depth_bound: int
    decomposition: Decomposition | None
    affine: Function | Bent | Undecided | None
    """None if the question is left open for a law."""
    saved: Saved | None
    distance: BoxDistance | LawDistance | None
    """None unless the source is a law, or a network's file was written."""


def compile_to_files(
    given: Given,
    how: ReadOptions,
    planning: Options,
    targets: Targets,
    *,
    box: Box | None,
    tolerance: str,
    needs_terms: bool,
    progress: Progress,
) -> Compilation:
    out = targets.network
    if targets.terms:
        files.extension(targets.terms, [".txt"], "write the terms to")
    outputs = [*formats.output_files(out), targets.terms, targets.plot]
    files.check_outputs(outputs, formats.input_files(given, how.cells))
    allowed = checked_tolerance(tolerance)
    progress("reading")
    source = sources.read(given, how)
    domain = Domain.named(box, source.variables) if box else None
    if targets.plot:
        drawing.check(source.law or source.function, targets.plot)

    is_exact_file = out is not None and out.suffix.lower() in _EXACT_FILES
    storages = [] if is_exact_file else [targets.storage]
    translation = Translation(source, planning, allowed, how.as_written, progress, storages)
    affine = _affine(source, progress)
    if isinstance(affine, Function):
        translation.simplify(affine)
    if needs_terms or targets.terms:
        translation.compiler.decomposed()
    network, fit, compiler = translation.network(), translation.fit, translation.compiler
    direct = translation.direct()

    saved = None
    if out:
        progress("writing")
        storage = replace(targets.storage, claim=Claim(direct), variables=source.variables)
        saved = saving.write(network, out, storage, source, domain, fit)
    progress("bounding the error")
    where = domain or saving.own_box(source) or Domain.box((-1, 1), network.inputs)
    file = saved if out and out.suffix.lower() in formats.READERS else None  # no claim or picture
    distance: BoxDistance | LawDistance | None = None
    if fit:
        distance = distances.from_law(fit, fraction(allowed), file, where)
    elif file:
        distance = distances.from_network(network, file, where)
    if targets.terms:
        files.write_text(targets.terms, f"{compiler.decomposition}\n")
    if targets.plot:
        progress("drawing")
        drawing.draw(source.law or source.function, targets.plot)
    return Compilation(
        source, network, direct, compiler.bound, compiler.decomposition, affine, saved, distance
    )


def _affine(source: Source, progress: Progress) -> Function | Bent | Undecided | None:
    if not source.law:
        progress("looking for a bend")
        return as_affine(source.function, Deadline(PROOF_SECONDS), progress)
    first, *others = source.law.cells
    if all(cell.outputs == first.outputs for cell in others):
        return Function(source.variables, (), first.outputs)
    return None  # maps that differ may still agree on thin or empty regions
