"""From a path, a text or a value to a Source."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from relumax import formats
from relumax.core.errors import InputError
from relumax.core.files import PathLike, checked_size, read_text, reading
from relumax.core.function import Function, has_variables
from relumax.core.identity import Identity
from relumax.core.law import Law
from relumax.core.network import Network
from relumax.core.notation import default_names
from relumax.formats import exact_json, identity_file, tex_reader
from relumax.formats.documents import read_json
from relumax.formats.kinds import TABLES, kind_of, kind_of_json
from relumax.formats.loaded import Loaded, OnnxTensor
from relumax.formats.text import expression
from relumax.formats.text.expression import ParsedText
from relumax.sources.lining_up import lined_up
from relumax.sources.source import ReadOptions, Source
from relumax.sources.tables import read_pieces, read_points

Given = Function | Identity | Law | Network | PathLike | Sequence[str] | Source
"""Text is an expression, unless it names a file. A list has one expression for each output."""

_PLAIN = ReadOptions()
_MAX_LAW_BYTES = 50_000_000
_LISTED_TENSORS = 6  # more would not fit in a line or two


def read(given: Given, how: ReadOptions = _PLAIN, *, any_bends: bool = True) -> Source:
    """Without `any_bends`, an ONNX graph must be a ReLU network with one input and one output."""
    return read_together([given], how, any_bends=any_bends)[0]


def read_together(
    givens: Sequence[Given],
    how: ReadOptions = _PLAIN,
    *,
    may_claim: bool = False,
    any_bends: bool = True,
) -> list[Source]:
    """The one or two sides of a claim, as functions of the same variables.

    With `may_claim`, text may hold equations, and two ONNX graphs may end in a shared tail.
    """
    paths = list(map(_path_of, givens))
    suffixes = [path.suffix.lower() for path in paths if path]
    if how.table_flag and not set(suffixes) & set(TABLES):
        rows = "points" if how.interpolate else "pieces"
        raise InputError(f"{how.table_flag} is for a table of {rows}; give a .csv or .tsv file.")
    any_tail = may_claim and suffixes == [".onnx", ".onnx"]
    sources = []
    for given, path in zip(givens, paths, strict=True):
        if isinstance(given, Identity):
            given = identity_file.well_formed(given)
        with reading(path, "a function") if path else nullcontext():
            found = _in_file(path, how, any_bends, any_tail) if path else given
            source = _source(found, how, may_claim)
        sources.append(replace(source, path=path) if path else source)
    return lined_up(sources, how.variables)


def names_a_file(text: str) -> bool:
    """One that exists, or a name with an extension, which no expression has."""
    if os.path.exists(text) and not os.path.isdir(text):
        return True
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


def _in_file(
    path: Path, how: ReadOptions, any_bends: bool, any_tail: bool
) -> Given | Loaded | ParsedText:
    if path.suffix.lower() == ".json":
        return _in_json(path)
    match kind_of(path):
        case "identity":
            return identity_file.load_identity(path)
        case "formula":
            return tex_reader.read(path)
        case "network":
            return formats.read(path, any_bends=any_bends, any_tail=any_tail)
        case "table":
            return read_points(path, how) if how.interpolate else read_pieces(path, how)
    return read_text(path, expression.MAX_LENGTH)


def _in_json(path: Path) -> Law | Identity | Loaded:
    """It is parsed once, within the largest limit. Its own kind's limit applies before any work."""
    document = read_json(path, exact_json.MAX_BYTES)
    match kind_of_json(document):
        case "law":
            checked_size(path, _MAX_LAW_BYTES)
            return Law.from_regions(document["regions"])
        case "identity":
            checked_size(path, identity_file.MAX_BYTES)
            with reading(path, "an identity"):
                return identity_file.parse_identity(document)
    with reading(path, "a network file"):  # which also says so if it is a certificate
        return exact_json.parse_network(document)


def _source(found: Given | Loaded | ParsedText, how: ReadOptions, may_claim: bool) -> Source:
    match found:
        case Source():
            return found
        case Network():
            # It goes by place, as its file would, but that may not move a name that it was given.
            headings = (*found.variables, "") if _are_chosen(found.variables) else ()
            return replace(_source(Loaded.of(found), how, may_claim), headings=headings)
        case Loaded(network=network):
            notes = *_graph_notes(found), *found.notes
            return Source(network, default_names(network.inputs), notes=notes, loaded=found)
        case Identity():
            return Source(found, default_names(found.n))
        case Function():
            return Source(found, _names_in(found), is_named=True)
        case Law():
            return Source(found, found.variables, _are_chosen(found.variables))
        case ParsedText():  # a .tex file
            function = found.function if may_claim else found.function_alone()
            names = function.variables
            return Source(function, names, _are_chosen(names), equations=found.equations)
    assert not isinstance(found, os.PathLike)
    return _of_texts([found] if isinstance(found, str) else list(found), how, may_claim)


def _of_texts(texts: Sequence[str], how: ReadOptions, may_claim: bool) -> Source:
    text = expression.read(texts, how.variables, as_written=how.as_written, given=how.parameters)
    if not may_claim:
        return Source(text.function_alone(), _names_in(text.function), is_named=True)
    sides = [text.equations.left, text.equations.right] if text.equations else []
    names = max(map(_names_in, [text.function, *sides]), key=len)
    return Source(
        text.function, names, True, notes=text.notes, equations=text.equations, workings=text
    )


def _are_chosen(names: tuple[str, ...]) -> bool:
    return names != default_names(len(names))


def _names_in(function: Function) -> tuple[str, ...]:
    """The parser gives a constant the input x, which nobody named."""
    is_constant = not function.gates and not any(map(has_variables, function.outputs))
    return () if is_constant and function.variables == ("x",) else function.variables


def _graph_notes(loaded: Loaded) -> Iterator[str]:
    """How a piecewise linear graph became one ReLU network."""
    ends, bends = loaded.onnx, loaded.bends
    if ends and (bends or len(ends.inputs) > 1 or len(ends.outputs) > 1):
        order = f"{_listed(ends.inputs)} -> {_listed(ends.outputs)}"
        how = "tensors are flattened, last axis fastest, and joined in this order"
        yield f"{ends.path}: {how}: {order}."
    if ends and bends:
        others = f" and {len(bends) - 1:,} more were" if len(bends) > 1 else " was"
        yield f"{ends.path}: the {bends[0]}{others} written as ReLUs, exactly."


def _listed(tensors: Sequence[OnnxTensor]) -> str:
    texts = [f"{tensor.name!r:.40} {list(tensor.shape)}" for tensor in tensors[:_LISTED_TENSORS]]
    if len(tensors) > _LISTED_TENSORS:
        texts.append(f"{len(tensors) - _LISTED_TENSORS:,} more")
    return ", ".join(texts)
