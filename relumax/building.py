"""From a request to a network. A user's own identities are proved before any plan may use them."""

from collections.abc import Iterable
from dataclasses import replace

from relumax.construct.assemble import assemble
from relumax.construct.plan import plain
from relumax.construct.request import Depth, Method, Options, Weights, choose
from relumax.core import pair_form
from relumax.core.arguments import checked
from relumax.core.deadline import Deadline
from relumax.core.defaults import DEFAULT_MAX_NEURONS, REQUIRED_PROOF_SECONDS
from relumax.core.equality import Proved, Refuted
from relumax.core.errors import InputError, Refusal
from relumax.core.files import PathLike
from relumax.core.identity import Identity
from relumax.core.network import Network
from relumax.core.progress import Progress, silent
from relumax.proving.identities import prove_identity
from relumax.sources import ReadOptions, Source, read


@checked
def build(
    n: int,
    *,
    depth: Depth = None,
    weights: Weights = "auto",
    method: Method = "auto",
    max_neurons: int = DEFAULT_MAX_NEURONS,
    identities: Iterable[Identity | PathLike] = (),
    progress: Progress = silent,
) -> Network:
    """The smallest network we can plan for max of n, by default within the paper's depth.

    `identities` are for the planner to use beside its own; each is proved first. One is a value,
    its file, or an expression or network file with two layers on comparisons of pairs.
    Raises `Refusal`, before building anything, if the request is impossible or too large.
    """
    proved = tuple(map(proved_identity, identities))
    options = Options(depth, weights, method, max_neurons, proved)
    return assemble(choose(n, options), progress=progress)


def proved_identity(given: Identity | PathLike) -> Identity:
    """The identity, or that of a file or an expression, once it has passed the exact check."""
    found = read(given, ReadOptions(as_written=True))
    if not isinstance(found.meaning, Identity):
        return replace(_proved_in_pairs(found), source=str(given))
    if found.path:
        return _proved(found.meaning, f"the identity in {given}", "`relumax verify`")
    return _proved(found.meaning, "the identity", "relumax.prove")


def _proved_in_pairs(found: Source) -> Identity:
    """For an expression or a network."""
    name = str(found.path or "the expression")
    try:
        if found.network:
            identity = pair_form.of_network(found.network)
        else:
            identity = pair_form.of_function(found.function)
    except pair_form.NoPairForm as error:
        raise InputError(f"{name} is no identity: {error}") from None
    outcome = prove_identity(identity, Deadline(REQUIRED_PROOF_SECONDS))
    if isinstance(outcome, Refuted):
        values = zip(found.variables, outcome.point, strict=True)
        point = ", ".join(f"{variable} = {value}" for variable, value in values)
        (actual,) = found.function.evaluate_exact(outcome.point)
        raise InputError(
            f"{name} is no identity: it is not max.\n"
            f"At {point} it gives {actual}, and max is {max(outcome.point)}."
        )
    if not isinstance(outcome, Proved):
        raise _not_proved(name)
    return identity


def _proved(identity: Identity, name: str, remedy: str) -> Identity:
    outcome = prove_identity(identity, Deadline(REQUIRED_PROOF_SECONDS))
    if isinstance(outcome, Refuted):
        raise InputError(f"{name} is false.\n{remedy} shows an input where it fails.")
    if not isinstance(outcome, Proved):
        raise _not_proved(name)
    return identity


def _not_proved(name: str) -> InputError:
    return InputError(
        f"{name} was not proved in {REQUIRED_PROOF_SECONDS} s.\n"
        "Write it in orbit form, which is checked once per orbit of orders."
    )


def identity_network(identity: Identity, file: str, progress: Progress = silent) -> Network:
    """The two-layer network of the identity that was read from a file, once it is proved."""
    estimate = plain(identity).estimate
    if estimate > DEFAULT_MAX_NEURONS:
        raise Refusal(
            "too large",
            f"it has an estimated {estimate:,} neurons, over the limit of {DEFAULT_MAX_NEURONS:,}",
            "`relumax verify` proves an identity without building it.",
        )
    _proved(identity, f"the identity in {file}", "`relumax verify`")
    return assemble(plain(identity), progress=progress)
