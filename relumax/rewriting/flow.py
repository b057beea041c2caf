"""What is known of a node's output, given what is known of its inputs."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf, isnan

import numpy as np
import onnx

from relumax.formats.onnx.nodes import is_standard
from relumax.rewriting.bounds import bounds_of
from relumax.rewriting.facts import TOLERANCES, Bounds, Fact, Reach
from relumax.rewriting.norms import is_normalising, norm_of
from relumax.rewriting.operands import operands_of
from relumax.rewriting.reach import reach_of


def flowed(node: onnx.NodeProto, inputs: Sequence[Fact], output: Fact) -> Fact:
    """`output`, which has its type and shape, with what flows into it."""
    operator = node.op_type if is_standard(node) else ""
    operands = operands_of(operator, node, inputs, output)
    bounds = bounds_of(operator, operands, output)
    reach = Reach() if is_normalising(operator, node, operands) else reach_of(operator, operands)
    reach = _overflowed(_within(reach, bounds), output.dtype)
    if not reach.source and reach.size > 1:
        reach = replace(reach, source=node.output[0])
    return replace(output, bounds=bounds, reach=reach, norm=norm_of(operator, node, operands))


def _within(reach: Reach, bounds: Bounds) -> Reach:
    """An end that could not be worked out, such as inf - inf, goes as far as it may."""
    low = -inf if isnan(reach.low) else reach.low
    high = inf if isnan(reach.high) else reach.high
    if low == high:  # Relu(x - 5) is 0 for inputs of size 1, but it is there for larger ones
        low -= 1
        high += 1
    low, high = np.clip([low, high], bounds.low, bounds.high).tolist()
    return replace(reach, low=low, high=high)


def _overflowed(reach: Reach, dtype: str | None) -> Reach:
    if dtype not in TOLERANCES:
        return reach
    largest = float(np.finfo(dtype).max)
    low = -inf if reach.low < -largest else reach.low
    high = inf if reach.high > largest else reach.high
    return replace(reach, low=low, high=high)
