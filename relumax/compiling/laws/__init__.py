"""From a law, which is given region by region and perhaps in floats, to a network."""

from relumax.compiling.laws.fitting import Fit, checked_tolerance, fitted

__all__ = ["Fit", "checked_tolerance", "fitted"]
