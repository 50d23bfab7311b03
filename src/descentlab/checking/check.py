"""Checking one function: as a model's gradient if its names allow, and else against any cost."""

import inspect
from typing import Any

from descentlab.checking.calling import contained
from descentlab.checking.finding import Finding, Rank, Stop
from descentlab.checking.models import MODELS
from descentlab.checking.names import roles_of
from descentlab.checking.search import ConventionSearch
from descentlab.checking.subject import Subject, UnboundMethod, parameters
from descentlab.checking.syntax import Function
from descentlab.support.checks import one_of
from descentlab.support.options import option

#: The methods of a class that are looked for, if none is named.
METHODS = ("gradient", "gradients", "grad", "compute_gradient", "backward", "step", "fit", "train")


def check_options(loss: Any, has_cost: bool) -> None:
    if loss is not None:
        one_of(option("loss"), loss, MODELS)
    if loss is not None and has_cost:
        raise ValueError(
            f"Give {option('loss')} or {option('cost')}, not both: each says what is right."
        )


def _subject(function: Any) -> Subject:
    if not inspect.isclass(function):
        return Subject(function)
    for name in METHODS:
        if inspect.isfunction(method := inspect.getattr_static(function, name, None)):
            return Subject(UnboundMethod(function, method))
    raise ValueError(
        f"{function.__name__} is a class. Name its method, as {function.__name__}.gradient."
    )


def _reads_data(cost: Subject) -> bool:
    """Whether a cost's names suggest a model and its data, unlike those of f(x, y, z)."""
    roles = [roles_of(slot.name) for slot in cost.slots]
    return any(own and own[0] in ("w", "theta") for own in roles)


def checked(
    fn: Function,
    cost: Function | None = None,
    columns: bool = False,
    at: Any = None,
    loss: str | None = None,
) -> tuple[str, Finding]:
    """The function's name, and what was found."""
    for name, function in {"fn": fn, "cost": cost or fn}.items():
        if not callable(function):
            raise ValueError(f"{name} must be a function, not {type(function).__name__}.")
    if at is not None and cost is None:
        raise ValueError(
            f"{option('at', ...)} is an example of the arguments of {option('cost', ...)}, so "
            "it needs a cost."
        )
    check_options(loss, cost is not None)
    if cost is not None:
        from descentlab.checking import any_cost  # with JAX, which must then be set to float64

    with contained():
        name = getattr(fn, "__name__", "the function")
        try:
            subject = _subject(fn)
            own_cost = cost and Subject(cost, is_limited=False)
            finding = None
            name = subject.name
            if not own_cost or (at is None and _reads_data(own_cost)):
                finding = ConventionSearch(subject, own_cost or None, loss, columns).finding()
            if cost is not None and (finding is None or finding.rank > Rank.MISSHAPEN):
                is_several = isinstance(at, tuple) and len(parameters(cost)) > 1
                try:
                    finding = any_cost.check(fn, cost, at if at is None or is_several else (at,))
                except ValueError:
                    if finding is None:
                        raise
        except Stop as stop:
            return name, stop.finding
    return name, finding or _unreadable(subject)


def _unreadable(subject: Subject) -> Finding:
    names = ", ".join(slot.name for slot in subject.slots if slot.kind == "argument")
    message = (
        f"A function of ({names}) could not be read as one of a model and its data, such as "
        "(X, y, w, b) or (X, y, theta); a loop needs its rate and its count as arguments. To "
        f"settle it, use such names, or give its cost with {option('cost', ...)}."
    )
    return Finding("unchecked", None, message)
