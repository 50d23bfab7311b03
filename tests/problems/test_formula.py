import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from descentlab.problems.formula import FormulaError, parsed

X, Y = -1.5, 0.7


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("(x^2 + y - 11)^2 + sin(3*y)", (X**2 + Y - 11) ** 2 + math.sin(3 * Y)),
        ("-x^2 − 2**-y", -(X**2) - 2**-Y),
        ("2^y^2 / 4 / .5e1", 2 ** (Y**2) / 4 / 5),
        ("x^-3 - -y*pi + e", X**-3 + Y * math.pi + math.e),
        ("x²+(y-1)³ - -y²", X**2 + (Y - 1) ** 3 + Y**2),
        ("sqrt(abs(x)) * log(exp(y))", abs(X) ** 0.5 * Y),
    ],
)
def test_values(text, value, float64):
    assert parsed(text).value({"x": X, "y": Y}) == pytest.approx(value, rel=1e-14)


@pytest.mark.parametrize(
    ("text", "position", "words"),
    [
        ("2x", 1, "operator is missing"),
        ("__import__('os')", 0, "name is unknown"),
        ("x.real", 1, "only"),
        ("x + z", 4, "name is unknown"),
        ("sin x", 4, "needs brackets"),
        ("(x + y", 6, r"\) is missing"),
        ("x +", 3, "belongs here"),
        ("3 + 4", 0, "needs x or y"),
        ("(" * 30 + "x", 20, "nested"),
        ("x+" * 150, 200, "at most 200"),
    ],
)
def test_a_fault_is_pointed_at(text, position, words):
    with pytest.raises(FormulaError, match=words) as caught:
        parsed(text)
    assert caught.value.position == position


@given(st.text("xy12.e+-*/^() ²", max_size=12))
def test_any_text_is_a_formula_or_has_a_fault_in_it(text):
    try:
        compile(parsed(text).python, "formula", "eval")
    except FormulaError as error:
        assert 0 <= error.position <= len(text)
