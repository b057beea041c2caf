"""The paper's equation (1): a function as a signed sum of maxima of at most d + 1 affine pieces.

Adding a convex function to a gate makes it convex, so each output is a combination of convex
parts. A convex part is the maximum of its pieces. Triangulate the upper hull of their (gradient,
constant) points; by inclusion-exclusion (Lemma 9) the part is then the sum over interior faces F
of (-1)^(codimension of F) times the maximum of the pieces in F.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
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
from relumax.polyhedra.regions import Piece, Region, form_of, piece_of, refined, space
from relumax.polyhedra.upper_hull import MAX_STEPS, Face, interior_faces

QUICK_STEPS = 600_000
"""The work that a decomposition is worth when we can do without it."""
BRIEF_STEPS = 100_000
"""The work for an attempt that seldom changes the result: some tenths of a second."""

# The regions of a whole layer grow like its width to the power d, so only a low d affords them.
_MAX_DIMENSION_FOR_LAYERS = 3
# All of space is about d^3 coordinates, and writing one is much cheaper than a step.
_COORDINATES_PER_STEP = 16

Terms = dict[Face, Q]
"""The coefficient of the maximum of each set of pieces."""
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
    largest_first = sorted(terms, key=lambda face: (-len(face), sorted(face)))
    named = ((terms[face], _maximum_text(face, names)) for face in largest_first)
    return sum_text(named, gap="\n  ")


def _maximum_text(face: Face, names: Sequence[str]) -> str:
    pieces = sorted(face, reverse=True)
    listed = ", ".join(sum_text(zip(piece, (*names, ""), strict=True)) for piece in pieces)
    return f"max({listed})" if len(face) > 1 else f"({listed})"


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
        parts = {node: c for node, c in in_parts.items() if node >= d}
        total = MergedSum(affine={node: c for node, c in in_parts.items() if node < d})

        for coefficient, pieces in self._convex_summands(parts):
            self.progress(f"decomposing a maximum of {len(pieces):,} pieces")
            for sign, face in interior_faces(pieces, self.budget):
                total.add(sign * coefficient, face)
        return total.finished(d, self.budget)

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

    def _convex_summands(self, parts: Form) -> Iterator[tuple[Q, list[Piece]]]:
        """Multiples of maxima of pieces that add up to this combination of convex parts."""
        layers = defaultdict(list)  # gates that depend on the same gates
        for node in sorted(parts):
            layers[self._below[node]].append(node)
        left = dict(parts)
        for below in sorted(layers, key=len, reverse=True):
            layer = [node for node in layers[below] if node in left]
            if self._is_better_whole(layer, below):
                taken = {node: left.pop(node) for node in (*below, *layer) if node in left}
                yield from self._as_difference(taken, self._refined(below, layer))
            else:
                for node in layer:
                    yield left[node], self._pieces_of_part(node)

    def _is_better_whole(self, layer: list[int], below: frozenset[int]) -> bool:
        """A layer of a deep network adds few regions to those below it, so one difference of two
        sums is far smaller than a part for each neuron."""
        is_deep = len(below) >= 2 * len(layer)
        return len(layer) > 1 and is_deep and self.function.dimension <= _MAX_DIMENSION_FOR_LAYERS

    def _as_difference(self, parts: Form, regions: list[Region]) -> Iterator[tuple[Q, list[Piece]]]:
        """The parts with a positive coefficient have a convex sum, and so have the others."""
        for sign in ONE, -ONE:
            half = {node: sign * c for node, c in parts.items() if sign * c > 0}
            convex = substitute(half, self._part)
            yield sign, self._pieces(convex, [region.pieces for region in regions])

    def _pieces_of_part(self, node: int) -> list[Piece]:
        below = self._below[node]
        if below:
            cases = [region.pieces for region in self._refined(below, [node])]
        else:
            # Each argument is a piece, and the hull drops those that never win.
            cases = [{node: self._piece(form, {})} for form in self.function.gate(node)]
        return self._pieces(self._part[node], cases)

    def _pieces(self, form: Form, cases: list[dict[int, Piece]]) -> list[Piece]:
        """The distinct pieces of a form, given what its gates are in each case."""
        return list(dict.fromkeys(self._piece(form, gates) for gates in cases))

    def _piece(self, form: Form, gates: dict[int, Piece]) -> Piece:
        return piece_of(form, gates, self.function.dimension, self.budget)

    def _refined(self, below: frozenset[int], nodes: list[int]) -> list[Region]:
        return refined(self._regions(below), self.function, nodes, self.budget)

    def _regions_of(self, nodes: frozenset[int]) -> list[Region]:
        d = self.function.dimension
        self.progress(f"finding the linear regions of {len(nodes):,} maxima")
        self.budget.spend(d**3 // _COORDINATES_PER_STEP)
        return refined(space(d), self.function, sorted(nodes), self.budget)


@dataclass(frozen=True)
class _Placed:
    """A face as its outline, stretched and shifted: max(face) = shift + stretch * max(outline)."""

    face: Face
    outline: Face
    """Without the piece 0, which every outline has."""
    shift: Piece
    stretch: Q


def _placed(face: Face) -> _Placed:
    """For two pieces or more. As tuples, the least moves to 0, and the greatest to lead with 1."""
    least, greatest = min(face), max(face)
    stretch = next(a - b for a, b in zip(greatest, least, strict=True) if a != b)
    outline = frozenset(
        tuple((a - b) / stretch for a, b in zip(piece, least, strict=True))
        for piece in face - {least}
    )
    return _Placed(face, outline, least, stretch)


class MergedSum:
    """An affine form plus multiples of maxima, in which faces with one outline are one term."""

    def __init__(self, affine: Form) -> None:
        self.affine = affine
        self.terms: Terms = {}
        self._first: dict[Face, _Placed] = {}
        """The first face with each outline, which stands for the later ones."""

    def add(self, coefficient: Q, face: Face) -> None:
        """Add coefficient * max(face)."""
        if len(face) == 1:
            (piece,) = face
            add_to(self.affine, form_of(piece), coefficient)
            return
        new = _placed(face)
        first = self._first.setdefault(new.outline, new)
        if first is new:
            self.terms[face] = coefficient
            return
        # max(new) = new.shift + (new.stretch / first.stretch) * (max(first) - first.shift)
        share = coefficient * new.stretch / first.stretch
        self.terms[first.face] += share
        add_to(self.affine, form_of(new.shift), coefficient)
        add_to(self.affine, form_of(first.shift), -share)

    def finished(self, dimension: int, budget: Budget) -> Terms:
        """The affine form is a term of one piece."""
        terms = {face: c for face, c in self.terms.items() if c}
        if self.affine:
            terms[frozenset([piece_of(self.affine, {}, dimension, budget)])] = ONE
        return terms
