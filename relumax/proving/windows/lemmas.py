"""Proving two networks equal that differ only in how they take the maxima of their windows.

Each window of either side is proved to be one flat maximum, by a lemma that all windows of its kind
share. The checker's atoms then match those maxima, and everything between them.
"""

from collections.abc import Callable, Hashable
from functools import cache
from itertools import groupby

from relumax.checker import Rejected
from relumax.core.equality import Outcome
from relumax.core.network import Network
from relumax.core.rational import CONSTANT, ONE, Form, Q, scale, substitute
from relumax.formats.statement import function_json, numbered
from relumax.proving.attempt import Attempt
from relumax.proving.bundles import Bundles
from relumax.proving.draft import Draft, Lemmas
from relumax.proving.windows.finding import Cuts, Fanin, FoundWindow, Maximum

_CELL_VARIABLES = 5  # cells may meet every order of a lemma's variables


def applies(attempt: Attempt) -> bool:
    sides = attempt.claim.left, attempt.claim.right
    return attempt.is_plain and all(isinstance(side, Network) for side in sides)


def by_windows(attempt: Attempt) -> Outcome | None:
    draft = attempt.new_draft()
    windows: list[FoundWindow] = []
    first = draft.variables
    for network in attempt.claim.left, attempt.claim.right:
        assert isinstance(network, Network)
        nodes = draft.claim.nodes[first - draft.variables :]
        windows += Cuts(network, nodes, first, draft.deadline).windows()
        first += sum(factor.outputs for factor in network.factors)
    _add_steps(draft, windows)
    return attempt.proved(draft) if windows else None


def _add_steps(draft: Draft, windows: list[FoundWindow]) -> None:
    @cache
    def number(write: Callable[..., Draft], *shape: Hashable) -> int | None:
        lemma = write(draft.lemmas, *shape)
        return draft.lemmas.number(shape, lambda: lemma) if _is_finished(lemma) else None

    # A rule does not reach into atoms that were made before it, so the sides advance together.
    in_order = sorted(windows, key=lambda window: window.level)
    for _, level in groupby(in_order, key=lambda window: window.level):
        together = list(level)
        for value in (value for window in together for value in window.unsigned):
            if (lemma := number(_sign_lemma, value.fanin)) is not None:
                draft.rule(lemma, [*value.cut, value.result])
        for window in draft.deadline.each(together):
            if (lemma := number(_window_lemma, window.fanin, window.maximum)) is not None:
                members = map(scale, window.cut, map(Q, _input_signs(window.maximum)))
                draft.rule(lemma, [*members, window.result])


def _input_signs(maximum: Maximum) -> tuple[int, ...]:
    """A lemma's variables are the members, or else the cut itself if that is never negative."""
    return (1,) * len(maximum.signs) if maximum.is_unsigned else maximum.signs


def _window_lemma(lemmas: Lemmas, fanin: Fanin, maximum: Maximum) -> Draft:
    """The fanin is the maximum. Values that are never negative are stated as ReLUs."""
    k = fanin.inputs
    relus: list[list[Form]] = [[{}, {i: ONE}] for i in range(k)] if maximum.is_unsigned else []
    first = k + 1 if relus else 0
    inputs = [{first + i: Q(sign)} for i, sign in enumerate(_input_signs(maximum))]
    members = list(map(scale, inputs, map(Q, maximum.signs)))
    if maximum.has_zero:
        members.append({})
    left = [*relus, *_nodes(fanin, inputs, k + 1 + len(relus))]
    return _lemma(lemmas, k, left, [*relus, members], maximum.factor)


def _sign_lemma(lemmas: Lemmas, fanin: Fanin) -> Draft:
    """A ReLU changes nothing in the fanin."""
    k = fanin.inputs
    nodes = _nodes(fanin, [{i: ONE} for i in range(k)], k + 1)
    return _lemma(lemmas, k, [*nodes, [{}, {k + len(nodes): ONE}]], nodes, ONE)


def _nodes(fanin: Fanin, inputs: list[Form], first: int) -> list[list[Form]]:
    meanings = {CONSTANT: {CONSTANT: ONE}, **dict(enumerate(inputs))}
    nodes: list[list[Form]] = []
    for index, step in enumerate(fanin.steps):
        row = substitute(dict(step.row), meanings)
        nodes.append([{}, row] if step.is_relu else [row])
        meanings[fanin.inputs + index] = {first + index: ONE}
    return nodes


def _lemma(
    lemmas: Lemmas, k: int, left: list[list[Form]], right: list[list[Form]], factor: Q
) -> Draft:
    """The last node on the left is `factor` times the last on the right, in k variables.

    One more variable is never read. An instance puts the fanin's result there, so that the checker
    rewrites the network's own nodes just then, into the same atoms as the lemma's.
    """
    names = numbered(k + 1)
    statement = {
        "left": function_json(names, left, [{k + len(left): ONE}]),
        "right": function_json(names, right, [{k + len(right): factor}]),
    }
    return Draft(statement, lemmas)


def _is_finished(lemma: Draft) -> bool:
    """Add steps to the lemma, and say whether they prove it."""
    Bundles(lemma).sweep()
    [difference] = lemma.state().differences()
    if not difference:
        return True
    if lemma.variables - 1 > _CELL_VARIABLES:
        return False
    lemma.steps.append({"step": "cells"})
    try:
        lemma.state()
    except Rejected:
        return False
    return True
