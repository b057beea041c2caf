"""The former home of `compile` and `fit`, for as long as the public API points here."""

from relumax.workflows.compiling import compile, fit

__all__ = ["compile", "fit"]
