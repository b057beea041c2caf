"""The paper's equation (1): a function as a signed sum of maxima of at most d + 1 affine pieces.

Adding a convex function to a gate makes it convex, so each output is a combination of convex
parts. A convex part is the maximum of its pieces. Triangulate the upper hull of their (gradient,
constant) points; by inclusion-exclusion (Lemma 9) the part is then the sum over interior faces F
of (-1)^(codimension of F) times the maximum of the pieces in F.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from relumax.core.arguments import checked
from relumax.core.function import Function, as_function
from relumax.core.network import Network
from relumax.core.notation import default_names, sum_text
from relumax.core.progress import Progress, silent
from relumax.core.rational import CONSTANT, ONE, Form, Q, add_to, scale, substitute
from relumax.formats.text.language import is_name
from relumax.polyhedra.budget import Budget
from relumax.polyhedra.regions import (
    Piece,
    Region,
    as_piece,
    difference,
    form_of,
    lead,
    piece_of,
    piece_text,
    refined,
    space,
    times,
)
from relumax.polyhedra.upper_hull import MAX_STEPS, interior_faces

QUICK_STEPS = 600_000
"""The work that a decomposition is worth when we can do without it."""
BRIEF_STEPS = 100_000
"""The work for an attempt that seldom changes the result: some tenths of a second."""

# The regions of a whole layer grow like its width to the power d, so only a low d affords them.
_MAX_DIMENSION_FOR_LAYERS = 3

Term = tuple[Piece, ...]
"""The maximum of these, which are compared in this order."""
Terms = dict[Term, Q]
"""The coefficient of each."""
Sums = tuple[Terms, ...]
"""One for each output."""


@dataclass(frozen=True)
class Decomposition:
    variables: tuple[str, ...]
    outputs: Sums

    @property
    def terms(self) -> int:
        return sum(map(len, self.outputs))

    @property
    def largest(self) -> int:
        """The most pieces in a term."""
        return max((len(term) for terms in self.outputs for term in terms), default=1)

    def __str__(self) -> str:
        """As expressions that `Function.parse` reads, with one term on each line."""
        names = self.variables
        if not all(map(is_name, names)) or len(set(names)) < len(names):
            names = default_names(len(names))
        outputs = ";\n".join(_terms_text(terms, names) for terms in self.outputs)
        return f"# variables: {','.join(names)}\n{outputs}"


def _terms_text(terms: Terms, names: Sequence[str]) -> str:
    named = []
    for term in sorted(terms, key=lambda term: (-len(term), term)):
        listed = ", ".join(piece_text(piece, names) for piece in reversed(term))
        named.append((terms[term], f"max({listed})" if len(term) > 1 else f"({listed})"))
    return sum_text(named, gap="\n  ")


@checked
def decompose(source: Function | Network | str, progress: Progress = silent) -> Decomposition:
    """Exactly equal to the function. Raises `Refusal` if that takes too much work."""
    return Decomposer(as_function(source), MAX_STEPS, progress).outputs()


def budget_for(job: str, steps: int, progress: Progress) -> Budget:
    """For work that the direct translation does without."""
    return Budget(steps, job, "Allow more layers with --depth.", progress)


class Decomposer:
    def __init__(self, function: Function, steps: int, progress: Progress = silent) -> None:
        self.function = function
        self.progress = progress
        self.budget = budget_for("its decomposition", steps, progress)
        self._in_parts: dict[int, Form] = {n: {n: ONE} for n in range(CONSTANT, function.dimension)}
        """Each node as a form in the variables and the convex parts, numbered as their gates."""
        self._part: dict[int, Form] = {}
        """The reverse: each convex part as a form in the nodes."""
        self._below: dict[int, frozenset[int]] = {}
        """The gates that each gate depends on."""
        self._regions = cache(self._regions_of)

    def outputs(self) -> Decomposition:
        return Decomposition(self.function.variables, tuple(map(self.of, self.function.outputs)))

    def of(self, form: Form) -> Terms:
        """Equation (1) for a form in the function's nodes."""
        d = self.function.dimension
        self._find_parts(up_to=max(form, default=0))
        in_parts = substitute(form, self._in_parts)
        summands: list[tuple[Q, Term]] = [(ONE, (as_piece(in_parts, d),))]
        for coefficient, pieces in self._convex_summands(in_parts):
            self.progress(f"decomposing a maximum of {len(pieces):,} pieces")
            for sign, face in interior_faces(pieces, self.budget):
                summands.append((sign * coefficient, tuple(sorted(face))))
        return merged(summands, d)

    def _find_parts(self, up_to: int) -> None:
        """Write each gate as its convex part less its lift; see `Function.lift`."""
        function = self.function
        for node in range(function.dimension + len(self._part), up_to + 1):
            gate = function.gate(node)
            inner = function.gates_in(gate)
            self.budget.spend(len(gate) * sum(len(self._below[n]) + 1 for n in inner))
            self._below[node] = frozenset(inner).union(*(self._below[n] for n in inner))
            lift = function.lift(node, self._in_parts) if inner else {}
            self._in_parts[node] = {node: ONE, **scale(lift, -ONE)}
            self._part[node] = {node: ONE, **substitute(lift, self._part)}

    def _convex_summands(self, in_parts: Form) -> Iterator[tuple[Q, list[Piece]]]:
        """Multiples of maxima of pieces that add up to the convex parts in this form."""
        d = self.function.dimension
        left = {node: c for node, c in in_parts.items() if node >= d}
        layers = defaultdict(list)  # gates that depend on the same gates
        for node in sorted(left):
            layers[self._below[node]].append(node)
        for below in sorted(layers, key=len, reverse=True):
            layer = [node for node in layers[below] if node in left]
            # A layer of a deep network adds few regions to those below it, so one difference of
            # two convex sums is far smaller than a part for each neuron.
            if 1 < len(layer) <= len(below) / 2 and d <= _MAX_DIMENSION_FOR_LAYERS:
                taken = {node: left.pop(node) for node in (*below, *layer) if node in left}
                cases = self._cases(below, layer)
                for sign in ONE, -ONE:
                    half = {node: sign * c for node, c in taken.items() if sign * c > 0}
                    yield sign, self._pieces(half, cases)
            else:
                for node in layer:
                    yield left[node], self._pieces({node: ONE}, self._cases(below, [node]))

    def _cases(self, below: frozenset[int], layer: list[int]) -> list[dict[int, Piece]]:
        """What the gates of a layer, and those below it, are on each linear region."""
        function, budget = self.function, self.budget
        if not below:  # each argument is a piece, and the hull drops those that never win
            (node,) = layer
            gate = function.gate(node)
            return [{node: piece_of(form, {}, function.dimension, budget)} for form in gate]
        return [region.pieces for region in refined(self._regions(below), function, layer, budget)]

    def _pieces(self, parts: Form, cases: list[dict[int, Piece]]) -> list[Piece]:
        """The distinct pieces of a sum of convex parts."""
        form, d = substitute(parts, self._part), self.function.dimension
        return list(dict.fromkeys(piece_of(form, gates, d, self.budget) for gates in cases))

    def _regions_of(self, nodes: frozenset[int]) -> list[Region]:
        self.progress(f"finding the linear regions of {len(nodes):,} maxima")
        everywhere = space(self.function.dimension, self.budget)
        return refined(everywhere, self.function, sorted(nodes), self.budget)


def merged(summands: Iterable[tuple[Q, Term]], dimension: int) -> Terms:
    """Their sum, in which maxima that are alike up to a shift and a stretch are one term.

    The first of them stands for the others. What is affine is a term of one piece.
    """
    terms: Terms = defaultdict(Q)
    affine: Form = {}
    first: dict[frozenset[Piece], tuple[Term, Q]] = {}
    for coefficient, term in summands:
        shift = min(term)
        if len(term) == 1:
            add_to(affine, form_of(shift), coefficient)
            continue
        # max(term) = shift + stretch * max(outline), whose least piece is 0 and greatest leads by 1
        stretch = lead(difference(max(term), shift))
        outline = frozenset(times(1 / stretch, difference(piece, shift)) for piece in term)
        known, known_stretch = first.setdefault(outline, (term, stretch))
        share = coefficient * stretch / known_stretch
        terms[known] += share
        if known != term:
            add_to(affine, form_of(shift), coefficient)
            add_to(affine, form_of(min(known)), -share)
    if affine:
        terms[(as_piece(affine, dimension),)] = ONE
    return {term: coefficient for term, coefficient in terms.items() if coefficient}
