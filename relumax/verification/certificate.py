"""The checker's verdict on a certificate in a file, and whether it is about given sources.

The sources are read, and stated by `Sides.claim`, as `prove` states them. One of those statements
must be the certificate's own.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations, zip_longest
from pathlib import Path
from typing import Literal

from relumax import checker
from relumax.core.deadline import Deadline, OutOfTime
from relumax.core.domain import Domain
from relumax.core.equality import Equality, Outcome, Proved, Undecided, output_count
from relumax.core.errors import InputError
from relumax.core.function import Function
from relumax.core.identity import Identity
from relumax.core.rational import ZERO, Q, exact, fraction
from relumax.formats.certificate_file import read_certificate
from relumax.formats.statement import Json, equality_json, form_json
from relumax.proving.identities import statement_of
from relumax.sources import Given, ReadOptions, Source, read_together
from relumax.sources.lining_up import lined_up
from relumax.verification.opaque import allowing_for_opaque_steps, refuse_tails
from relumax.verification.sides import ANY_MARGIN, Sides

_SIDES = "left", "right"


@dataclass(frozen=True)
class Check:
    verdict: Literal["proved", "rejected", "undecided"]
    claim: str | None = None
    """What was proved."""
    reason: str | None = None
    """The step that fails, the side that differs, or why the check stopped."""
    notes: tuple[str, ...] = ()
    """Which side each source is, or else what it claims."""


def check_certificate(
    path: Path, deadline: Deadline, against: Sequence[Given], reading: ReadOptions
) -> Check:
    """Without the prover's twin of the order check, so that this is a second opinion on it."""
    if len(against) > len(_SIDES):
        raise InputError("a certificate has two sides.\nIn an expression, ; separates outputs.")
    try:
        certificate, notes = read_certificate(path), []
        if against:  # first, as it is far quicker than most proofs
            matcher = _Matcher(certificate, deadline)
            if not (notes := matcher.notes_on(against, reading)):
                reason = f"it is about something else. {min(matcher.misses, key=len)[0]}"
                stated = f"It claims: {checker.summary(certificate)}".splitlines()
                return Check("rejected", reason=reason, notes=tuple(stated))
        checker.Checker(Q, deadline.check).check(certificate)
        return Check("proved", checker.summary(certificate), notes=tuple(notes))
    except (checker.Rejected, RecursionError) as error:
        return Check("rejected", reason=f"{error}.")
    except OutOfTime as stop:
        return Check("undecided", reason=str(stop))


