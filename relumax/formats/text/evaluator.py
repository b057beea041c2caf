"""From a phrase that is written out to its value in a program."""

import re
from collections.abc import Callable, Mapping

from relumax.core.errors import InputError
from relumax.core.function import Program, constant, has_variables
from relumax.core.rational import ONE, Form
from relumax.formats.text import spelling
from relumax.formats.text.language import FUNCTIONS, MAX_BITS, NOT_FINITE, OPERATORS, bits, builtin
from relumax.formats.text.phrases import Phrase
from relumax.formats.text.statements import Definition

MAX_EXPANSION = 500_000  # symbols and coefficients that names bring in; a few seconds of reading
_BEFORE_OPERAND = re.compile(r"\^\+\s*(\(|[^\W\d])")

Arguments = Mapping[str, Form]
"""The values of the parameters of the function that is being called."""


class Evaluator:
    def __init__(
        self, program: Program, definitions: Mapping[str, Definition], misprint: str | None = None
    ) -> None:
        self.program = program
        self._definitions, self._misprint = definitions, misprint
        self._variables = {name: {node: ONE} for node, name in enumerate(program.variables)}
        self._expanded = 0
        self.terms: dict[str, Form] = {}
        """The values of the definitions without parameters."""
        for name, found in definitions.items():
            if not found.parameters:
                self.terms[name] = self.value(found.body, {})

    def value(self, phrase: Phrase, arguments: Arguments) -> Form:
        if phrase.kind == "number":
            try:
                return constant(spelling.number(phrase.text))
            except InputError:
                phrase.fail("this number has too many digits", "Use a shorter one")
        if phrase.is_named:
            return self._named(phrase, arguments)
        if phrase.kind in ("product", "loose"):
            return self._product(phrase, arguments)
        groups = phrase.text == "(" or (phrase.text == "[" and phrase.source.is_latex)
        if groups and len(phrase.parts) == 1:
            return self.value(phrase.parts[0], arguments)
        if phrase.kind not in OPERATORS:
            phrase.fail("unexpected list or set", "Write one expression in round brackets")
        forms = []
        for part in phrase.parts:  # a comprehension would use up the stack twice as fast
            forms.append(self.value(part, arguments))
        may_be_power = phrase.kind == "^+" and _BEFORE_OPERAND.match(phrase.source.plain, phrase.at)
        if may_be_power and not (phrase.source.is_latex or has_variables(forms[0])):
            phrase.fail("this may be a positive part, or a power", "Write relu(2) n, or 2^n")
        return self._apply(phrase, OPERATORS[phrase.kind], forms)

    def _apply(self, at: Phrase, operation: Callable[..., Form], forms: list[Form]) -> Form:
        if not forms and at.kind != "sum":
            at.fail("this has no terms", "Give it some, or leave out that case")
        try:
            form = operation(self.program, *forms)
        except InputError as error:
            raise InputError(f"{at.place}: {error}") from None
        if at.kind not in ("sum", "-") and bits(form) > MAX_BITS:
            at.fail("this number has too many digits", "Use a shorter one")
        return form

    def _product(self, product: Phrase, arguments: Arguments) -> Form:
        form = self.value(product.parts[0], arguments)
        follows_divisor = False
        for sign, operand in zip(product.signs, product.operands[1:], strict=True):
            if sign.text == "|" and has_variables(form):  # as the third bar of |2|-x|-3|
                sign.fail("unexpected '|'", "Where bars are unclear, use abs(...)")
            factor = self.value(operand, arguments)
            # In 1/2x, the other reading is not linear.
            if sign.kind == "implied" and follows_divisor and not has_variables(factor):
                cause = "this may be a factor, or part of the divisor"
                sign.fail(cause, "Write it like x/2*3, or like x/(2*3)")
            follows_divisor = sign.text == "/"
            form = self._apply(sign, OPERATORS["/" if follows_divisor else "*"], [form, factor])
        return form

    def _named(self, name: Phrase, arguments: Arguments) -> Form:
        is_called = name.kind == "call"
        if name.text.lower() in NOT_FINITE:
            name.fail("numbers must be finite", "For a one-sided limit, write one max or min")
        if name.text in arguments:
            if is_called:
                name.fail(f"{name.text:.20} is a parameter", "Write * for a product")
            return arguments[name.text]
        if function := builtin(name.text, is_called):
            _check_count(name, function.arguments)
            forms = [self.value(part, arguments) for part in name.parts]
            return self._apply(name, function.build, forms)
        if name.text in self._definitions:
            return self._defined(name, self._definitions[name.text], arguments)
        if name.text in self._variables and not is_called:
            return self._variables[name.text]
        shown = name.text[:20] if name.text.isascii() else spelling.quoted(name.text)
        if not is_called:
            remedy = f"Use {', '.join(self._variables):.40}, or add it to their list"
            name.fail(f"{shown} is not among the variables", remedy)
        remedy = f"Use {', '.join(FUNCTIONS)}"
        if self._misprint:
            remedy = f"Is it a misprint? {self._misprint}"
        name.fail(f"{shown} is no function", remedy)

    def _defined(self, name: Phrase, found: Definition, arguments: Arguments) -> Form:
        shown = name.text[:20]
        for parameter, value in arguments.items():
            is_read = parameter in found.reads or parameter == found.vector
            if is_read and value != self._variables.get(parameter):
                cause = f"{parameter:.20} in {shown} may be the variable, or this line's parameter"
                name.fail(cause, f"Pass it to {shown} as a parameter, or rename it here")
        if found.parameters:
            _check_count(name, len(found.parameters))
            forms = [self.value(part, arguments) for part in name.parts]
            self._spend(name, found.body.size * max(1, *map(len, forms)))
            return self.value(found.body, dict(zip(found.parameters, forms, strict=True)))
        if name.kind == "call" and [part.name for part in name.parts] != [found.vector]:
            written = f"{shown}({found.vector:.20})" if found.vector else shown
            remedy = f"Write {written}, or define it with a parameter for each value"
            name.fail(f"{shown} takes no values", remedy)
        term = self.terms[name.text]
        self._spend(name, len(term))
        if bits(term) > MAX_BITS:  # a sum may double it on every line
            name.fail(f"a number in {shown} has too many digits", "Use shorter ones")
        return term

    def _spend(self, name: Phrase, size: int) -> None:
        self._expanded += size
        if self._expanded > MAX_EXPANSION:
            cause = f"the definitions expand past the limit of {MAX_EXPANSION:,} symbols"
            name.fail(cause, "Name the values that are used more than once")


def _check_count(call: Phrase, count: int | None) -> None:
    if call.kind != "call":
        call.fail(f"{call.text:.20} is a function", "Write its arguments in brackets after it")
    if count not in (None, len(call.parts)):
        call.fail(f"{call.text:.20} has {len(call.parts)} arguments", f"Give it {count}")
