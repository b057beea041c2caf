"""Making sources functions of the same variables: by name where both have names, else by place.

A graph with several inputs has their names. Going by place never moves a name that both have,
in any spelling.
"""

import string
from collections.abc import Sequence
from dataclasses import replace

from relumax.core.errors import InputError
from relumax.core.function import Function
from relumax.core.law import Law, LawCell
from relumax.core.notation import default_names, is_natural, union
from relumax.core.rational import CONSTANT, Form
from relumax.formats.loaded import OnnxTensor
from relumax.sources import graphs
from relumax.sources.names import bare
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
    if places is None:
        variables = variables or ("x",)  # even a constant needs an input
    elif set(variables) != set(places) or not listed:
        if listed:
            raise _miscounted(len(places), variables)
        variables = places
    lined = []
    for source in sources:
        own = source.variables if source.is_named else places or ()
        if not source.is_named:
            _check_no_name_moves(source.headings[:-1], own)
        _check_constant_is_no_variable(source, variables)
        keeps_order = bool(listed) or not source.path or _is_in_order(own, variables)
        lined.append(replace(_on(variables, source, own), keeps_order=keeps_order))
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
    renamed = [s for s in sources if s.is_named and not set(s.variables) <= set(listed)]
    if len({source.variables for source in renamed}) > 1:
        raise InputError(
            "the tables have different headings, so new names could pair them up wrongly.\n"
            "List the headings' own names in --vars, or leave it out."
        )
    for source in renamed:
        if len(source.variables) != len(listed):
            raise _miscounted(len(source.variables), listed)
        _check_no_name_moves(source.variables, listed)
    return [
        _on(listed, source, listed) if any(source is each for each in renamed) else source
        for source in sources
    ]


def _check_spellings(left: Names, right: Names) -> None:
    ours = {bare(name): name for name in left if name not in right}
    for name in right:
        if name not in left and bare(name) in ours:
            raise InputError(
                f"{ours[bare(name)]:.30} and {name:.30} may be one variable or two.\n"
                "For one, spell them alike; for two, list all the variables in --vars."
            )


def _check_constant_is_no_variable(source: Source, variables: Names) -> None:
    for heading in source.headings[-1:]:
        if heading in variables:
            raise InputError(
                f"{source.path}: {heading:.30} is a variable, and heads the column of constants or "
                "values.\nRename that column, or for a table of gradients add --no-constant."
            )


def _is_in_order(own: Names, variables: Names) -> bool:
    shared = set(own)
    return own == tuple(name for name in variables if name in shared)


def _names_of_places(unnamed: Sequence[Source], names: Names) -> Names | None:
    """The variable that each of their inputs is, given the names that the claim has so far."""
    if not unnamed:
        return None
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
    if tensors:
        _check_no_name_moves(own, names)
        if names != numbered:
            _check_no_name_leaves_its_tensor(tensors, names)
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


def _check_no_name_moves(own: Names, names: Names) -> None:
    spellings = list(map(bare, own))
    places = {spelling: place for place, spelling in enumerate(spellings) if spelling}
    for place, name in enumerate(names):
        if bare(name) in places and bare(name) != spellings[place]:
            order = ", ".join(each or "?" for each in own)
            raise InputError(
                f"{name:.30} is input {places[bare(name)] + 1} by its name, and input {place + 1} "
                f"by its place.\nList the variables with --vars, in its order ({order:.40})."
            )


def _check_no_name_leaves_its_tensor(tensors: Sequence[OnnxTensor], names: Names) -> None:
    """Such as ref_0 or Ref, beside a tensor that is called ref or ref:0."""
    owners = [_stem(tensor.name) for tensor in tensors for _ in range(tensor.size)]
    stems = set(owners)
    for owner, name in zip(owners, names, strict=True):
        if _stem(name) in stems and _stem(name) != owner:
            order = ", ".join(tensor.name for tensor in tensors)
            raise InputError(
                f"{name:.30} is named after one tensor, and its place is in another.\n"
                f"List the variables with --vars, in the graph's order ({order:.40})."
            )


def _stem(name: str) -> str:
    return bare(name).rstrip(string.digits)


def _on(variables: Names, source: Source, own: Names) -> Source:
    """As a function of these variables, where its inputs are those that `own` names."""
    index = {name: place for place, name in enumerate(variables)}
    places = [index[name] for name in own]
    renaming = dict(zip(source.variables, own, strict=True))
    box = {renaming[name]: ends for name, ends in source.box.items()}
    meaning, loaded, equations = source.meaning, source.loaded, source.equations
    if loaded and own != variables:
        loaded = graphs.with_inputs_at(loaded, places)
        meaning = loaded.network
    elif isinstance(meaning, Law):
        meaning = _law_on(variables, meaning, places)
    elif isinstance(meaning, Function):
        meaning = _function_on(variables, meaning, places)
    if equations:
        left, right = (
            _function_on(variables, f, places) for f in (equations.left, equations.right)
        )
        equations = replace(equations, left=left, right=right)
    return replace(
        source, meaning=meaning, variables=variables, box=box, loaded=loaded, equations=equations
    )


def _function_on(variables: Names, function: Function, places: Sequence[int]) -> Function:
    if list(places) == list(range(len(variables))):
        return replace(function, variables=variables)
    nodes = dict(enumerate(places))
    nodes |= {function.inputs + k: len(variables) + k for k in range(len(function.gates))}
    gates = tuple(_moved(gate, nodes) for gate in function.gates)
    return replace(
        function, variables=variables, gates=gates, outputs=_moved(function.outputs, nodes)
    )


def _law_on(variables: Names, law: Law, places: Sequence[int]) -> Law:
    nodes = dict(enumerate(places))
    cells = (
        LawCell(_moved(cell.inequalities, nodes), _moved(cell.outputs, nodes)) for cell in law.cells
    )
    return replace(law, variables=variables, cells=tuple(cells))


def _moved(forms: Sequence[Form], nodes: dict[int, int]) -> tuple[Form, ...]:
    return tuple(
        {node if node == CONSTANT else nodes[node]: c for node, c in form.items()} for form in forms
    )
