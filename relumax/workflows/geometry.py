"""The work of `relumax geometry`: read a function or some pieces, and write what was asked for."""

from collections.abc import Sequence
from pathlib import Path

from relumax import formats, geometry, sources
from relumax.core.equation_2 import EQUATION_2
from relumax.core.errors import InputError
from relumax.core.files import check_outputs, extension
from relumax.core.network import Network
from relumax.core.progress import Progress
from relumax.formats.figures import Notes
from relumax.formats.storage import Storage, Written
from relumax.geometry.drawing import PICTURES


def newton(
    source: str | None,
    reading: sources.ReadOptions,
    outs: Sequence[Path],
    face: Sequence[int] | None,
    progress: Progress,
) -> tuple[sources.Source, geometry.Newton]:
    """Of equation (2), if there is no source."""
    pictures = _pictures(source, outs, face)
    progress("summing polytopes")
    read = sources.read(EQUATION_2 if source is None else source, reading)
    found = geometry.newton(read.function)
    subject = found.polytope or {"P": found.p, "Q": found.q}
    for path in pictures:
        geometry.draw(subject, path, face)  # it has no name of the user's, and so no note
    return read, found


def subdivide(
    source: Path | int, outs: Sequence[Path], face: Sequence[int] | None, progress: Progress
) -> tuple[geometry.Cover, Notes]:
    """The pieces in a file, or the paper's in that dimension."""
    pictures = _pictures(source, outs, face, ".json")
    progress("checking the pieces")
    if isinstance(source, Path):
        found = geometry.load_cover(source)
    else:
        found = geometry.paper_subdivision(source)
    _ = found.terms  # these and the pictures may be refused, and then the pieces are not written
    notes = {note for path in pictures for note in geometry.draw(found, path, face)}
    for path in set(outs).difference(pictures):
        geometry.save_subdivision(found, path)
    return found, tuple(sorted(notes))


def _pictures(
    source: object, outs: Sequence[Path], face: Sequence[int] | None, *others: str
) -> list[Path]:
    """Those among the outputs, once all are checked. `others` are further extensions allowed."""
    pictures = [path for path in outs if extension(path, [*others, *PICTURES], "write") in PICTURES]
    check_outputs(outs, formats.input_files(source))
    if face and not pictures:
        raise InputError("--face chooses what to draw. Add a picture, such as --out a.pdf.")
    return pictures


def derive(
    file: Path, out: Path | None, storage: Storage, progress: Progress
) -> tuple[geometry.Cover, Network, Written | None]:
    check_outputs(formats.output_files(out), [file])
    progress("checking the pieces")
    found = geometry.load_cover(file)
    progress("deriving the network")
    network = found.network()
    return found, network, formats.write(network, out, storage) if out else None
