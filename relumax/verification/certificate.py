"""The checker's verdict on a certificate in a file, and whether it is about given sources.

The sources are read, and stated as `prove` would state them, in each way that it can. One of those
statements must be the certificate's own.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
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
from relumax.proving.identities import certificate_of as identity_certificate
from relumax.sources import Given, ReadOptions, Source, read_together
from relumax.sources.lining_up import lined_up
from relumax.verification.equations import with_equations
from relumax.verification.opaque import allowing_for_opaque_steps, refuse_tails
from relumax.verification.sides import ANY_MARGIN, as_computed, claim_about, float_type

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
        certificate = read_certificate(path)
        check = Check("proved")
        if against:  # first, as it is far quicker than most proofs
            check = _held_against(certificate, deadline, against, reading)
        if check.verdict == "proved":
            checker.Checker(Q, deadline.check).check(certificate)
            check = replace(check, claim=checker.summary(certificate))
    except (checker.Rejected, RecursionError) as error:
        return Check("rejected", reason=f"{error}.")
    except OutOfTime as stop:
        return Check("undecided", reason=str(stop))
    return check


def _held_against(
    certificate: Json, deadline: Deadline, against: Sequence[Given], reading: ReadOptions
) -> Check:
    """The verdict, if its steps are valid."""
    try:
        checker.Checker(Q, deadline.check).claim(certificate)
    except checker.MALFORMED as error:
        raise checker.Rejected(f"it is malformed ({error!r:.60})") from None
    comparison = _Comparison(certificate, deadline, may_reorder=not reading.variables)
    # The source that is read first can decide the order of the inputs.
    for order in [against, against[::-1]][: len(against)]:
        if notes := comparison.notes_on(read_together(order, reading, may_claim=True)):
            return Check("proved", notes=notes)
    _, nearest = max(comparison.misses, key=lambda miss: miss[0])
    stated = f"It claims: {checker.summary(certificate)}".splitlines()
    return Check("rejected", reason=f"it is about something else. {nearest}", notes=tuple(stated))


class _Comparison:
    def __init__(self, certificate: Json, deadline: Deadline, may_reorder: bool) -> None:
        self.certificate, self.deadline, self.may_reorder = certificate, deadline, may_reorder
        self.names = certificate["left"]["variables"]
        self.box = _box(certificate)
        self.as_run = any("rounds_to" in certificate[side] for side in _SIDES)
        self.misses: list[tuple[float, str]] = []
        """For each reading that is not the certificate's: how much agrees, and what does not."""
        self.found: list[str] = []

    def notes_on(self, sources: Sequence[Source]) -> tuple[str, ...]:
        """Which side each source is; empty if they are not its sides."""
        sources, _ = with_equations(sources)
        if len(sources) == 1 and self.may_reorder and sources[0].is_named:
            is_known = set(sources[0].variables) <= set(self.names)
            sources = lined_up(sources, self.names) if is_known else sources
        has_tail = any(source.loaded and source.loaded.tail for source in sources)
        if "margin" in self.certificate:
            refuse_tails(sources)
        margin = ANY_MARGIN if self.box and not has_tail else ZERO
        for claim, owners in self._claims(sources, margin):
            self.found = []
            stated = partial(self._stated, owners)
            outcome = allowing_for_opaque_steps(sources, claim, stated, lambda _: fraction(ZERO))
            if isinstance(outcome, Proved):
                if has_tail:
                    self.found.append("Both are taken without the tail that they share.")
                return (*self.found, *outside_certificate(sources, self.certificate, outcome))
            if self.found and isinstance(outcome, Undecided):
                self.misses.append((math.inf, outcome.reason))
        return ()

    def _claims(
        self, sources: Sequence[Source], margin: Q
    ) -> Iterator[tuple[Equality, dict[str, Source]]]:
        """Each with the source of its sides. Beside a lone source, 0 stands for the other side."""
        if len(sources) > 1:
            for allowed in dict.fromkeys([margin, ZERO]):
                as_run = self.as_run and any(map(float_type, sources))
                claim, is_swapped = claim_about(sources, self.box, allowed, as_run)
                yield claim, dict(zip(_SIDES[::-1] if is_swapped else _SIDES, sources, strict=True))
            return
        (source,) = sources
        meaning = source.meaning
        if isinstance(meaning, Identity):
            yield Equality.to_max(meaning), {"left": source}
            meaning = source.function
        zero = Function(source.variables, (), ({},) * output_count(meaning))
        dtype = float_type(source) if self.as_run else None
        if not dtype or as_computed(source) is None:
            yield Equality(zero, meaning, self.box, margin, (None, dtype)), {"right": source}
        if (computed := as_computed(source)) is not None:
            yield Equality(zero, computed, self.box, margin, (None, dtype)), {"right": source}

    def _stated(self, owners: dict[str, Source], claim: Equality) -> Outcome:
        """It stands in for the prover: the claim is proved if it has the certificate's sides."""
        if isinstance(claim.left, Identity):
            statement = identity_certificate(claim.left, self.deadline)
        else:
            statement = equality_json(claim, self.deadline)
        is_cut = any(claim.right.inputs > len(source.variables) for source in owners.values())
        if is_cut and self.certificate.keys() & {"domain", "margin"}:
            return Undecided("", "")  # a step is cut out only for an equality on all inputs
        for order in _SIDES, _SIDES[::-1]:
            places = dict(zip(_SIDES, order, strict=True))
            results = [
                self._compared(source, statement[side], places[side])
                for side, source in owners.items()
            ]
            faults = [fault for _, fault in results if fault]
            if not faults:
                self.found = [f"Its {places[x]} side is {_name(s)}." for x, s in owners.items()]
                return Proved("", distance=fraction(Q(self.certificate.get("margin", 0))))
            self.misses.append((sum(share for share, _ in results), faults[0]))
        return Undecided("", "")

    def _compared(self, source: Source, ours: Json, side: str) -> tuple[float, str | None]:
        """The share that agrees, and the first thing that does not."""
        theirs = self.certificate[side]
        lead = f"Its {side} side is not {_name(source)}:"
        if len(source.variables) > len(self.names) or len(ours["variables"]) != len(self.names):
            return 0, f"{lead} it has {len(self.names):,} inputs, not {len(source.variables):,}."
        is_symmetric = isinstance(source.meaning, Function) and source.meaning.is_maximum
        is_anonymous = not source.is_named or (is_symmetric and "domain" not in self.certificate)
        if not is_anonymous and list(source.variables) != self.names:
            listed = ", ".join(self.names), ", ".join(source.variables)
            return 1, f"{lead} its variables are {listed[0]:.30}, not {listed[1]:.30}."
        parts = {
            f"{key.removesuffix('s')} {index}": a == b
            for key in ("nodes", "cells", "outputs")
            for index, (a, b) in enumerate(zip_longest(ours.get(key, []), theirs.get(key, [])), 1)
        }
        for key in sorted({*ours, *theirs} - {"variables", "nodes", "cells", "outputs"}):
            parts[repr(key)] = ours.get(key) == theirs.get(key)
        fault = next((f"{lead} they differ in {name}." for name in parts if not parts[name]), None)
        return sum(parts.values()) / len(parts), fault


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


def _box(certificate: Json) -> Domain | None:
    """Its domain, if that is a box as `prove` states one."""
    forms = certificate.get("domain", [])
    ends = [Q(form.get("bias", 0)) for form in forms]
    if len(ends) != 2 * len(certificate["left"]["variables"]):
        return None
    box = Domain(tuple(-end for end in ends[::2]), tuple(ends[1::2]))
    return box if list(map(form_json, box.inequalities)) == forms else None
