"""Write a small CNN for `relumax rewrite` to work on: python scripts/small_model.py model.onnx"""

import argparse

import onnx
import onnx.parser

MODEL = """
<ir_version: 8, opset_import: ["" : 13]>
small (float[batch, 1, 7, 7] image) => (float[batch, 1, 2, 2] pooled)
<float[1, 1, 2, 2] kernel = {1, -1, 0.5, 2}>
{
    edges = Conv(image, kernel)
    features = Relu(edges)
    pooled = MaxPool <kernel_shape = [3, 3], strides = [3, 3]> (features)
}
"""

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", help="where to write the model")
    onnx.save(onnx.parser.parse_model(MODEL), parser.parse_args().out)
