"""The families of inputs for a law, under their former name."""

from relumax.sampling.families import on_cells as cell_families

__all__ = ["cell_families"]
