"""Random pairs of functions, whose difference must never pass a proved bound.

The oracle keeps its own copy of each function, evaluates it exactly, and searches for a large
difference by itself. For a side as it runs, the oracle is onnxruntime.
"""

import json
import random
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from gmpy2 import mpq
from graph_trials import session
from onnx import helper, numpy_helper

import relumax
from relumax import checker
from relumax.core.deadline import Deadline, GaveUp
from relumax.core.domain import Domain
from relumax.core.equality import Equality, Proved, Refuted
from relumax.formats.statement import equality_json
from relumax.proving import decide
from relumax.proving.bounding import bounding_of

BIAS = -1
KINDS = "near", "near", "near", "pruned", "shuffled", "unrelated"
AS_RUN_SHARE, DECIDED_SHARE, CHECKED_SHARE = 0.05, 0.05, 0.1
SAMPLES, MOVES = 8, 24  # of one search
RUNS = 100  # inputs for onnxruntime
BOXES = 15  # for one pair; more would leave time for fewer pairs
TIGHT = mpq(11, 10)
SECONDS = 2  # for one proof
FAULT = "PASSED BY A DIFFERENCE"


@dataclass(frozen=True)
class Circuit:
    """Each gate is the maximum of some forms in the inputs and the gates before it."""

    inputs: int
    gates: list
    outputs: list

    def at(self, point):
        values = dict(enumerate(point)) | {BIAS: 1}

        def value(form):
            return sum([c * values[thing] for thing, c in form.items()])

        for node, members in enumerate(self.gates, self.inputs):
            values[node] = max(map(value, members))
        return list(map(value, self.outputs))

    def with_forms(self, change):
        gates = [list(map(change, members)) for members in self.gates]
        return Circuit(self.inputs, gates, list(map(change, self.outputs)))

    def function(self):
        clean = self.with_forms(lambda form: {thing: c for thing, c in form.items() if c})
        names = tuple(f"x{i}" for i in range(self.inputs))
        return relumax.Function(names, tuple(map(tuple, clean.gates)), tuple(clean.outputs))


def random_circuit(rng, inputs, outputs, size):
    """Layers of ReLUs, sums and maxima, some with skips. The biases are of the given size."""
    gates, read = [], list(range(inputs))
    has_pools, denominator = rng.random() < 0.5, rng.choice([1, 3, 1000])

    def weight():
        return mpq(rng.randint(-2 * denominator, 2 * denominator), denominator)

    def form():
        return {thing: weight() for thing in read} | {BIAS: weight() * size}

    for _ in range(rng.randint(1, 3)):
        first, members = inputs + len(gates), rng.choice([0, 1, 2, 3, 4]) if has_pools else 0
        for _ in range(rng.randint(1, 3)):
            gates.append([form() for _ in range(members)] or [{}, form()])
        skips = read[:1] if rng.random() < 0.2 else []
        read = [*skips, *range(first, inputs + len(gates))]
    return Circuit(inputs, gates, [form() for _ in range(outputs)])


def changed(circuit, rng):
    amount, share = mpq(1, 10 ** rng.choice([0, 1, 2, 3, 7, 15, 16, 17, 30])), rng.random()

    def moved(c):
        return c * (1 + amount * rng.randint(-9, 9) / 9) if rng.random() < share else c

    return circuit.with_forms(lambda form: {thing: moved(c) for thing, c in form.items()})


def pruned(circuit, rng):
    return circuit.with_forms(lambda form: {t: c for t, c in form.items() if rng.random() < 0.85})


def shuffled(circuit, rng):
    """The same function, with its gates and some members in another order."""
    numbers = {thing: thing for thing in range(BIAS, circuit.inputs)}
    pending, gates = dict(enumerate(circuit.gates, circuit.inputs)), []
    while pending:
        ready = [n for n, gate in pending.items() if set().union(*gate) <= numbers.keys()]
        node = rng.choice(ready)
        numbers[node] = circuit.inputs + len(gates)
        members = pending.pop(node)
        gates.append(rng.sample(members, len(members)) if rng.random() < 0.2 else members)
    moved = Circuit(circuit.inputs, gates, circuit.outputs)
    return moved.with_forms(lambda form: {numbers[thing]: c for thing, c in form.items()})


