"""Proving or refuting an identity by the order check.

An orbit of hinges is its size times the average of one hinge over the group. So only one hinge of
each orbit is looked at, and the results are averaged: millions of hinges are never written out.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from math import lcm

import numpy as np

from relumax import checker
from relumax.core.affine import objects
from relumax.core.deadline import Deadline, OutOfTime
from relumax.core.equality import Outcome, Proved, Refuted, Undecided
from relumax.core.errors import InputError
from relumax.core.identity import Combination, Identity, orbit_size
from relumax.core.permutations import Permutation, closure, group, move_pair
from relumax.core.rational import ONE, ZERO, Form, Q, add_to, exact, fraction
from relumax.formats.statement import Json, identity_json
from relumax.proving import witness
from relumax.proving.attempt import Attempt
from relumax.proving.draft import Draft, Lemmas, quick_checker
from relumax.proving.orders import INT64_ROOM, Argument, Hinges

_METHOD = "the order check"


def applies(attempt: Attempt) -> bool:
    return isinstance(attempt.claim.left, Identity)


def by_orders(attempt: Attempt) -> Outcome:
    identity = attempt.claim.left
    assert isinstance(identity, Identity)
    return _decided(identity, attempt.turn)


def _decided(identity: Identity, deadline: Deadline) -> Outcome:
    try:
        _check_sizes(identity, deadline)
        if _has_symmetric_linear_part(identity):
            certificate = certificate_of(identity, deadline)
            try:
                quick_checker(deadline.check).check(certificate)
                return Proved(_METHOD, certificate)
            except checker.Rejected:
                pass
        suspects = deadline.each(_suspects(identity, deadline))
        wrong = next(x for x in suspects if value_at(identity, x) != max(x))
    except OutOfTime as stop:
        return Undecided(_METHOD, str(stop))
    return Refuted(_METHOD, tuple(map(fraction, wrong)))


def value_at(identity: Identity, point: Sequence[Q]) -> Fraction:
    """The identity's right-hand side."""
    x = list(map(exact, point))
    total = sum((c * max(x[i], x[j]) for (i, j), c in identity.linear), ZERO)
    # In integers, with a row for each image of the point under the group.
    unit = lcm(*(int(value.denominator) for value in x))
    images = objects(int(value * unit) for value in x)[group(identity.n, identity.generators)]
    maxima = {(i, j): np.maximum(images[:, i], images[:, j]) for i, j in identity.pairs}
    largest_sum = max(1, abs(images[0]).max()) * len(images)
    quick = maxima
    if largest_sum < INT64_ROOM:
        quick = {pair: values.astype(np.int64) for pair, values in maxima.items()}
    for orbit in identity.orbits:
        inner = lcm(*(int(c.denominator) for _, c in orbit.of))
        fits = largest_sum * inner * sum(abs(c) for _, c in orbit.of) < INT64_ROOM
        table = quick if fits else maxima
        values = np.asarray(sum(int(c * inner) * table[pair] for pair, c in orbit.of))
        bent = abs(values) if identity.generators else np.maximum(values, 0)
        total += orbit.weight * orbit.size * Q(int(np.sum(bent)), inner * unit * len(images))
    return fraction(total)


def _check_sizes(identity: Identity, deadline: Deadline) -> None:
    for orbit in deadline.each(identity.orbits if identity.generators else ()):
        size = orbit_size(identity.n, orbit.of, identity.generators)
        if size != orbit.size:
            raise InputError(f'a hinge has "size" {orbit.size} but {size} images; correct that.')


def _has_symmetric_linear_part(identity: Identity) -> bool:
    """It must, since max and the hinges are symmetric; and then averaging does not change it."""
    linear = dict(identity.linear)
    return all(
        {move_pair(pair, generator): c for pair, c in linear.items()} == linear
        for generator in identity.generators
    )


def certificate_of(identity: Identity, deadline: Deadline) -> Json:
    statement = identity_json(identity, [(o.weight * o.size, o.of) for o in identity.orbits])
    if identity.generators:
        statement["left"]["average_over"] = list(map(list, identity.generators))
    return Draft(statement, Lemmas(deadline)).certificate({"step": "orders"})


def _suspects(identity: Identity, deadline: Deadline) -> Iterable[witness.Point]:
    """For a false identity: points around a kink, or where its maxima are not those of max."""
    n, generators = identity.n, identity.generators
    zero = 1 << n
    # A hinge that a common shift of the inputs changes also compares them with the number 0.
    reads_zero = any(sum(c for _, c in orbit.of) for orbit in identity.orbits)
    k = n + 1 if reads_zero else n
    arguments = [_argument(orbit.of, n) for orbit in deadline.each(identity.orbits)]
    weights = [orbit.weight * orbit.size for orbit in identity.orbits]
    hinged: Form = {}
    if generators:  # |g| = 2 ReLU(g) - g
        for argument, weight in zip(arguments, weights, strict=True):
            add_to(hinged, dict(argument), -weight)
        weights = [2 * weight for weight in weights]
    hinges = Hinges(k, arguments, weights)
    if kink := hinges.first_kink(deadline.check, checker.orbits_of_orders(k, list(generators))):
        return witness.around(kink, [1 << i for i in range(k)], n)
    add_to(hinged, hinges.as_maxima())
    difference = _averaged(hinged, generators)
    add_to(difference, dict(_argument(identity.linear, n)))
    add_to(difference, {zero - 1: -ONE, zero: ONE})
    return [witness.low_on(min(difference, key=int.bit_count), n)]


def _argument(combination: Combination, n: int) -> Argument:
    terms = [(1 << i | 1 << j, c) for (i, j), c in combination]
    total = sum(c for _, c in terms)
    return (*terms, (1 << n, -total)) if total else tuple(terms)


def _averaged(maxima: Form, generators: Sequence[Permutation]) -> Form:
    """The average over the group of a combination of the M_S."""
    total: Form = {}
    for members, coefficient in maxima.items():
        images = closure([members], generators, checker.moved_set)
        add_to(total, dict.fromkeys(images, coefficient / len(images)))
    return total
