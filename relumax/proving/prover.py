"""The former name of `decide`, until its callers have changed."""

from relumax.proving.strategies import decide as prove

__all__ = ["prove"]
