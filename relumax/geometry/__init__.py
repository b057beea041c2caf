"""The geometry of the paper's Section 3, in exact arithmetic. `__all__` is public API."""

from relumax.geometry.cover import Cover, Face, Subdivision
from relumax.geometry.drawing import draw
from relumax.geometry.newton import Newton, newton
from relumax.geometry.paper import paper_subdivision
from relumax.geometry.pieces_file import load_cover, load_subdivision, save_subdivision
from relumax.geometry.polytope import Polytope, hull, point, simplex

__all__ = [
    "Cover",
    "Face",
    "Newton",
    "Polytope",
    "Subdivision",
    "draw",
    "hull",
    "load_cover",
    "load_subdivision",
    "newton",
    "paper_subdivision",
    "point",
    "save_subdivision",
    "simplex",
]
