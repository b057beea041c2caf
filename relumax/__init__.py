"""Build, export and verify ReLU networks that compute max(x1, ..., xn) exactly.

The names in ``__all__`` are the public API; submodules are internal. They load on first use, so
that ``relumax --help`` does not pay for numpy and onnx.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # type checkers cannot follow _HOMES; a test keeps the two alike
    from relumax.building import build as build
    from relumax.construct.counts import Point as Point
    from relumax.construct.counts import Row as Row
    from relumax.core.affine import Affine as Affine
    from relumax.core.errors import InputError as InputError
    from relumax.core.errors import NotReluNetwork as NotReluNetwork
    from relumax.core.errors import Refusal as Refusal
    from relumax.core.errors import RelumaxError as RelumaxError
    from relumax.core.function import Function as Function
    from relumax.core.identity import Identity as Identity
    from relumax.core.law import Law as Law
    from relumax.core.network import Layer as Layer
    from relumax.core.network import Network as Network
    from relumax.counting import frontier as frontier
    from relumax.counting import stats as stats
    from relumax.cpwl.decompose import Decomposition as Decomposition
    from relumax.cpwl.decompose import decompose as decompose
    from relumax.cpwl.driver import compile as compile
    from relumax.cpwl.driver import fit as fit
    from relumax.cpwl.laws import Fit as Fit
    from relumax.formats import load as load
    from relumax.formats.identity_file import load_identity as load_identity
    from relumax.formats.identity_file import save_identity as save_identity
    from relumax.formats.points import interpolate as interpolate
    from relumax.formats.records import Claim as Claim
    from relumax.rewriting.driver import Mismatch as Mismatch
    from relumax.rewriting.driver import Rewrite as Rewrite
    from relumax.rewriting.driver import rewrite as rewrite
    from relumax.searching.request import Search as Search
    from relumax.searching.request import search as search
    from relumax.sources import ReadOptions as ReadOptions
    from relumax.verification.decision import Decision as Decision
    from relumax.verification.decision import prove as prove
    from relumax.verification.verdict import Report as Report
    from relumax.verification.verdict import verify as verify
    from relumax.workflows.saving import save as save

__version__ = "0.1.0"

_HOMES = {
    "Affine": "relumax.core.affine",
    "Claim": "relumax.formats.records",
    "Decision": "relumax.verification.decision",
    "Decomposition": "relumax.cpwl.decompose",
    "Fit": "relumax.cpwl.laws",
    "Function": "relumax.core.function",
    "Identity": "relumax.core.identity",
    "InputError": "relumax.core.errors",
    "Law": "relumax.core.law",
    "Layer": "relumax.core.network",
    "Mismatch": "relumax.rewriting.driver",
    "Network": "relumax.core.network",
    "NotReluNetwork": "relumax.core.errors",
    "Point": "relumax.construct.counts",
    "ReadOptions": "relumax.sources",
    "Refusal": "relumax.core.errors",
    "RelumaxError": "relumax.core.errors",
    "Report": "relumax.verification.verdict",
    "Rewrite": "relumax.rewriting.driver",
    "Row": "relumax.construct.counts",
    "Search": "relumax.searching.request",
    "build": "relumax.building",
    "compile": "relumax.cpwl.driver",
    "decompose": "relumax.cpwl.decompose",
    "fit": "relumax.cpwl.driver",
    "frontier": "relumax.counting",
    "interpolate": "relumax.formats.points",
    "load": "relumax.formats",
    "load_identity": "relumax.formats.identity_file",
    "prove": "relumax.verification.decision",
    "rewrite": "relumax.rewriting.driver",
    "save": "relumax.workflows.saving",
    "save_identity": "relumax.formats.identity_file",
    "search": "relumax.searching.request",
    "stats": "relumax.counting",
    "verify": "relumax.verification.verdict",
}
"""Each public name, and the module that defines it."""

if not TYPE_CHECKING:  # a type checker would read a computed list as an empty one
    __all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'relumax' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
