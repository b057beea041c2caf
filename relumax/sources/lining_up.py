"""Making sources functions of the same variables: by name where both have names, else by place.

A graph with several inputs has their names. Going by place never moves a name that both have,
in any spelling.
"""

import string
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace

from relumax.core.errors import InputError
from relumax.core.function import Function, moved
from relumax.core.law import Law, LawCell
from relumax.core.notation import bare, default_names, is_natural, union
from relumax.formats.loaded import OnnxTensor
from relumax.formats.text.spelling import appearance
from relumax.sources import graphs
from relumax.sources.source import Source

Names = tuple[str, ...]


def lined_up(sources: Sequence[Source], listed: Sequence[str] | None = None) -> list[Source]:
    """One source or two. `listed` gives all the inputs, in order."""
    sources = _with_tensors_paired(sources)
    if listed:
        sources = _with_new_headings(sources, tuple(listed))
    named = [source for source in sources if source.is_named]
    variables = tuple(listed or union([source.variables for source in named]))
    if not listed and len(named) > 1:
        _check_spellings(named[0].variables, named[1].variables)
    places = _names_of_places([source for source in sources if not source.is_named], variables)
    if listed and places and set(variables) != set(places):
        raise _miscounted(len(places), variables)
    variables = tuple(listed or places or variables or ["x"])  # even a constant needs an input
    lined = []
    for source in sources:
        own = source.variables if source.is_named else places
        if not source.is_named:
            _check_no_name_moves(source.headings[:-1], own)
        if source.headings and source.headings[-1] in variables:
            raise InputError(
                f"{source.path}: {source.headings[-1]:.30} is a variable, and heads the constants "
                "or values.\nRename that column, or for a table of gradients add --no-constant."
            )
        lined.append(_on(variables, source, own, may_be_reordered=bool(listed) or not source.path))
    return lined


def _with_tensors_paired(sources: Sequence[Source]) -> Sequence[Source]:
    files = [source.loaded for source in sources if source.loaded and source.loaded.onnx]
    if len(files) < 2:
        return sources
    *pair, notes = graphs.paired(*files)
    left, right = (
        replace(source, meaning=loaded.network, loaded=loaded, variables=variables)
        for source, loaded in zip(sources, pair, strict=True)
        for variables in [default_names(loaded.network.inputs)]
    )
    return [left, replace(right, notes=(*right.notes, *notes))]


def _with_new_headings(sources: Sequence[Source], listed: Names) -> list[Source]:
    """Listed variables that are not a table's headings are new names for its columns."""
    renamed = {s.variables for s in sources if s.is_named and not set(s.variables) <= set(listed)}
    if len(renamed) > 1:
        raise InputError(
            "the tables have different headings, so new names could pair them up wrongly.\n"
            "List the headings' own names in --vars, or leave it out."
        )
    for headings in renamed:
        if len(headings) != len(listed):
            raise _miscounted(len(headings), listed)
        _check_no_name_moves(headings, listed)
    return [_on(listed, s, listed) if s.is_named and s.variables in renamed else s for s in sources]


def _check_spellings(left: Names, right: Names) -> None:
    ours = {_as_spoken(name): name for name in left if name not in right}
    for name in right:
        if name not in left and _as_spoken(name) in ours:
            raise InputError(
                f"{ours[_as_spoken(name)]:.30} and {name:.30} may be one variable or two.\n"
                "For one, spell them alike; for two, list all the variables in --vars."
            )


def _as_spoken(name: str) -> str:
    """Bare, in plain letters and digits, and with each Greek letter spelled out."""

    def spelled(letter: str) -> str:
        words = unicodedata.name(letter, "").replace("LAMDA", "LAMBDA").split()
        return words[-1] if "GREEK" in words else letter

    return bare("".join(map(spelled, appearance(name))))