def random_box(rng, inputs, size):
    """Some are far thinner than their distance from 0, and some ends meet."""
    thinness = rng.choice([1, 1, 1, mpq(1, 10), mpq(1, 10**3), mpq(1, 10**17)])
    lows = [size * mpq(rng.randint(-14, 7), 7) for _ in range(inputs)]
    return [(low, low + size * thinness * mpq(rng.randint(0, 9), 3)) for low in lows]


def random_pair(rng):
    kind, inputs, outputs = rng.choice(KINDS), rng.randint(1, 4), rng.randint(1, 2)
    size = mpq(10) ** rng.choice([0, 0, 0, 0, 0, -9, 9, 50, -200, -320])
    biases = rng.choice([size, size, 1])
    left = random_circuit(rng, inputs, outputs, biases)
    if kind == "unrelated":
        right = random_circuit(rng, inputs, outputs, biases)
    elif kind == "pruned":
        right = pruned(left, rng)
    else:
        right = changed(shuffled(left, rng) if kind == "shuffled" else left, rng)
    return kind, left, right, random_box(rng, inputs, size)


def gap_at(left, right, point):
    return max(abs(a - b) for a, b in zip(left.at(point), right.at(point), strict=True))


def nearest(box, point):
    return [min(max(mpq(x), low), high) for x, (low, high) in zip(point, box, strict=True)]