class _Matcher:
    def __init__(self, certificate: Json, deadline: Deadline) -> None:
        try:
            checker.Checker(Q, deadline.check).claim(certificate)
        except checker.MALFORMED as error:
            raise checker.Rejected(f"it is malformed ({error!r:.60})") from None
        self.certificate, self.deadline = certificate, deadline
        self.names = certificate["left"]["variables"]
        self.misses: list[list[str]] = []
        """For each statement that is not the certificate's, all that differs."""

    def notes_on(self, against: Sequence[Given], reading: ReadOptions) -> list[str]:
        """Which side each source is; empty if they are not its sides."""
        # The source that is read first can decide the order of the inputs.
        for order in permutations(against):
            sources = read_together(order, reading, may_claim=True)
            if "margin" in self.certificate:
                refuse_tails(sources)
            has_tail = any(source.loaded and source.loaded.tail for source in sources)
            box = _box(self.certificate, len(sources[0].variables))
            for sides, owners in self._sides(sources, box, may_reorder=not reading.variables):
                for margin in [ANY_MARGIN, ZERO] if box and not has_tail else [ZERO]:
                    if notes := self._notes(sides, sides.sources[:owners], margin):
                        tail = "Both are taken without the tail that they share."
                        return [*notes, tail] if has_tail else notes
        return []

    def _sides(
        self, sources: list[Source], box: Domain | None, may_reorder: bool
    ) -> Iterator[tuple[Sides, int]]:
        """And how many of the two were given. A lone source gets a partner: max, itself or 0."""
        if len(sources) > 1 or sources[0].equations:
            yield Sides(sources, box), 2
            return
        if may_reorder and sources[0].is_named and set(sources[0].variables) <= set(self.names):
            sources, box = lined_up(sources, self.names), _box(self.certificate, len(self.names))
        (source,) = sources
        if isinstance(source.meaning, Identity):
            yield Sides([source], box), 1
        zero = Function(source.variables, (), ({},) * output_count(source.meaning))
        yield Sides([source, source if source.network else Source(zero, source.variables)], box), 1

    def _notes(self, sides: Sides, owners: Sequence[Source], margin: Q) -> list[str]:
        """The claim goes the way that it goes in `prove`, with the certificate for a prover."""
        certificate, found = self.certificate, list[str]()

        def attempt(claim: Equality) -> Outcome:
            is_cut = claim.right.inputs > len(sides.variables)
            if is_cut and certificate.keys() & {"domain", "margin"}:
                return Undecided("", "")  # a step is cut out only for an equality on all inputs
            if isinstance(claim.left, Identity):
                statement = statement_of(claim.left)
            else:
                statement = equality_json(claim, self.deadline)
            if statement is None:
                return Undecided("", "")
            ours = [statement[side] for side in (_SIDES[::-1] if sides.is_swapped else _SIDES)]
            for places in permutations(_SIDES):
                pairings = list(zip(owners, ours, places, strict=False))
                if faults := [fault for each in pairings for fault in self._differences(*each)]:
                    self.misses.append(faults)
                else:
                    found.extend(f"Its {side} side is {_name(s)}." for s, _, side in pairings)
                    return Proved("", distance=fraction(Q(certificate.get("margin", 0))))
            return Undecided("", "")

        claim = sides.claim(margin, as_run=any("rounds_to" in certificate[x] for x in _SIDES))
        outcome = allowing_for_opaque_steps(owners, claim, attempt, lambda _: fraction(ZERO))
        if isinstance(outcome, Proved):
            return found + outside_certificate(owners, certificate, outcome)
        if found and isinstance(outcome, Undecided):  # it has these sides, and that is not enough
            self.misses.insert(0, [outcome.reason])
        return []

    def _differences(self, source: Source, ours: Json, side: str) -> Iterator[str]:
        theirs, lead = self.certificate[side], f"Its {side} side is not {_name(source)}:"
        is_symmetric = isinstance(source.meaning, Function) and source.meaning.is_maximum
        is_anonymous = not source.is_named or (is_symmetric and "domain" not in self.certificate)
        if len(ours["variables"]) != len(self.names):
            yield f"{lead} it has {len(self.names):,} inputs, not {len(source.variables):,}."
        elif not is_anonymous and list(source.variables) != self.names:
            listed = ", ".join(self.names), ", ".join(source.variables)
            yield f"{lead} its variables are {listed[0]:.30}, not {listed[1]:.30}."
        for key in sorted({*ours, *theirs} - {"variables"}):
            if key in ("nodes", "cells", "outputs"):
                pairs = enumerate(zip_longest(ours.get(key, []), theirs.get(key, [])), 1)
                yield from (
                    f"{lead} they differ in {key[:-1]} {k}." for k, (a, b) in pairs if a != b
                )
            elif ours.get(key) != theirs.get(key):
                yield f"{lead} they differ in {key!r}."


def outside_certificate(sources: Sequence[Source], certificate: Json, proof: Proved) -> list[str]:
    """Notes on what a proof about these sources rests on, besides its certificate."""
    notes = []
    if len(certificate["left"]["variables"]) > len(sources[0].variables):
        notes.append(
            "In the certificate, each root or Cast that both sides take is cut out: its "
            "argument is one more output, and its result one more input."
        )
    if allowance := exact(proof.distance) - Q(certificate.get("margin", 0)):
        notes.append(
            "The certificate has the roots of BatchNormalization rounded. For the files, about "
            f"{float(allowance):.2g} must be added to its margin; it does not prove that allowance."
        )
    return notes


def _name(source: Source) -> str:
    return str(source.path or "the given expression")


def _box(certificate: Json, inputs: int) -> Domain | None:
    """Its domain, if that is a box of so many inputs as `prove` states one."""
    forms = certificate.get("domain", [])
    ends = [Q(form.get("bias", 0)) for form in forms]
    if len(ends) != 2 * inputs:
        return None
    box = Domain(tuple(-end for end in ends[::2]), tuple(ends[1::2]))
    return box if list(map(form_json, box.inequalities)) == forms else None
