"""From a path, a text or a value to a Source."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from relumax import formats
from relumax.core.errors import InputError
from relumax.core.files import PathLike, checked_size, read_text, reading
from relumax.core.function import Function
from relumax.core.identity import Identity
from relumax.core.law import Law
from relumax.core.network import Network
from relumax.core.notation import default_names
from relumax.core.rational import CONSTANT
from relumax.formats import exact_json, identity_file, tex_reader
from relumax.formats.documents import read_json
from relumax.formats.kinds import TABLES, kind_of, kind_of_json
from relumax.formats.loaded import Loaded, OnnxTensor
from relumax.formats.text import expression
from relumax.sources.lining_up import lined_up
from relumax.sources.pieces import read_pieces
from relumax.sources.points import read_points
from relumax.sources.source import ReadOptions, Source

Given = Function | Identity | Law | Network | PathLike | Sequence[str] | Source
"""Text is an expression, unless it names a file. A list has one expression for each output."""

_PLAIN = ReadOptions()
_MAX_LAW_BYTES = 50_000_000
_LISTED_TENSORS = 6  # more would not fit in a line or two


def read(given: Given, how: ReadOptions = _PLAIN, *, any_bends: bool = True) -> Source:
    """Without `any_bends`, an ONNX graph must be a ReLU network with one input and one output."""
    _check_table_options([given], how)
    (source,) = lined_up([_source(given, how, False, any_bends)], how.variables)
    return source


def read_together(
    givens: Sequence[Given], how: ReadOptions = _PLAIN, *, may_claim: bool = False
) -> list[Source]:
    """The one or two sides of a claim, as functions of the same variables.

    With `may_claim`, text may hold equations, and two ONNX graphs may end in a shared tail.
    """
    _check_table_options(givens, how)
    graphs = [path for path in map(_path_of, givens) if path and path.suffix.lower() == ".onnx"]
    any_tail = may_claim and len(graphs) == 2
    sources = [_source(given, how, may_claim, True, any_tail) for given in givens]
    return lined_up(sources, how.variables)


def names_a_file(text: str) -> bool:
    """One that exists, or a name with an extension, which no expression has."""
    if os.path.exists(text):
        return not os.path.isdir(text)
    stem, suffix = os.path.splitext(text)
    if suffix.lower() in (*formats.READERS, *TABLES, ".txt"):
        return True
    # In x+2.y the point ends a number; in pieces2.xlsx it follows a name.
    word_before_point = re.split(r"\W", stem)[-1]
    return suffix[1:].isalpha() and bool(re.search(r"[^\W\d]", word_before_point))


def _path_of(given: Given) -> Path | None:
    if isinstance(given, list | tuple):
        if len(given) > 1 and any(map(names_a_file, given)):
            raise InputError(
                "give one file, or one expression for each output.\n--out names the result."
            )
        return _path_of(given[0]) if given else None
    if isinstance(given, os.PathLike) or (isinstance(given, str) and names_a_file(given)):
        return Path(given)
    return None


def _check_table_options(givens: Sequence[Given], how: ReadOptions) -> None:
    if any(path and path.suffix.lower() in TABLES for path in map(_path_of, givens)):
        return
    if how.interpolate:
        raise InputError("--interpolate is for a table of points; give a .csv or .tsv file.")
    if how.minimum:
        raise InputError("--min is for a table of pieces; in an expression, write min(...).")
    if not how.has_constant:
        raise InputError("--no-constant is for a table of pieces; give a .csv or .tsv file.")


def _source(
    given: Given, how: ReadOptions, may_claim: bool, any_bends: bool, any_tail: bool = False
) -> Source:
    if path := _path_of(given):
        return replace(_of_file(path, how, may_claim, any_bends, any_tail), path=path)
    if isinstance(given, Source):
        return given
    if isinstance(given, Network):
        source = _of_network(Loaded.of(given))
        # It goes by place, as its file would, but that may not move a name that it was given.
        is_named = given.variables != source.variables
        return replace(source, headings=(*given.variables, "") if is_named else ())
    if isinstance(given, Identity):
        return _of_identity(identity_file.well_formed(given))
    if isinstance(given, Function):
        return Source(given, _names_in(given), is_named=True)
    if isinstance(given, Law):
        return _of_law(given)
    assert not isinstance(given, os.PathLike)
    return _of_texts([given] if isinstance(given, str) else list(given), how, may_claim)


def _of_file(
    path: Path, how: ReadOptions, may_claim: bool, any_bends: bool, any_tail: bool
) -> Source:
    if not os.path.exists(path):
        raise InputError(f"{path}: no such file. Check the path.")
    with reading(path, "a function"):
        if path.suffix.lower() == ".json":
            return _of_json(path)
        kind = kind_of(path)
        if kind == "identity":
            return _of_identity(identity_file.load_identity(path))
        if kind == "formula":
            return _of_formula(tex_reader.read(path))
        if kind == "network":
            loaded = formats.read(path, any_bends=any_bends, any_tail=any_tail)
            return _of_network(loaded, _graph_notes(path, loaded))
        if kind == "table":
            return read_points(path, how) if how.interpolate else read_pieces(path, how)
        return _of_texts([read_text(path, expression.MAX_LENGTH)], how, may_claim)


def _of_json(path: Path) -> Source:
    """It is parsed once, within the largest limit. Its own kind's limit applies before any work."""
    document = read_json(path, exact_json.MAX_BYTES)
    kind = kind_of_json(document)
    if kind == "certificate":
        raise InputError("this is the certificate of a proof.\n`relumax verify` checks it.")
    if kind == "law":
        checked_size(path, _MAX_LAW_BYTES)
        return _of_law(Law.from_regions(document["regions"]))
    if kind == "identity":
        checked_size(path, identity_file.MAX_BYTES)
        with reading(path, "an identity"):
            return _of_identity(identity_file.parse_identity(document))
    with reading(path, "a network file"):
        return _of_network(exact_json.parse_network(document))


