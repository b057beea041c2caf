"""A benchmark for verifiers: a VNN-LIB property, and the difference network that it is about.

Readers reject properties that mix inputs and outputs, so the network subtracts its inputs itself:
Y_i = f(x) - x_i. Then f is within epsilon of max unless some Y_i <= -epsilon or all Y_i >= epsilon.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from relumax.core.affine import Affine
from relumax.core.compose import combined
from relumax.core.equality import Equality
from relumax.core.errors import InputError
from relumax.core.network import Layer, Network
from relumax.core.rational import CONSTANT, ONE, Q
from relumax.formats.floats import check_dense, rounded
from relumax.formats.onnx.writer import model_of
from relumax.formats.smtlib import joined
from relumax.formats.storage import Claim, Storage, Written

_BUMP_RADIUS = Q(1, 16)  # so small that sampling is unlikely to find the bump
_BUMP_EPSILONS = 4  # its height: clear of any solver's own tolerance
# Its centre is in 64ths, which float32 holds, and far enough inside the box for all of the bump.
_GRID, _GRID_REACH = 64, 48
_ROUNDING_SAMPLES = 100  # rounding moves the outputs nearly everywhere, so a few points show it


def write(network: Network, path: Path, storage: Storage) -> Written:
    claim = storage.claim
    equality = claim.about(network)
    files = companions(path, claim)
    written = _write_difference([network], equality, claim.epsilon, files[0])
    if claim.twin:
        _write_twin(network, equality, claim.epsilon, *files[1:])
    path.write_text(_property(written.network, equality, claim), encoding="utf-8", newline="\n")
    return replace(written, network=network, companions=tuple(file.name for file in files))


def companions(path: Path, claim: Claim) -> list[Path]:
    """The difference network; and for a twin, that and its counterexample."""
    twin = [".broken.onnx", ".broken.json"] if claim.twin else []
    return [path.with_suffix(suffix) for suffix in (".diff.onnx", *twin)]


def _write_twin(
    network: Network, equality: Equality, epsilon: float, model: Path, example: Path
) -> None:
    """The difference network with a bump, and the input at which the bump is highest."""
    n = network.inputs
    steps = np.random.default_rng(n).integers(-_GRID_REACH, _GRID_REACH, n)
    centre = [Q(int(step), _GRID) for step in steps]
    bump = _bump(centre, _BUMP_EPSILONS * Q(epsilon))
    twin = _write_difference([network, bump], equality, epsilon, model)
    outputs = twin.network.evaluate_exact(centre)
    values = {"X": list(map(float, centre)), "Y": list(map(float, outputs))}
    example.write_text(json.dumps(values) + "\n", encoding="utf-8")


def _write_difference(
    summands: list[Network], equality: Equality, epsilon: float, path: Path
) -> Written:
    """The first summand less the inputs, or less the claim's source; the others add to each."""
    n, outputs = summands[0].inputs, summands[0].outputs
    if isinstance(equality.right, Network):
        other = equality.right
    else:
        other = Network((Layer((Affine.diagonal([ONE] * n),)),))
    skip = outputs + len(summands) - 1
    extra = dict.fromkeys(range(outputs, skip), 1)
    rows = [{i % outputs: 1, **extra, skip + i: -1} for i in range(other.outputs)]
    difference = combined([*summands, other], Affine.from_rows(skip + other.outputs, rows))
    check_dense(difference, 4)
    exact = difference.undivided().collapsed()
    written = rounded(difference.collapsed(), "float32", "dense")
    if written.rounding:
        written = replace(written, notes=(_rounding_note(exact, written.network, epsilon),))
    path.write_bytes(model_of(written, batch=1).SerializeToString(deterministic=True))
    return written


def _rounding_note(exact: Network, stored: Network, epsilon: float) -> str:
    """A solver sees only the rounded network, so rounding must not be what decides its answer."""
    inside = np.random.default_rng(0).uniform(-1, 1, (_ROUNDING_SAMPLES, exact.inputs))
    points = np.vstack([inside, np.sign(inside)])
    seen = abs(exact.evaluate(points) - stored.evaluate(points)).max()
    if seen > epsilon / 2:
        raise InputError(
            f"rounding to float32 moves the difference by {seen:.1e}, over half of epsilon.\n"
            "Give a larger --epsilon, or write .smt2, which is exact."
        )
    # On the box no value exceeds `sizes`, and none has moved by more than `moved`.
    sizes, moved = np.ones(exact.inputs), np.zeros(exact.inputs)
    for own, other in zip(exact.factors, stored.undivided().factors, strict=True):
        (weights, bias), (new_weights, new_bias) = own.dense(), other.dense()
        moved = abs(new_weights) @ moved + abs(new_weights - weights) @ sizes + abs(new_bias - bias)
        sizes = abs(weights) @ sizes + abs(bias)
    return (
        f"A solver's answer holds up to that rounding: at most about {moved.max():.1e} on the box."
    )


def _bump(centre: list[Q], height: Q) -> Network:
    """A peak at `centre` that is zero beyond a small L1 distance from it."""
    n = len(centre)
    distances = [{i: s, CONSTANT: -s * c} for i, c in enumerate(centre) for s in (1, -1)]
    peak = dict.fromkeys(range(2 * n), -ONE) | {CONSTANT: _BUMP_RADIUS}
    maps = (n, distances), (2 * n, [peak]), (1, [{0: Q(float(np.float32(height / _BUMP_RADIUS)))}])
    return Network(tuple(Layer((Affine.from_rows(size, rows),)) for size, rows in maps))


def _property(difference: Network, equality: Equality, claim: Claim) -> str:
    sizes = {"X": difference.inputs, "Y": difference.outputs}
    pattern = "{}_{}" if claim.vnnlib == "1.0" else "{}[0,{}]"
    x, y = ([pattern.format(name, i) for i in range(size)] for name, size in sizes.items())
    lines = ["; unsat: on the box, the network is within epsilon of the function it should be."]
    if claim.vnnlib == "1.0":
        lines += [f"(declare-const {name} Real)" for name in x + y]
    else:
        # The claim is about the reals; `float32` would ask about floating-point results.
        lines += [
            "(vnnlib-version <2.0>)",
            "(declare-network difference",
            f"  (declare-input X real [1,{len(x)}])",
            f"  (declare-output Y real [1,{len(y)}]))",
        ]
    lines += [f"(assert ({relation} {name} {end}))" for name in x for relation, end in _BOX]
    epsilon = np.format_float_positional(claim.epsilon, trim="0")
    too_low = [f"(<= {name} -{epsilon})" for name in y]
    too_high = [f"(>= {name} {epsilon})" for name in y]
    cases = [[bound] for bound in too_low]
    if isinstance(equality.right, Network):
        cases += [[bound] for bound in too_high]
    else:
        cases.append(too_high)  # f is above max only if it is above every input
    terms = [f"(and {' '.join(c)})" if claim.vnnlib == "1.0" else joined("and", c) for c in cases]
    return "\n".join([*lines, "(assert (or", *(f"  {term}" for term in terms), "))", ""])


_BOX = (">=", "-1.0"), ("<=", "1.0")
