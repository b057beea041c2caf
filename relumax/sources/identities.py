"""An identity as a function like any other, with each of its hinges written out."""

from relumax.core.errors import Refusal
from relumax.core.function import Function, Program
from relumax.core.identity import Combination, Identity
from relumax.core.rational import ONE, Form, add_to, combine, scale

MAX_HINGES = 50_000  # that takes a few seconds


def written_out(identity: Identity, variables: tuple[str, ...]) -> Function:
    if identity.hinge_count > MAX_HINGES:
        raise Refusal(
            "too large",
            f"the identity has {identity.hinge_count:,} hinges, and only {MAX_HINGES:,} are "
            "written out",
            "Prove it against max, without a box.",
        )
    identity.check_sizes()
    program = Program(variables)
    maxima = {(i, j): program.maximum([{i: ONE}, {j: ONE}]) for i, j in identity.pairs}

    def form(combination: Combination) -> Form:
        return combine((maxima[pair], c) for pair, c in combination)

    total = form(identity.linear)
    for weight, of in identity.hinges():
        argument = form(of)
        rival = scale(argument, -ONE) if identity.generators else {}  # orbits hold |of|
        add_to(total, program.maximum([rival, argument]), weight)
    return program.function([total])