def _names_of_places(unnamed: Sequence[Source], names: Names) -> Names:
    """The variable that each of their inputs is, given the names that the claim has so far."""
    if not unnamed:
        return ()
    _check_sizes(unnamed)
    numbered = unnamed[0].variables
    ends = next((s.loaded.onnx for s in unnamed if s.loaded and s.loaded.onnx), None)
    tensors = ends.inputs if ends and len(ends.inputs) > 1 else ()
    own = element_names(tensors)
    if own and set(names) <= set(own):
        return own
    if len(names) != len(numbered):
        if not set(names) <= set(numbered) or not is_natural(names):
            raise _miscounted(len(numbered), names)
        names = numbered
    _check_no_name_moves(own, names)
    if names != numbered:  # such as ref_0 or Ref, beside a tensor that is called ref or ref:0
        owners = tuple(tensor.name for tensor in tensors for _ in range(tensor.size))
        _check_no_name_moves(owners, names, lambda name: bare(name).rstrip(string.digits))
    return names


def _check_sizes(unnamed: Sequence[Source]) -> None:
    sizes = [len(source.variables) for source in unnamed]
    if len(set(sizes)) > 1:
        remedy = "Compare functions of the same inputs."
        if len({s.loaded.onnx.batch_size for s in unnamed if s.loaded and s.loaded.onnx}) > 1:
            remedy += " A batch counts as one row, unless it is fixed and its rows are mixed."
        raise InputError(
            f"the left side has {sizes[0]:,} inputs, and the right side {sizes[1]:,}.\n{remedy}"
        )


def _miscounted(inputs: int, names: Names) -> InputError:
    return InputError(
        f"it has {inputs:,} inputs, but the variables are {', '.join(names):.60}.\n"
        "List all the inputs in order with --vars, or call them x1, x2, ..."
    )


def element_names(tensors: Sequence[OnnxTensor]) -> Names:
    """A tensor u of one number is u, and a larger one u1, u2, ...; empty if those are no names."""
    names = tuple(
        f"{tensor.name}{index + 1}" if tensor.size > 1 else tensor.name
        for tensor in tensors
        for index in range(tensor.size)
    )
    are_names = all(tensor.name.isidentifier() for tensor in tensors)
    return names if are_names and len(set(names)) == len(names) else ()


def _check_no_name_moves(own: Names, names: Names, spelling: Callable[[str], str] = bare) -> None:
    known = {spelling(each): each for each in own if spelling(each)}
    for place, (there, name) in enumerate(zip(own, names, strict=False), 1):
        if spelling(name) in known and spelling(name) != spelling(there):
            order = ", ".join(each or "?" for each in dict.fromkeys(own))
            raise InputError(
                f"{name:.30} goes with {known[spelling(name)]:.30} by its name, and with input "
                f"{place} by its place.\nList them with --vars, in its order ({order:.40})."
            )


def _on(variables: Names, source: Source, own: Names, may_be_reordered: bool = True) -> Source:
    """As a function of these variables, where its inputs are those that `own` names."""
    index = {name: place for place, name in enumerate(variables)}
    places = [index[name] for name in own]
    nodes = dict(enumerate(places))

    def placed(function: Function) -> Function:
        if own == variables:
            return replace(function, variables=variables)
        shifted = nodes | {function.inputs + k: len(index) + k for k in range(len(function.gates))}
        gates = tuple(moved(gate, shifted) for gate in function.gates)
        return Function(
            variables, gates, moved(function.outputs, shifted), function.has_lost_brackets
        )

    meaning, loaded, equations = source.meaning, source.loaded, source.equations
    if loaded and own != variables:
        loaded = graphs.with_inputs_at(loaded, places)
        meaning = loaded.network
    elif isinstance(meaning, Law):
        cells = (
            LawCell(moved(c.inequalities, nodes), moved(c.outputs, nodes)) for c in meaning.cells
        )
        meaning = replace(meaning, variables=variables, cells=tuple(cells))
    elif isinstance(meaning, Function):
        meaning = placed(meaning)
    if equations:
        equations = replace(equations, left=placed(equations.left), right=placed(equations.right))
    renaming = dict(zip(source.variables, own, strict=True))
    box = {renaming[name]: ends for name, ends in source.box.items()}
    source = replace(
        source, meaning=meaning, variables=variables, loaded=loaded, equations=equations
    )
    return replace(source, box=box, keeps_order=may_be_reordered or places == sorted(places))
