"""Verdicts on graphs with steps that are no rational maps: irrational roots, and Casts that round.

The network that is read has the roots rounded and the Casts left out, so a proof about it is not
yet one about the file. Two graphs are equal if they take the same steps in the same order, and are
equal with each step cut out: they give it the same argument, and do the same with any result. A
distance allows for a bound on what the rounded roots change. A tail that both graphs share was
set aside in reading them: it keeps equal values equal, and may hide a difference.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from relumax.core.affine import Array, objects
from relumax.core.domain import Domain
from relumax.core.equality import Equality, Outcome, Proved, Refuted, Undecided, Values
from relumax.core.errors import InputError
from relumax.core.network import Network
from relumax.core.rational import ZERO, Q, exact, fraction
from relumax.formats.loaded import Loaded, Opaque
from relumax.sources import Source

# Twice the relative rounding of a root, which also covers computing the bound in floats.
_ROUNDING = 2.0**-52
_ADVICE = "Allow for it in `relumax prove`, with --box and a larger --within."


def allowing_for_opaque_steps(
    sources: Sequence[Source],
    claim: Equality,
    decide: Callable[[Equality], Outcome],
    gap: Callable[[Values], Fraction],
) -> Outcome:
    """The claim is about the networks as read, and `gap` is their difference at a point."""
    if claim.margin or any(claim.rounds_to):
        refuse_tails(sources)
    if any(claim.rounds_to):  # the allowance for each side's rounding covers its roots and Casts
        return decide(claim)
    outcome = _allowing(sources, claim, decide, gap)
    if isinstance(outcome, Refuted) and tail_may_hide(sources, outcome.point):
        cause = "They differ before the tail that they share, which may hide that."
        return Undecided(outcome.method, f"{cause} To see where, export both without it.")
    return outcome


def refuse_tails(sources: Sequence[Source]) -> None:
    """For any claim but equality."""
    for file in _files(sources):
        if file.tail:
            raise InputError(
                f"{file.ends.path}: no distance is bounded through the {file.tail.labels[0]}.\n"
                "Ask whether the two are equal, or export both without the tail that they share."
            )


def tail_may_hide(sources: Sequence[Source], point: Values) -> bool:
    sides = [file for file in _files(sources) if file.tail]
    if not sides:
        return False
    tail, ends, slack = sides[0].tail, sides[0].ends, effect_of_roots(sources, point)
    assert tail and slack is not None
    stops = np.cumsum([y.size for y in ends.outputs])[:-1]
    left, right = (
        np.split(objects(map(exact, side.network.evaluate_exact(point))), stops) for side in sides
    )
    return not any(
        shows and shows(a.reshape(y.shape), b.reshape(y.shape), slack)
        for shows, y, a, b in zip(tail.tests, ends.outputs, left, right, strict=True)
    )


def _allowing(
    sources: Sequence[Source],
    claim: Equality,
    decide: Callable[[Equality], Outcome],
    gap: Callable[[Values], Fraction],
) -> Outcome:
    domain, margin = claim.domain, claim.margin
    narrowing = unlike_rounding(sources)
    has_casts = types_matter(sources)
    if not has_casts and not has_roots(sources):
        return decide(claim)
    reserve = None if has_casts else _reserve(sources, domain, margin)
    if not narrowing and reserve is None and (opened := _opened(sources)):
        outcome = decide(opened)
        if isinstance(outcome, Proved):
            return outcome
    outcome = decide(replace(claim, margin=margin - (reserve or ZERO)))
    if isinstance(outcome, Refuted):
        effect = effect_of_roots(sources, outcome.point)
        if effect is None or gap(outcome.point) <= fraction(margin + effect):
            cause = "The rounded roots of BatchNormalization can explain the gap that was found."
            return Undecided(outcome.method, f"{cause} {_ADVICE}")
    if not isinstance(outcome, Proved):
        return outcome
    if narrowing:
        return Undecided(outcome.method, f"It holds in exact arithmetic, but {narrowing}.")
    if reserve is not None:
        return replace(outcome, distance=outcome.distance + fraction(reserve))
    if has_casts:
        cause = "It holds in exact arithmetic, but they do not cast the same values to each type."
        return Undecided(outcome.method, cause)
    cause = "It holds with the roots of BatchNormalization rounded, which is no proof."
    return Undecided(outcome.method, f"{cause} {_ADVICE}")


def has_roots(sources: Sequence[Source]) -> bool:
    return any(step.squares for source in sources for step in _steps(source))


def types_matter(sources: Sequence[Source]) -> bool:
    """Whether float types or Casts keep a proof in exact arithmetic from being one of the files."""
    # Between two models even a Cast that widens counts, as it says where each type is used.
    has_casts = any(not step.squares for source in sources for step in _steps(source))
    return bool(unlike_rounding(sources)) or (has_casts and len(_models(sources)) > 1)


def unlike_rounding(sources: Sequence[Source]) -> str | None:
    """If one side rounds its values to a narrower type than the other: a clause that says so.

    A formula has no float type, and a network of ours stands for its exact weights in any type.
    """
    casts = [[step for step in _steps(source) if step.rounds_to] for source in sources]
    types = [{step.rounds_to for step in steps} for steps in casts]
    shared = set.intersection(*types) if len(sources) > 1 else set()
    for source, steps in zip(sources, casts, strict=True):
        for step in steps:
            if step.rounds_to not in shared:
                return f"the {step.label} of {source.path} rounds its values to {step.rounds_to}"
    models = _models(sources)
    if len({model.arithmetic for model in models}) > 1:
        return " and ".join(f"{model.ends.path} computes in {model.arithmetic}" for model in models)
    return None


def _models(sources: Sequence[Source]) -> list[Loaded]:
    return [file for file in _files(sources) if file.onnx and not file.onnx.is_network]


def _files(sources: Sequence[Source]) -> list[Loaded]:
    return [source.loaded for source in sources if source.loaded]


def _steps(source: Source) -> tuple[Opaque, ...]:
    return source.loaded.opaque if source.loaded else ()


def _opened(sources: Sequence[Source]) -> Equality | None:
    """The claim with each step cut out, if the two sides take the same steps."""
    kinds = [[replace(step, label="") for step in _steps(source)] for source in sources]
    openers = [file.opened for file in _files(sources) if file.opened]
    if len(openers) < 2 or kinds[0] != kinds[1]:
        return None
    left, right = (opener() for opener in openers)
    if _step_sizes(left, len(kinds[0])) != _step_sizes(right, len(kinds[1])):
        return None
    return Equality(left.network, right.network)


def _step_sizes(opened: Loaded, steps: int) -> list[int]:
    return [tensor.size for tensor in opened.ends.inputs[-steps:]]


def _reserve(sources: Sequence[Source], domain: Domain | None, margin: Q) -> Q | None:
    """The part of the margin that the rounded roots may use up; None if it does not suffice."""
    if not margin or not domain:
        return None
    sizes = [max(abs(low), abs(high)) for low, high in zip(domain.low, domain.high, strict=True)]
    bound = effect_of_roots(sources, sizes)
    return bound if bound is not None and bound < margin else None


def effect_of_roots(sources: Sequence[Source], sizes: Sequence[Q | Fraction]) -> Q | None:
    """How far the rounded roots can move the gap, at inputs up to these sizes; None if unknown."""
    total = 0.0
    for file in _files(sources):
        if file.opened and any(step.squares for step in file.opaque):
            try:
                with np.errstate(all="ignore"):
                    total += _moved(file.opened(), file.opaque, sizes)
            except OverflowError:
                return None
    return exact(total) if np.isfinite(total) else None


def _moved(opened: Loaded, steps: Sequence[Opaque], inputs: Sequence[Q | Fraction]) -> float:
    """Each pass through the opened graph settles one more step, and the last one the outputs."""
    gains, roundings = [], []
    for step, size in zip(steps, _step_sizes(opened, len(steps)), strict=True):
        squares = np.array([float(square) for square in step.squares or [1] * size])
        gains.append(squares**-0.5)
        roundings.append(np.full(size, _ROUNDING if step.squares else 0))
    gain, rounding = np.concatenate(gains), np.concatenate(roundings)
    own = len(inputs)
    sizes = np.append([abs(float(size)) for size in inputs], np.zeros(len(gain)))
    errors = np.zeros_like(sizes)
    for _ in range(len(steps) + 1):
        out_sizes, out_errors = _through(opened.network, sizes, errors)
        sizes[own:] = gain * out_sizes[-len(gain) :]
        errors[own:] = gain * out_errors[-len(gain) :] + rounding * sizes[own:]
    return float(out_errors[: -len(gain)].max())


def _through(network: Network, sizes: Array, errors: Array) -> tuple[Array, Array]:
    """Bounds on the outputs and their errors, from those on the inputs. ReLU adds to neither."""
    for factor in network.undivided().factors:
        weights, bias = factor.sparse()
        sizes, errors = abs(weights) @ sizes + abs(bias), abs(weights) @ errors
    return sizes, errors
