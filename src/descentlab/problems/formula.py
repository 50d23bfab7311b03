"""A typed formula in x and y as a cost. It is parsed here, and never evaluated as Python."""

import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import jax.numpy as jnp

from descentlab.support.types import Array
from descentlab.support.words import listed

MAX_LENGTH, MAX_DEPTH, MAX_WHOLE_POWER = 200, 20, 64
FUNCTIONS = ("sin", "cos", "tan", "tanh", "exp", "log", "sqrt", "abs")
CONSTANTS = ("pi", "e")
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_TOKEN = re.compile(
    r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[A-Za-z_][A-Za-z_0-9]*|\*\*|\S"
)
_TYPOGRAPHIC = str.maketrans("−×·÷", "-**/")
_SUPERSCRIPTS = {"²": "2", "³": "3", "⁴": "4"}


class FormulaError(ValueError):
    def __init__(self, text: str, position: int, what: str) -> None:
        where = "At the end" if position >= len(text) else f"At character {position + 1}"
        super().__init__(
            f"{where}: {what} {text[max(position - 24, 0) : position]}▸{text[position:][:24]}"
        )
        self.position = position


class Term(NamedTuple):
    #: {"x", "y"} → its value
    value: Callable[[dict[str, Array]], Any]
    #: The same in Python, for a script that repeats it.
    python: str
    #: If it is a whole number as typed: as a power, that allows a negative base.
    whole: int | None = None


def parsed(text: str) -> Term:
    if len(text) > MAX_LENGTH:
        raise FormulaError(text, MAX_LENGTH, f"a formula has at most {MAX_LENGTH} characters.")
    parser = _Parser(text)
    term = parser.sum()
    if parser.token:
        parser.fail(
            "there is no ( for this."
            if parser.token == ")"
            else "an operator is missing, such as *."
        )
    if not parser.has_variable:
        raise FormulaError(text, 0, "a formula needs x or y.")
    return term


class _Parser:
    """By recursive descent. A power binds tighter than a sign, and groups from the right."""

    def __init__(self, text: str) -> None:
        found = _TOKEN.finditer(text.translate(_TYPOGRAPHIC))
        self._text, self._depth, self.has_variable = text, 0, False
        self._tokens = [(len(text), ""), *reversed([(own.start(), own[0]) for own in found])]

    @property
    def token(self) -> str:
        return self._tokens[-1][1]

    def _take(self) -> str:
        return self._tokens.pop()[1]

    def fail(self, what: str) -> NoReturn:
        if len(self.token) == 1 and not (self.token.isalnum() and self.token.isascii()):
            what = what if self.token in "+-*/^()" else "only + - * / ^ and brackets are known."
        raise FormulaError(self._text, self._tokens[-1][0], what)

    def _chain(self, operand: Callable[[], Term], *signs: str) -> Term:
        term = operand()
        while self.token in signs:
            term = _applied(self._take(), term, operand())
        return term

    def sum(self) -> Term:
        return self._chain(lambda: self._chain(self._signed, "*", "/"), "+", "-")

    def _signed(self) -> Term:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            self.fail(f"it is nested more than {MAX_DEPTH} deep.")
        if self.token in ("+", "-"):
            sign, term = self._take(), self._signed()
            term = _negated(term) if sign == "-" else term
        else:
            term = self._atom()
            if self.token in ("^", "**"):
                self._take()
                term = _raised(term, self._signed())
            elif self.token in _SUPERSCRIPTS:
                term = _raised(term, _number(float(_SUPERSCRIPTS[self._take()])))
        self._depth -= 1
        return term

    def _bracketed(self) -> Term:
        self._take()
        term = self.sum()
        if self.token != ")":
            self.fail("an operator is missing, such as *." if self.token else "a ) is missing.")
        self._take()
        return term._replace(python=f"({term.python})")

    def _atom(self) -> Term:
        token = self.token
        if token == "(":
            return self._bracketed()
        if token in FUNCTIONS:
            self._take()
            if self.token != "(":
                self.fail(f"{token} needs brackets, as in {token}(x).")
            inner = self._bracketed()
            return Term(lambda p: getattr(jnp, token)(inner.value(p)), f"jnp.{token}{inner.python}")
        if token in ("x", "y"):
            self.has_variable = True
            return Term(operator.itemgetter(self._take()), f'p["{token}"]')
        if token in CONSTANTS:
            return Term(lambda _: jnp.asarray(getattr(jnp, token)), f"jnp.{self._take()}")
        if re.match(r"\.?[0-9]", token):
            if (number := float(token)) > 1e100:
                self.fail("this number is too large.")
            self._take()
            return _number(number)
        if token[:1].isalpha() or token[:1] == "_":
            known = listed(["x", "y", *CONSTANTS, *FUNCTIONS], most=20)
            self.fail(f"this name is unknown. There are {known}.")
        return self.fail("a number, x, y or ( belongs here.")


def _number(number: float) -> Term:
    whole = int(number) if number.is_integer() and number <= MAX_WHOLE_POWER else None
    return Term(lambda _: jnp.asarray(number), repr(number), whole)


def _applied(sign: str, left: Term, right: Term) -> Term:
    python = f"{left.python} {sign} {right.python}"
    return Term(lambda p: OPERATORS[sign](left.value(p), right.value(p)), python)


def _negated(term: Term) -> Term:
    return Term(lambda p: -term.value(p), f"-{term.python}", term.whole and -term.whole)


def _raised(base: Term, power: Term) -> Term:
    def value(p: dict[str, Array]) -> Any:
        return base.value(p) ** (power.value(p) if power.whole is None else power.whole)

    return Term(value, f"{base.python} ** {power.python if power.whole is None else power.whole}")
