"""`relumax export`: read a network or an identity, and write it in another format."""

from dataclasses import replace
from pathlib import Path

from relumax import formats, sources
from relumax.compiling.compiler import direct_network
from relumax.core import files
from relumax.core.domain import Box, Domain
from relumax.core.equality import Equality
from relumax.core.errors import InputError
from relumax.core.identity import Identity
from relumax.core.network import Network
from relumax.core.progress import Progress
from relumax.formats.kinds import kind_of
from relumax.formats.loaded import Loaded
from relumax.formats.storage import Claim, Dtype, Layout, Storage
from relumax.formats.tex import compact_document
from relumax.sources import Given, ReadOptions, Source
from relumax.workflows import saving
from relumax.workflows.building import identity_network
from relumax.workflows.saving import Saved


def export(
    file: Path,
    out: Path,
    claim: Claim,
    against: Given,
    how: ReadOptions,
    progress: Progress,
    dtype: Dtype | None,
    layout: Layout,
    box: Box | None,
) -> tuple[list[Source], Loaded, Saved]:
    """The sources are the file's, and then any that it is claimed to equal, which `how` is for.
    Without a `dtype`, a float32 file stays in float32."""
    inputs = formats.input_files(file, against, how.cells)
    files.check_outputs(formats.output_files(out, claim), inputs)
    progress("reading")
    _check_is_network(file)
    read = sources.read(file)
    identity = read.meaning if isinstance(read.meaning, Identity) else None
    sides = [sources.read(identity_network(identity, str(file), progress)) if identity else read]
    if against:
        sides = sources.read_together([sides[0], against], how)
    source = sides[0]
    loaded = source.loaded
    assert loaded is not None
    if against:
        claim = replace(claim, against=_claimed(loaded.network, sides[1]))

    progress("writing")
    if identity and out.suffix.lower() == ".tex":
        files.write_text(out, compact_document(identity, is_proved=True))
        return sides, loaded, Saved(loaded.network)
    is_single = loaded.dtype == loaded.arithmetic == "float32"
    storage = Storage(dtype or ("float32" if is_single else "float64"), layout, claim)
    domain = Domain.named(box, source.variables) if box else None
    return sides, loaded, saving.write(loaded.network, out, storage, source, domain)


def _check_is_network(file: Path) -> None:
    remedy = "For an expression, a table or a law, `relumax compile` writes its network."
    if not file.exists():
        raise InputError(f"{file}: no such file. Check the path.\n{remedy}")
    with files.reading(file, "a network file"):
        if kind_of(file) in ("law", "table", "formula", "text"):
            raise InputError(
                f"it is no identity or network ({', '.join(formats.READERS)}).\n{remedy}"
            )


def _claimed(network: Network, source: Source) -> Network:
    """A function is translated directly, so that the claim does not rest on a decomposition."""
    if source.law:
        raise InputError(
            "a claim about regions or a mesh cannot be exported.\n`relumax prove` decides it."
        )
    Equality(network, source.network or source.function)  # refuses another number of outputs
    return source.network or direct_network(source.function)
