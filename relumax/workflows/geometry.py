"""The work of `relumax geometry`: read a function or some pieces, and write what was asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from relumax import formats, geometry, sources
from relumax.core.equation_2 import EQUATION_2
from relumax.core.errors import InputError
from relumax.core.files import check_outputs, extension
from relumax.core.network import Network
from relumax.core.progress import Progress
from relumax.formats.storage import Storage, Written
from relumax.geometry.scene import PICTURES

_PIECES = ".json"


@dataclass(frozen=True)
class GeometryOutputs:
    paths: Sequence[Path]
    face: Sequence[int] | None
    """What the pictures among them show."""

    @property
    def pictures(self) -> list[Path]:
        return [path for path in self.paths if path.suffix.lower() in PICTURES]

    def check(self, source: str | Path | None, extensions: Sequence[str]) -> None:
        for path in self.paths:
            extension(path, extensions, "write")
        check_outputs(self.paths, formats.input_files(source))
        if self.face and not self.pictures:
            raise InputError("--face chooses what to draw. Add a picture, such as --out a.pdf.")


def newton(
    source: str | None, reading: sources.ReadOptions, targets: GeometryOutputs, progress: Progress
) -> tuple[sources.Source, geometry.Newton]:
    """Of equation (2), if there is no source."""
    targets.check(source, PICTURES)
    progress("summing polytopes")
    read = sources.read(EQUATION_2 if source is None else source, reading)
    found = geometry.newton(read.function)
    subject = found.polytope or {"P": found.p, "Q": found.q}
    for path in targets.pictures:
        geometry.draw(subject, path, targets.face)
    return read, found


def subdivide(source: Path | int, targets: GeometryOutputs, progress: Progress) -> geometry.Cover:
    """The pieces in a file, or the paper's in that dimension."""
    targets.check(source if isinstance(source, Path) else None, [_PIECES, *PICTURES])
    progress("checking the pieces")
    if isinstance(source, Path):
        found = geometry.load_cover(source)
    else:
        found = geometry.paper_subdivision(source)
    _ = found.terms  # these and the pictures may be refused, and then the pieces are not written
    for path in targets.pictures:
        geometry.draw(found, path, targets.face)
    for path in targets.paths:
        if path not in targets.pictures:
            geometry.save_subdivision(found, path)
    return found


def derive(
    file: Path, out: Path | None, storage: Storage, progress: Progress
) -> tuple[geometry.Cover, Network, Written | None]:
    check_outputs(formats.output_files(out), [file])
    progress("checking the pieces")
    found = geometry.load_cover(file)
    progress("deriving the network")
    network = found.network()
    return found, network, formats.write(network, out, storage) if out else None
