"""Models written in ONNX's text form, and onnxruntime to say what they mean."""

import numpy as np
import onnx.parser
import onnxruntime


def parsed(graph, opset=14, functions=""):
    imports = f'"": {opset}, "local": 1' if functions else f'"": {opset}'
    header = f"<ir_version: 10, opset_import: [{imports}]>"
    return onnx.parser.parse_model(f"{header} g {graph} {functions}")


def session(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def saved(path, graph, opset=14, **constants):
    model = parsed(graph, opset)
    for name, values in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(values), name))
    onnx.save(model, path)
    return path
