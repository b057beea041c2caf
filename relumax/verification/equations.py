"""A text's equations as two sides with one output for each equals sign."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from relumax.core.equality import Counterexample
from relumax.core.errors import InputError
from relumax.core.function import Function, joined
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
    claimed = [source.equations for source in sources if source.equations]
    for equations in claimed:
        lefts.append(equations.left)
        rights.append(equations.right)
        for output, place in enumerate(equations.places):
            noun = "inequality" if output in equations.inequalities else "equation"
            labels.append(f"the {noun} in {place}")
    if len(labels) > 1:
        notes.append(f"There are {len(labels):,} equations to prove, one for each output.")
    if any(equations.inequalities for equations in claimed):
        notes.append("An inequality a >= b is stated as max(b - a, 0) = 0.")
    second = sources[1] if sources[1:] else replace(first, notes=(), equations=None, workings=None)
    first = replace(first, meaning=joined(lefts), notes=(*first.notes, *notes))
    return [first, replace(second, meaning=joined(rights))], labels


def with_own_sides(sources: Sequence[Source], case: Counterexample) -> Counterexample:
    """If the worst output stands for an inequality, the case is about its two sides alone."""
    gaps = [abs(a - b) for a, b in zip(case.actual, case.expected, strict=True)]
    claimed = [source.equations for source in sources if source.equations]
    sides = [each.inequalities.get(k) for each in claimed for k in range(len(each.places))]
    place = gaps.index(case.gap) - (len(gaps) - len(sides))  # the sides' own outputs come first
    if place < 0 or not case.gap or (own := sides[place]) is None:
        return case
    left, right = _values(own, sources, case)
    return Counterexample(case.input, (right,), (left,))


def terms_at(sources: Sequence[Source], case: Counterexample) -> dict[str, Fraction]:
    """The value of each defined term. With two texts, its name says which side defines it."""
    texts = [s.workings for s in sources if s.workings and s.workings.names]
    return {
        f"{side} {name}" if len(texts) > 1 else name: value
        for side, text in zip(("left", "right"), texts, strict=False)
        for name, value in zip(text.names, _values(text.terms, sources, case), strict=True)
    }


def _values(part: Function, sources: Sequence[Source], case: Counterexample) -> Sequence[Fraction]:
    """Of a part of a text, by name. The x that a constant is given may be no input."""
    inputs = dict(zip(sources[0].variables, case.input, strict=True))
    return part.evaluate_exact([inputs.get(name, 0) for name in part.variables])
