"""The table of mistakes. Each entry turns a right formula into those that have its mistake.

A mistake is named only if one of them gives the function's own answers at every probe.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np

from descentlab.checking.factors import COSTS, ONE, SLIPS, USUAL, Multiplier, scale_message
from descentlab.checking.formulas import (
    Descent,
    Form,
    Formula,
    Penalty,
    Term,
    descend,
    mean_gradient,
)
from descentlab.checking.models import SQUARED, CourseModel
from descentlab.checking.probes import Probe
from descentlab.maths.losses import sigmoid, softmax
from descentlab.support.options import option
from descentlab.support.types import Array, Floats


class Variant(NamedTuple):
    mistake: str
    sentence: str
    formula: Formula
    #: Whether it is the right gradient of something else, unless the model is known.
    is_plausible: bool = False


#: (the right formula, its model, its form) → its variants
type Entry = Callable[[Formula, CourseModel, Form], Iterator[Variant]]

#: Which parts have a mistake: the intercept's, and the weights'.
PARTS = {
    "The gradient": (True, True),
    "The weights' derivative": (False, True),
    "The intercept's derivative": (True, False),
}
#: A wrong term may come with one of these factors too.
BESIDE = [ONE, Multiplier(2), Multiplier(1, 1), Multiplier(2, 1), Multiplier(-1)]


def scaled(
    right: Formula, model: CourseModel, form: Form, factor: Multiplier, subject: str
) -> Variant:
    intercept, weights = (
        factor.times(old) if is_off else old
        for old, is_off in zip(right.factors, PARTS[subject], strict=True)
    )
    formula, is_whole = replace(right, factors=(intercept, weights)), all(PARTS[subject])
    if form != "gradient" and factor.constant < 0 and is_whole:
        sentence = (
            "It climbs instead of descending: it moves along the gradient, not against it. Look "
            "for + where − belongs, or y − ŷ for ŷ − y."
        )
        return Variant("climbs", sentence, formula)
    sentence = scale_message(factor, subject)
    owner = COSTS.get(factor._replace(constant=abs(factor.constant)))
    if model is SQUARED and right == Formula() and is_whole and owner and factor != Multiplier(-1):
        sentence += f" It is {'minus ' * (factor.constant < 0)}the gradient of {owner}, not of J."
        if factor == Multiplier(2):
            sentence += f" If that was set, pass {option('loss', 'mse')}."
    return Variant(factor.mistake or "unknown", sentence, formula)


def _factors(right: Formula, model: CourseModel, form: Form) -> Iterator[Variant]:
    for subject, factor in product(PARTS, (USUAL + SLIPS)[1:]):
        yield scaled(right, model, form, factor, subject)


def _term(
    mistake: str,
    what: str,
    term: Term,
    applies: Callable[[CourseModel], bool] = lambda model: True,
    is_plausible: bool = False,
) -> Entry:
    """An entry for something else in place of Xᵀ(ŷ − y)/m, in either part or both."""

    def variants(right: Formula, model: CourseModel, _form: Form) -> Iterator[Variant]:
        for (subject, parts), factor in product(PARTS.items(), BESIDE) if applies(model) else ():
            intercept, weights = (term if is_off else mean_gradient for is_off in parts)
            formula = replace(right, terms=(intercept, weights), factors=(factor, factor))
            yield Variant(mistake, f"{subject} {what}.", formula, is_plausible)

    return variants


def _errors(
    mistake: str,
    what: str,
    errors: Callable[[Probe], Array],
    applies: Callable[[CourseModel], bool] = lambda model: True,
    is_plausible: bool = False,
) -> Entry:
    """The same for something else in place of ŷ − y."""
    return _term(mistake, what, lambda p: p.X.T @ errors(p) / len(p.y), applies, is_plausible)


def _predicted(probe: Probe) -> Floats:
    return probe.model.predictions(probe.scores)


def _targets(probe: Probe) -> Floats:
    return np.eye(probe.theta.shape[1])[probe.y.astype(int)] if probe.model.has_classes else probe.y


def _is(loss: str) -> Callable[[CourseModel], bool]:
    return lambda model: model.loss == loss


def _is_scalar(model: CourseModel) -> bool:
    return not model.has_classes


def _multiplied(name: str, multiplier: Term) -> Entry:
    what = f"multiplies each error by {name} inside the sum, where x belongs (1 for the intercept)"
    return _term(
        "wrong-factor", what, lambda p: p.errors @ (multiplier(p) + 0 * p.X) / len(p.y), _is_scalar
    )


def _rows(mistake: str, what: str, kept: slice) -> Entry:
    """Over m, or over the rows that were kept."""
    over_all, over_kept = (
        _term(mistake, what, lambda p, own=own: p.X[kept].T @ p.errors[kept] / len(p.y[own]))  # type: ignore[misc]
        for own in (slice(None), kept)
    )
    return lambda *given: (variant for entry in (over_all, over_kept) for variant in entry(*given))


def _over_columns(less: int, probe: Probe) -> Floats:
    return probe.X.T @ probe.errors / max(probe.X.shape[1] - less, 1)


def _descent(mistake: str, sentence: str, descent: Descent, *forms: Form) -> Entry:
    def variants(right: Formula, _model: CourseModel, form: Form) -> Iterator[Variant]:
        for factor in (ONE, Multiplier(2)) if form in forms else ():
            factors = factor.times(right.factors[0]), factor.times(right.factors[1])
            yield Variant(mistake, sentence, replace(right, descent=descent, factors=factors))

    return variants


def _in_turn(
    order: Callable[[int], list[slice]], gradient: Term, probe: Probe, steps: int
) -> Floats:
    for part in order(len(probe.theta)) * steps:
        theta = probe.theta.copy()
        theta[part] -= probe.rate * gradient(probe)[part]
        probe = probe.at(theta)
    return probe.theta


def _each(size: int) -> list[slice]:
    return [slice(index, index + 1) for index in range(size)]


def _accumulating(averages_again: bool, gradient: Term, probe: Probe, steps: int) -> Floats:
    total = 0 * probe.theta
    for _ in range(steps):
        total = total / len(probe.y) ** averages_again + gradient(probe)
        probe = probe.at(probe.theta - probe.rate * total)
    return probe.theta


_CROSSED = "subtracts every y from every ŷ: a column minus a flat vector broadcasts to m × m"
_LOOP = "Check the loop's range, and that return comes after the loop"
_IN_TURN = "before the other's gradient is taken. Work out all the derivatives first, then update."

# fmt: off
MISTAKES: list[Entry] = [
    _factors,
    _term("intercept-left-out", "is always 0 for the intercept: that is never worked out",
          lambda p: mean_gradient(p) * p.is_weight),
    _term("all-zero", "is 0 wherever it is tried", lambda p: 0 * p.theta),
    _errors("missing-sigmoid", "has no sigmoid: its error is Xθ − y, where σ(Xθ) − y belongs",
            lambda p: p.scores - p.y, _is("logistic")),
    _errors("sigmoid-sign", "has the sigmoid backwards: it is 1/(1 + exp(−s)), with a minus",
            lambda p: sigmoid(-p.scores) - p.y, _is("logistic")),
    _errors("sigmoid-derivative", "multiplies the error by σ(1 − σ), which the log loss cancels",
            lambda p: p.errors * _predicted(p) * (1 - _predicted(p)), _is("logistic"),
            is_plausible=True),
    _errors("thresholded", "rounds each probability to 0 or 1 before it subtracts y",
            lambda p: (p.scores > 0) - p.y, _is("logistic"), is_plausible=True),
    _errors("missing-softmax", "has no softmax: its error is XW − Y, where softmax(XW) − Y belongs",
            lambda p: p.scores - _targets(p), _is("softmax")),
    _errors("missing-softmax", "has a sigmoid for each class, where softmax belongs",
            lambda p: sigmoid(p.scores) - _targets(p), _is("softmax"), is_plausible=True),
    _errors("softmax-axis", "never divides exp(s) by its sum over the classes",
            lambda p: np.exp(p.scores) - _targets(p), _is("softmax"), is_plausible=True),
    _errors("softmax-axis", "takes the softmax over the rows, not over each row's classes",
            lambda p: softmax(p.scores.T).T - _targets(p), _is("softmax")),
    _errors("softmax-axis", "takes one softmax over the whole matrix, not one for each row",
            lambda p: softmax(p.scores.ravel()).reshape(p.scores.shape) - _targets(p),
            _is("softmax")),
    _errors("intercept-left-out", "leaves the intercept out of the prediction",
            lambda p: p.at(p.theta * p.is_weight).errors),
    _errors("broadcast", _CROSSED, lambda p: _predicted(p) - p.y.mean(), _is_scalar),
    _errors("broadcast", _CROSSED, lambda p: _predicted(p).mean() - p.y, _is_scalar),
    _multiplied("the weight itself", lambda p: p.theta),
    _multiplied("the slope", lambda p: p.theta[p.has_intercept + 0]),
    _multiplied("the intercept", lambda p: p.theta[0]),
    _multiplied("1", lambda p: np.ones(1)),
    _multiplied("y", lambda p: p.y[:, None]),
    _multiplied("ŷ", lambda p: _predicted(p)[:, None]),
    _multiplied("the error again", lambda p: p.errors[:, None]),
    _multiplied("x²", lambda p: p.X**2),
    _multiplied("w·x", lambda p: p.X * p.theta),
    _multiplied("the first feature", lambda p: p.X[:, [p.has_intercept + 0]]),
    _multiplied("the last feature", lambda p: p.X[:, -1:]),
    _multiplied("the mean of x", lambda p: p.X.mean(axis=0)),
    *(_term("wrong-average", "is divided by the number of columns, where that of the rows belongs",
            partial(_over_columns, less)) for less in (0, 1)),
    _errors("absolute-error", "drops each error's sign", lambda p: np.abs(p.errors)),
    _errors("squared-error", "squares each error", lambda p: p.errors**2),
    _errors("target-left-out", "never subtracts y", _predicted),
    _errors("target-added", "adds y where it should subtract it",
            lambda p: _predicted(p) + _targets(p)),
    _rows("last-row-only", "comes from the last row alone: look for = where += belongs, or a line "
          "that has slipped out of the loop", slice(-1, None)),
    _rows("rows-skipped", f"leaves out the first row. {_LOOP}", slice(1, None)),
    _rows("rows-skipped", f"leaves out the last row. {_LOOP}", slice(-1)),
    _rows("rows-skipped", f"leaves out the first row and the last. {_LOOP}", slice(1, -1)),
    _rows("rows-skipped", f"uses the first row alone. {_LOOP}", slice(1)),
    _rows("rows-skipped", f"uses every other row. {_LOOP}", slice(0, None, 2)),

    _descent("sequential-update", f"It updates the weights {_IN_TURN}",
             partial(_in_turn, lambda _: [slice(1, None), slice(1)]), "step", "loop"),
    _descent("sequential-update", f"It updates the intercept {_IN_TURN}",
             partial(_in_turn, lambda _: [slice(1), slice(1, None)]), "step", "loop"),
    _descent("sequential-update", f"It updates each parameter {_IN_TURN}",
             partial(_in_turn, _each), "step", "loop"),
    _descent("sequential-update", f"It updates each weight {_IN_TURN}",
             partial(_in_turn, lambda size: [*_each(size)[1:], slice(1)]), "step", "loop"),
    _descent("rate-left-out", "It never multiplies the gradient by the rate.",
             lambda g, p, steps: descend(g, replace(p, rate=1.0), steps), "step", "loop"),
    _descent("step-count", "It takes one step too few. Check the loop's range.",
             lambda g, p, steps: descend(g, p, steps - 1), "loop"),
    _descent("step-count", "It takes one step too many. Check the loop's range.",
             lambda g, p, steps: descend(g, p, steps + 1), "loop"),
    _descent("step-count", "It takes just one step. Look for a return inside the loop.",
             lambda g, p, _: descend(g, p, 1), "loop"),
    _descent("stale-gradient", "It works out the gradient once, and uses that for every step.",
             lambda g, p, steps: p.theta - steps * p.rate * g(p), "loop"),
    *(_descent("stale-gradient", "Its sums are not set back to zero at the start of each step.",
               partial(_accumulating, again), "loop") for again in (False, True)),
]
# fmt: on


def with_penalty(right: Formula, penalty: Penalty) -> Variant:
    """A formula whose penalty is a multiple of λ·w, or of λ·θ, that differs from the right one."""
    assert right.penalty
    wanted, formula = right.penalty, replace(right, penalty=penalty)
    if penalty.factor.constant * wanted.factor.constant < 0:
        sentence = "The penalty's sign is wrong: it would push the weights away from zero."
        return Variant("penalty-sign", sentence, formula)
    if penalty.on_intercept > wanted.on_intercept:
        sentence = "The intercept is penalised too. A ridge shrinks only the weights."
        return Variant("penalised-intercept", sentence, formula)
    if penalty.on_intercept < wanted.on_intercept:
        sentence = "The cost penalises the intercept, and the gradient does not."
        return Variant("penalised-intercept", sentence, formula)
    return Variant(
        "penalty-factor", f"The penalty's factor is off: its gradient is {penalty}.", formula
    )


def _penalties(right: Formula) -> Iterator[Variant]:
    assert right.penalty
    own = right.penalty
    yield with_penalty(right, own._replace(factor=Multiplier(-1).times(own.factor)))
    yield with_penalty(right, own._replace(on_intercept=not own.on_intercept))
    yield Variant(
        "penalty-left-out", "It takes a penalty, and never adds it.", replace(right, penalty=None)
    )
    skipping = own._replace(shape=lambda theta: (theta.T * (np.arange(len(theta)) != 1)).T)
    sentence = "The penalty leaves out the first weight, as well as the intercept."
    yield Variant("penalty-term", sentence, replace(right, penalty=skipping))
    shapes: dict[str, Callable[[Floats], Floats]] = {
        "w², as the cost has": np.square,
        "|w|": np.abs,
        "1": np.ones_like,
        "the sum of the weights": lambda theta: 0 * theta + theta[1:].sum(),
        "the sum of their squares": lambda theta: 0 * theta + (theta[1:] ** 2).sum(),
    }
    for (name, shape), half in product(shapes.items(), (ONE, Multiplier(0.5))):
        penalty = own._replace(shape=shape, factor=half.times(own.factor))
        sentence = f"The penalty's gradient has {name}, where w belongs."
        yield Variant("penalty-term", sentence, replace(right, penalty=penalty))


@lru_cache(maxsize=256)
def variants_of(
    right: Formula, model: CourseModel, form: Form, is_identified: bool, is_known: bool
) -> list[Variant]:
    """Those of the penalty, if it has one; else those of the rest. Where a user's cost is no
    model's, only what holds for any cost."""
    if right.penalty:
        return list(_penalties(right))
    variants = [variant for entry in MISTAKES for variant in entry(right, model, form)]
    variants = [own for own in variants if is_identified or own.formula.terms == right.terms]
    # Without its link a gradient is the linear model's, and any mistake in it is that model's.
    return [own for own in variants if is_known or not own.mistake.startswith("missing-")]