def searched_gap(left, right, box, rng):
    """From the best of some corners and inner points, by ever shorter moves along the axes."""
    starts = (
        [low + (high - low) * rng.choice([0, 1, mpq(rng.randint(0, 64), 64)]) for low, high in box]
        for _ in range(SAMPLES)
    )
    best, point = max((gap_at(left, right, start), start) for start in starts)
    for move in range(MOVES):
        axis, moved = move % len(box), list(point)
        moved[axis] += rng.choice([-1, 1]) * (box[axis][1] - box[axis][0]) / 2 ** (move // 6)
        moved = nearest(box, moved)
        if moved != point:
            best, point = max((best, point), (gap_at(left, right, moved), moved))
    return best


def judged(bound, gap):
    """A fault is in capitals."""
    if gap > bound:
        return FAULT
    return "held, within 10%" if bound <= TIGHT * gap else "held"


def is_accepted(certificate):
    try:
        checker.Checker().check(json.loads(json.dumps(certificate)))
    except checker.Rejected:
        return False
    return True


def by_enclosures(claim, gap, gap_near):
    """The least bound that a few boxes give, whatever strategy the prover would choose."""
    try:
        bounding = bounding_of(claim, Deadline())
        bounding.reaches(float(gap), Deadline(), BOXES)
    except GaveUp:
        return "no bound", None
    bound = mpq(bounding.bound)
    head = {"format": checker.FORMAT, "version": checker.VERSION, "margin": str(bound)}
    certificate = head | equality_json(claim, Deadline()) | {"steps": [bounding.step()]}
    return judged(bound, max(gap, gap_near(bounding.point.tolist()))), certificate


def by_any_strategy(claim, gap, gap_near):
    outcome = decide(claim, Deadline(SECONDS))
    if isinstance(outcome, Proved):
        return judged(min(mpq(outcome.distance), claim.margin), gap), outcome.certificate
    if isinstance(outcome, Refuted):
        is_right = gap_near(outcome.point) > claim.margin
        return "refuted" if is_right else "REFUTED AT A WRONG POINT", None
    return "undecided", None


def try_exact_pair(rng, note):
    kind, left, right, box = random_pair(rng)
    gap = searched_gap(left, right, box, rng)
    name, method, margin = f"distances: {kind} pairs", by_enclosures, mpq(0)
    if rng.random() < DECIDED_SHARE:
        name, method = "distances: margins beside the largest difference found", by_any_strategy
        margin = gap * rng.choice([1 - mpq(1, 10**20), 1, mpq(1001, 1000), TIGHT])
    claim = Equality(left.function(), right.function(), Domain.box(box, left.inputs), margin)
    result, certificate = method(claim, gap, lambda x: gap_at(left, right, nearest(box, x)))
    note(name, result, equality_json(claim, Deadline()) if result.isupper() else None)
    if certificate and rng.random() < CHECKED_SHARE:
        if is_accepted(certificate):
            note("distances: certificates, to the plain checker", "accepted")
        else:
            note("distances: certificates, to the plain checker", "NOT ACCEPTED", certificate)


def random_model(rng, dtype, size):
    """An ONNX model of one output, and the function that its weights state."""
    numbers = np.random.default_rng(rng.getrandbits(32))
    widths = [rng.randint(1, 4) for _ in range(rng.randint(2, 3))]
    nodes, stored, gates, read, value = [], [], [], range(widths[0]), "x"
    for layer, width in enumerate(widths[1:]):
        weights = numbers.normal(size=(width, len(read))).astype(dtype)
        biases = (numbers.uniform(-1, 1, width) * size).astype(dtype)
        alpha = rng.choice([1.0, 1.0, 0.25, 3.0])
        names = f"weights{layer}", f"biases{layer}"
        stored += map(numpy_helper.from_array, (weights, biases), names)
        nodes.append(
            helper.make_node("Gemm", [value, *names], [f"z{layer}"], transB=1, alpha=alpha)
        )
        value = f"h{layer}"
        nodes.append(helper.make_node("Relu", [f"z{layer}"], [value]))
        for row, bias in zip(weights.tolist(), biases.tolist(), strict=True):
            form = {thing: mpq(alpha) * mpq(c) for thing, c in zip(read, row, strict=True)}
            gates.append([{}, form | {BIAS: mpq(bias)}])
        read = range(read.stop, read.stop + width)
    pool = rng.choice(["ReduceMax", "ReduceMean"])
    nodes.append(helper.make_node(pool, [value], ["y"], axes=[1]))
    if pool == "ReduceMax":
        gates.append([{thing: mpq(1)} for thing in read])
    else:
        gates.append([dict.fromkeys(read, mpq(1, len(read)))])
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    x = helper.make_tensor_value_info("x", element, ["batch", widths[0]])
    y = helper.make_tensor_value_info("y", element, ["batch", 1])
    graph = helper.make_graph(nodes, "trial", [x], [y], stored)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
    return model, Circuit(widths[0], gates, [{read.stop: mpq(1)}])


def try_model_as_run(rng, note, path):
    """Against its own exact function, with values from those that underflow to the largest."""
    dtype = rng.choice(["float16", "float32", "float32", "float64"])
    limits = np.finfo(dtype)
    size = rng.choice([1, 1, 100, float(limits.tiny) / 8, min(float(limits.max) / 8, 1e50)])
    model, circuit = random_model(rng, dtype, size)
    onnx.save(model, path)
    numbers = np.random.default_rng(rng.getrandbits(32))
    low = numbers.uniform(-size, size, circuit.inputs)
    high = low + size * rng.choice([1, 0.01])
    points = numbers.uniform(low, high, (RUNS, circuit.inputs)).astype(dtype)
    box = list(
        zip(*(map(mpq, ends.tolist()) for ends in (points.min(0), points.max(0))), strict=True)
    )
    ends = [tuple(map(str, pair)) for pair in box]
    margin = str(mpq(size) * 10**4)  # the bound that is reached counts, and not this
    decision = relumax.prove(
        path, circuit.function(), box=ends, within=margin, as_run=True, time_limit=SECONDS
    )
    result = "REFUTED" if decision.verdict == "refuted" else "no bound"
    if decision.verdict == "proved":
        running = session(model, optimised=rng.random() < 0.5)
        (outputs,) = running.run(None, {"x": points})
        result = FAULT
        if np.isfinite(outputs).all():
            pairs = zip(points.tolist(), outputs.tolist(), strict=True)
            gap = max(abs(circuit.at(map(mpq, x))[0] - mpq(y)) for x, (y,) in pairs)
            result = judged(mpq(decision.proof.distance), gap)
    document = {"model": onnx.printer.to_text(model), "box": ends} if result.isupper() else None
    note(f"distances: {dtype} as it runs", result, document)


def try_distances(seed, count, note):
    """Calls note(kind, result, document), with a document for a fault."""
    with TemporaryDirectory() as folder:
        for number in range(count):
            rng = random.Random(f"{seed} {number}")
            if rng.random() < AS_RUN_SHARE:
                try_model_as_run(rng, note, Path(folder, "model.onnx"))
            else:
                try_exact_pair(rng, note)
