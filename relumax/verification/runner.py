"""Running a loaded network in onnxruntime."""

from relumax.sampling.runner import Runner as Runner
