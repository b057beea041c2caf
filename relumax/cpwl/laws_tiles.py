"""The former name of `relumax.cpwl.laws.tiles`."""

from relumax.cpwl.laws.tiles import ACCIDENTAL, bounding_box, is_bounded

__all__ = ["ACCIDENTAL", "bounding_box", "is_bounded"]
