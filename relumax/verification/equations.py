"""A text's equations as two sides with one output for each equals sign."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from relumax.core.equality import Counterexample
from relumax.core.errors import InputError
from relumax.core.function import Function
from relumax.core.rational import Form
from relumax.formats.text.expression import values_at
from relumax.sources import Source


def with_equations(sources: Sequence[Source]) -> tuple[Sequence[Source], list[str]]:
    """With a label for each output. The sides' own outputs come first. Without equations, the
    sources stay as they are."""
    if not any(source.equations for source in sources):
        return sources, []
    if len(sources) > 1 and any(source.is_claim for source in sources):
        raise InputError("an equation has both of its sides already.\nGive it alone.")
    if any(source.network or source.law for source in sources):
        raise InputError(
            "a chain such as P = a = b is checked only against expressions and tables.\n"
            "Keep one form of each definition."
        )
    first = sources[0]
    lefts, rights, labels, notes = [], [], [], []
    if not first.is_claim:
        left = first.function
        right = sources[1].function if len(sources) > 1 else Function.maximum(left.inputs)
        if len(left.outputs) != len(right.outputs):
            raise InputError(
                f"the sides have {len(left.outputs):,} and {len(right.outputs):,} outputs.\n"
                "Give two sides with as many; in an expression, ; separates them."
            )
        lefts.append(left)
        rights.append(right)
        other = "the right side" if len(sources) > 1 else "max"
        labels += [f"the function against {other}" for _ in left.outputs]
        notes.append(f"Compared: {labels[0]}, and each link of the chains.")
    for source in sources:
        if source.equations:
            lefts.append(source.equations.left)
            rights.append(source.equations.right)
            for output, place in enumerate(source.equations.places):
                noun = "inequality" if output in source.equations.inequalities else "equation"
                labels.append(f"the {noun} in {place}")
    if len(labels) > 1:
        notes.append(f"There are {len(labels):,} equations to prove, one for each output.")
    if any(source.equations and source.equations.inequalities for source in sources):
        notes.append("An inequality a >= b is stated as max(b - a, 0) = 0.")
    sides = [
        replace(first, meaning=_joined(lefts), notes=(*first.notes, *notes)),
        replace(
            sources[1]
            if len(sources) > 1
            else replace(first, notes=(), equations=None, workings=None),
            meaning=_joined(rights),
        ),
    ]
    return sides, labels


def with_own_sides(sources: Sequence[Source], case: Counterexample) -> Counterexample:
    """If the worst output stands for an inequality, the case is about its two sides alone."""
    gaps = [abs(a - b) for a, b in zip(case.actual, case.expected, strict=True)]
    claimed = [source.equations for source in sources if source.equations]
    sides = [each.inequalities.get(k) for each in claimed for k in range(len(each.places))]
    place = gaps.index(case.gap) - (len(gaps) - len(sides))  # the sides' own outputs come first
    if place < 0 or not case.gap or (own := sides[place]) is None:
        return case
    left, right = values_at(own, dict(zip(sources[0].variables, case.input, strict=True)))
    return Counterexample(case.input, (right,), (left,))


def terms_at(sources: Sequence[Source], case: Counterexample) -> dict[str, Fraction]:
    """The value of each defined term. With two texts, its name says which side defines it."""
    inputs = dict(zip(sources[0].variables, case.input, strict=True))
    texts = [s.workings for s in sources if s.workings and s.workings.names]
    return {
        f"{side} {name}" if len(texts) > 1 else name: value
        for side, text in zip(("left", "right"), texts, strict=False)
        for name, value in zip(text.names, values_at(text.terms, inputs), strict=True)
    }


def _joined(functions: Sequence[Function]) -> Function:
    """All the outputs of functions of the same variables."""
    d = functions[0].dimension
    gates: list[tuple[Form, ...]] = []
    outputs: list[Form] = []
    for function in functions:
        shift = len(gates)
        gates += [_shifted(gate, d, shift) for gate in function.gates]
        outputs += _shifted(function.outputs, d, shift)
    return Function(functions[0].variables, tuple(gates), tuple(outputs))


def _shifted(forms: Sequence[Form], d: int, shift: int) -> tuple[Form, ...]:
    return tuple(
        {node + shift if node >= d else node: c for node, c in form.items()} for form in forms
    )