def _of_network(loaded: Loaded, notes: Sequence[str] = ()) -> Source:
    variables = default_names(loaded.network.inputs)
    return Source(loaded.network, variables, notes=(*notes, *loaded.notes), loaded=loaded)


def _of_identity(identity: Identity) -> Source:
    return Source(identity, default_names(identity.n))


def _of_formula(found: Identity | expression.ParsedText) -> Source:
    if isinstance(found, Identity):
        return _of_identity(found)
    names = found.function.variables
    is_named = names != default_names(len(names))
    return Source(found.function, names, is_named, equations=found.equations)


def _of_law(law: Law) -> Source:
    return Source(law, law.variables, is_named=law.variables != default_names(law.inputs))


def _of_texts(texts: Sequence[str], how: ReadOptions, may_claim: bool) -> Source:
    found = expression.read(
        texts, how.variables, as_written=how.as_written, parameters=how.parameters
    )
    if not may_claim:
        function = expression.function_of(found)
        return Source(function, _names_in(function), is_named=True)
    parts = [found.function]
    if found.equations:
        parts += [found.equations.left, found.equations.right]
    variables = max(map(_names_in, parts), key=len)
    return Source(
        found.function,
        variables,
        True,
        notes=found.notes,
        equations=found.equations,
        workings=found.workings,
    )


def _names_in(function: Function) -> tuple[str, ...]:
    """The parser gives a constant the input x, which nobody named."""
    is_constant = all(form.keys() <= {CONSTANT} for form in function.outputs)
    if is_constant and not function.gates and function.variables == ("x",):
        return ()
    return function.variables


def _graph_notes(path: Path, loaded: Loaded) -> list[str]:
    """How a piecewise linear graph became one ReLU network."""
    ends, bends = loaded.onnx, loaded.bends
    notes = []
    if ends and (bends or len(ends.inputs) > 1 or len(ends.outputs) > 1):
        notes.append(
            f"{path}: tensors are flattened, last axis fastest, and joined in this order: "
            f"{_listed(ends.inputs)} -> {_listed(ends.outputs)}."
        )
    if bends:
        others = f" and {len(bends) - 1:,} more were" if len(bends) > 1 else " was"
        notes.append(f"{path}: the {bends[0]}{others} written as ReLUs, exactly.")
    return notes


def _listed(tensors: Sequence[OnnxTensor]) -> str:
    texts = [f"{tensor.name!r:.40} {list(tensor.shape)}" for tensor in tensors[:_LISTED_TENSORS]]
    if len(tensors) > _LISTED_TENSORS:
        texts.append(f"{len(tensors) - _LISTED_TENSORS:,} more")
    return ", ".join(texts)
