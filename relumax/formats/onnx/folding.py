"""Running one standard node on constants."""

from collections.abc import Sequence

import numpy as np
import onnx

from relumax.core.affine import Array

MOVES = {
    *("Compress", "DepthToSpace", "Expand", "Flatten", "Gather", "GatherElements", "GatherND"),
    *("Identity", "Reshape", "Slice", "SpaceToDepth", "Split", "Squeeze", "Tile", "Transpose"),
    "Unsqueeze",
}
"""Each value of the output is one of the first input."""
RANDOM = "Bernoulli", "Dropout", "Multinomial", "Random"


def folded(
    node: onnx.NodeProto, values: Sequence[Array | None], shape: object, opset: int
) -> Array | None:
    """Its only output, if all inputs are known, every run gives the same, and it has that shape."""
    feeds = {name: value for name, value in zip(node.input, values, strict=True) if name}
    is_known = all(value is not None for value in feeds.values())
    if not is_known or len(node.output) > 1 or node.op_type.startswith(RANDOM):
        return None
    from onnx.reference import ReferenceEvaluator

    inputs = [onnx.ValueInfoProto(name=name) for name in feeds]
    output = onnx.ValueInfoProto(name=node.output[0])
    graph = onnx.helper.make_graph([node], "node", inputs, [output])
    try:
        with np.errstate(all="ignore"):  # Log(0) is how some models write a mask
            results = ReferenceEvaluator(graph, opsets={"": opset}).run(None, feeds)
        result = np.asarray(next(iter(results)))
    except Exception:  # it raises anything for what it lacks; the value is then just not known
        return None
    return result if result.shape == shape else None
