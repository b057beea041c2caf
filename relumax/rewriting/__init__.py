"""Replacing the max operators of an ONNX model by ReLU layers; see docs/models.md."""
