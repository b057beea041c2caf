"""Proving or refuting a claim of two layers by the order check.

An orbit of hinges is its size times the average of one hinge over the group. So only one hinge of
each orbit is looked at, and the results are averaged: millions of hinges are never written out.
"""

from collections.abc import Iterator
from contextlib import suppress

from relumax import checker
from relumax.core.equality import Outcome
from relumax.core.identity import MAX_N, Identity, all_pairs
from relumax.core.permutations import move_pair, symmetric_generators
from relumax.core.rational import Q
from relumax.formats.statement import Json, identity_json
from relumax.proving import witness
from relumax.proving.attempt import Attempt, sure
from relumax.proving.draft import ORDERS, Draft, Lemmas
from relumax.proving.orders import Kink

_MANY_INPUTS = 7  # with fewer, the cells of any such claim are quick to list


def applies(attempt: Attempt) -> bool:
    return isinstance(attempt.claim.left, Identity)


def has_many_inputs(attempt: Attempt) -> bool:
    claim = attempt.claim
    return attempt.is_plain and not claim.domain and _MANY_INPUTS <= claim.left.inputs <= MAX_N


def by_orders(attempt: Attempt) -> Outcome | None:
    """None if the claim has a constant, more layers, or too many orders and no symmetry."""
    identity = attempt.claim.left
    if not isinstance(identity, Identity):
        with suppress(checker.Rejected):
            return _decided(attempt, attempt.new_draft())
        return None
    statement = statement_of(identity)
    if statement is None:
        lows = (witness.low_on(1 << i | 1 << j, identity.n) for i, j in all_pairs(identity.n))
        return sure(attempt.refuted(lows))
    return sure(_decided(attempt, Draft(statement, Lemmas(attempt.turn))))


def statement_of(identity: Identity) -> Json | None:
    """That it is max, as an average over its group. None if that average is another function."""
    identity.check_sizes()
    if not _has_symmetric_linear_part(identity):
        return None
    statement = identity_json(identity, [(o.weight * o.size, o.of) for o in identity.orbits])
    moves = symmetric_generators(identity.n) if identity.is_symmetric else identity.generators
    if moves:
        statement["left"]["average_over"] = list(map(list, moves))
    return statement


def _decided(attempt: Attempt, draft: Draft) -> Outcome | None:
    return attempt.proved(draft, ORDERS) or attempt.refuted(_suspects(draft))


def _suspects(draft: Draft) -> Iterator[witness.Point]:
    """The corner where the sides differ, or points around the bend that is left."""
    n = draft.variables
    for chain, normal in draft.state().misfits():
        if normal:
            yield from witness.around(
                Kink.of(chain, normal), [1 << i for i in range(len(chain))], n
            )
        else:
            (corner,) = chain
            yield [Q((corner >> i & 1) - (corner >> n)) for i in range(n)]


def _has_symmetric_linear_part(identity: Identity) -> bool:
    """It must, since max and the hinges are symmetric; and then averaging does not change it."""
    linear = dict(identity.linear)
    return all(
        {move_pair(pair, generator): c for pair, c in linear.items()} == linear
        for generator in identity.generators
    )
