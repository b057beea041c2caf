"""Published bounds on the depth that max of n needs, in integer arithmetic."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import count

from relumax.core.rational import odd_part


@dataclass(frozen=True)
class LowerBound:
    depth: int
    weights: str
    """The networks it holds for."""
    source: str


def ceil_log(n: int, base: int) -> int:
    return next(exponent for exponent in count() if base**exponent >= n)


def tree_depth(n: int) -> int:
    """ceil(log2 n): the binary digits of n - 1. The planner asks this in its inner loop."""
    return (max(int(n), 1) - 1).bit_length()


def paper_depth(n: int) -> int:
    """Theorem 1: d hidden layers reach 3^(d-1) + 2 inputs, for d >= 2."""
    return n - 1 if n <= 2 else max(2, ceil_log(n - 2, 3) + 1)


def paper_exponent(n: int) -> int:
    """The proof of Theorem 1, as written, makes 9 to this power terms: one factor per Claim 5."""
    return 0 if n <= 2 else (3 ** (paper_depth(n) - 1) - 1) // 2


def weight_ring(denominators: Collection[int]) -> str:
    if all(denominator == 1 for denominator in denominators):
        return "integer"
    return "dyadic" if set(map(odd_part, denominators)) == {1} else "rational"


def lower_bound(n: int, denominators: Collection[int] | None) -> LowerBound:
    """The best bound for weights with these denominators, or for any weights (None).

    If the prime p divides no denominator, so that the weights are p-integral, the depth is at
    least ceil(log_p n).
    """
    general = LowerBound(min(n - 1, 2), "any weights", "Mukherjee, Basu" if n > 2 else "trivial")
    if denominators is None:
        return general
    primes = (p for p in count(2) if all(p % divisor for divisor in range(2, p)))
    prime = next(p for p in primes if all(denominator % p for denominator in denominators))
    depth = ceil_log(n, prime)
    if depth <= general.depth:
        return general
    ring = weight_ring(denominators)
    if ring == "integer":
        return LowerBound(depth, "integer weights", "Haase, Hertrich, Loho")
    weights = "dyadic weights" if ring == "dyadic" else f"{prime}-integral weights"
    return LowerBound(depth, weights, "Averkov, Hojny, Merkert")
