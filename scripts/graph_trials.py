"""Random pairs of graphs, on which `prove` and `rewrite` must agree with onnxruntime.

Only relumax's public functions are called, so that this runs against any release.
"""

import os
import random
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
import onnx
from random_graphs import random_pair

import relumax

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

LENGTHS = 1, 2, 3, 5  # of each dynamic axis
SECONDS = 2  # for one proof
# Inputs have 13 bits. float32 then computes the graphs exactly but for a root, and float16 rounds.
GRID, LARGEST = 1024, 4
TOLERANCE = 1e-5
REWRITES = {
    "rewrite": {},
    "rewrite, unchecked": {"check": False, "ops": "all"},
    "rewrite --plain": {"plain": True},
}


def session(model, optimised=False):
    options = onnxruntime.SessionOptions()
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options, enable_fallback=False)


def feeds(graph, rng):
    """At every combination of lengths, and three times if there is only one."""
    names = sorted({s for shape in graph.inputs.values() for s in shape if isinstance(s, str)})
    numbers = np.random.default_rng(rng.getrandbits(32))
    for lengths in list(product(LENGTHS, repeat=len(names))) * (1 if names else 3):
        chosen = dict(zip(names, lengths, strict=True))
        feed = {}
        for name, declared in graph.inputs.items():
            shape = [chosen.get(size, size) for size in declared]
            steps = numbers.integers(-LARGEST * GRID, LARGEST * GRID, shape)
            feed[name] = (steps / GRID).astype(np.float32)
        yield feed


def outputs(model, inputs, optimised=False):
    """For each feed the output, or None if the model does not take it."""
    try:
        running = session(model, optimised)
    except Exception:  # onnxruntime's errors have no narrower base
        return [None] * len(inputs)
    results = []
    for feed in inputs:
        try:
            results += running.run(None, feed)
        except Exception:
            results.append(None)
    return results


def are_same(a, b):
    if a.shape != b.shape:
        return False
    return np.allclose(a, b, rtol=0, atol=TOLERANCE * abs(a).max(initial=LARGEST))


def proof_result(left, right, paths, inputs):
    """A fault is in capitals."""
    try:
        verdict = relumax.prove(*paths, time_limit=SECONDS).verdict
    except relumax.InputError:
        return "refused"
    if verdict != "proved":
        return verdict
    both = zip(outputs(left.meaning(), inputs), outputs(right.meaning(), inputs), strict=True)
    alike = [are_same(a, b) for a, b in both if a is not None and b is not None]
    if not alike:
        return "PROVED, WITH NO INPUT IN COMMON"
    return "proved" if all(alike) else "PROVED, AND DIFFERENT"


def rewrite_result(graph, path, options, inputs):
    """The new model must take whatever the old one does, in a default session too."""
    out = path.with_name("new.onnx")
    try:
        report = relumax.rewrite(path, out, **options)
    except relumax.RelumaxError:
        return "refused"
    if not report.chain and all(node.reason for node in report.nodes):
        return "nothing replaced"
    expected = outputs(graph.meaning(), inputs)
    # The optimiser takes out Casts that narrow.
    narrows = "Cast<to=10>" in graph.text()
    for optimised in [False] if narrows else [False, True]:
        for a, b in zip(expected, outputs(onnx.load(out), inputs, optimised), strict=True):
            if a is not None and (b is None or not are_same(a, b)):
                return "WRITTEN, AND DIFFERENT"
    return "rewritten"


def try_pairs(seed, count, note):
    """Calls note(kind, result, document), with a document for a fault."""
    # The child process in which `rewrite` loads each model would take 20 times as long as all else.
    unloaded = mock.patch("relumax.rewriting.driver.default_load_failure", return_value=None)
    with TemporaryDirectory() as folder, unloaded:
        paths = Path(folder, "left.onnx"), Path(folder, "right.onnx")
        for number in range(count):
            rng = random.Random(f"{seed} {number}")
            kind, left, right = random_pair(rng)
            onnx.save(left.file(), paths[0])
            onnx.save(right.file(), paths[1])
            inputs = list(feeds(left, rng))
            # A plain model joins several inputs into one.
            how = rng.choice([h for h in REWRITES if len(left.inputs) == 1 or "plain" not in h])
            results = {
                f"graphs: {kind} pairs": proof_result(left, right, paths, inputs),
                f"graphs: {how}": rewrite_result(left, paths[0], REWRITES[how], inputs),
            }
            for name, result in results.items():
                texts = [{"text": graph.text(), "stale": graph.is_stale} for graph in (left, right)]
                note(name, result, texts if result.isupper() else None)
