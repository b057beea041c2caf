"""Build, export and verify ReLU networks that compute max(x1, ..., xn) exactly.

The names in ``__init__.pyi`` are the public API; submodules are internal. They load on first use,
so that ``relumax --help`` does not pay for numpy and onnx.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
