"""`relumax compile`: the files that it writes of a compiled source, and their error."""

from dataclasses import dataclass, replace
from pathlib import Path

from relumax import formats
from relumax.compiling import plot as drawing
from relumax.compiling.compiler import direct_network
from relumax.compiling.decompose import Decomposition, decompose
from relumax.compiling.laws import checked_tolerance
from relumax.construct.request import Options
from relumax.core import files
from relumax.core.domain import Box, Domain
from relumax.core.network import Network
from relumax.core.progress import Progress
from relumax.core.rational import fraction
from relumax.formats.storage import Claim, Storage
from relumax.sources import Given, ReadOptions
from relumax.workflows import distances, saving
from relumax.workflows.compiling import Compiled, compiled, read_source
from relumax.workflows.distances import Distance
from relumax.workflows.saving import Saved

_EXACT_FILES = ".json", ".smt2"


@dataclass(frozen=True)
class Compilation:
    network: Compiled
    direct: Network
    """The direct translation, for comparison."""
    depth_bound: int
    decomposition: Decomposition | None
    saved: Saved | None
    distance: Distance | None
    """None unless the source is a law, or a network's file was written."""
    plot_notes: tuple[str, ...]


def compile_to_files(
    given: Given,
    how: ReadOptions,
    planning: Options,
    storage: Storage,
    progress: Progress,
    out: Path | None,
    terms: Path | None,
    plot: Path | None,
    box: Box | None,
    tolerance: str,
    show_terms: bool,
) -> Compilation:
    if terms:
        files.extension(terms, [".txt"], "write the terms to")
    outputs = [*formats.output_files(out), terms, plot]
    files.check_outputs(outputs, formats.input_files(given, how.cells))
    allowed = checked_tolerance(tolerance)
    progress("reading")
    source = read_source(given, how, progress)
    domain = Domain.named(box, source.variables) if box else None
    if plot:
        drawing.check(source.law or source.function, plot)

    is_exact_file = out is not None and out.suffix.lower() in _EXACT_FILES
    storages = [] if is_exact_file else [storage]
    network = compiled(source, planning, tolerance, how, progress, storages)
    decomposition = network.decomposition
    if not decomposition and (show_terms or terms):
        plain = network.affinity.function
        decomposition = decompose(network.function if plain is None else plain, progress)
    direct = direct_network(network.function, progress)

    saved = None
    if out:
        progress("writing")
        storage = replace(storage, claim=Claim(direct), variables=source.variables)
        saved = saving.write(network, out, storage, source, domain, network.fit)
    progress("bounding the error")
    where = domain or saving.own_box(source) or Domain.box((-1, 1), network.inputs)
    file = saved if out and out.suffix.lower() in formats.READERS else None  # no claim or picture
    distance: Distance | None = None
    if network.fit:
        distance = distances.from_law(network.fit, fraction(allowed), file, where)
    elif file:
        distance = distances.from_network(network, file, where)
    if terms:
        files.write_text(terms, f"{decomposition}\n")
    notes: tuple[str, ...] = ()
    if plot:
        progress("drawing")
        notes = drawing.draw(source.law or source.function, plot)
    bound = planning.enough_depth(network.inputs + 1)
    return Compilation(network, direct, bound, decomposition, saved, distance, notes)
