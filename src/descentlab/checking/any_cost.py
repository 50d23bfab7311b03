"""Checking the gradient of any cost, of any arguments or pytree."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product
from typing import Any

import jax
import numpy as np

from descentlab.checking import factors
from descentlab.checking.conventions import NUDGE
from descentlab.checking.differences import Differentiator, value_or_nan
from descentlab.checking.factors import RatioTest
from descentlab.checking.finding import (
    MAX_SHOWN,
    TOLERANCE,
    CallError,
    Example,
    Finding,
    Rank,
    shown,
)
from descentlab.checking.names import INERT
from descentlab.checking.subject import Slot, Subject, parameters
from descentlab.checking.syntax import Function, dictionary_keys, return_line
from descentlab.support.options import option
from descentlab.support.trees import flattened, unflattened
from descentlab.support.types import Floats, PyTree
from descentlab.support.user_code import describe_error, parameters_of

#: How far each point is from the example, in units of its own size.
SPREADS = (0, 0.3, 0.9, 1, 2, 4, 8, 8)
MAX_GUESSES, MAX_DOUBTS = 300, 4


def check(function: Function, cost: Function, at: tuple[Any, ...] | None) -> Finding:
    """`at` is an example of the cost's arguments. Without one, shapes are tried until one fits."""
    findings, failure = [], None
    examples = [at] if at is not None else islice(_guesses(cost), MAX_GUESSES)
    for example in examples:
        arguments = jax.tree.map(
            _as_array, [_as_array(a) if _is_numbers(a) else a for a in example]
        )
        try:
            if np.size(value := cost(*arguments)) != 1 or not np.isfinite(value):
                raise ValueError(f"it returned {shown(np.asarray(value))}, not one finite number")
        except Exception as error:  # the guess does not suit the cost
            failure = failure or error
            continue
        findings.append(_check_at(function, cost, arguments))
        # A guess that merely runs may be nonsense, so an unnamed mistake gets a few more.
        doubts = sum(own.mistake == "unknown" for own in findings)
        is_settled = findings[-1].mistake not in ("shape", "raises", "unknown")
        if is_settled or doubts == MAX_DOUBTS or len(findings) == 40:
            break
    if not findings:
        raise ValueError(
            "The cost could not be evaluated: "
            f"{describe_error(failure or ValueError('no arguments'))} "
            "Give an example of its arguments: check_gradient(fn, cost=cost, at=(params, data))."
        )
    best = min(findings, key=lambda finding: finding.rank)
    settle = f"To settle it, give an example of the arguments with {option('at', ...)}."
    if at is None and best.mistake in ("shape", "raises"):
        return best.unchecked(f"The shapes were guessed. {settle}")
    is_narrowed = all(np.size(leaf) == 1 for leaf in jax.tree.leaves(arguments))
    mistakes = {own.mistake for own in findings}
    if best.verdict == "right" and "unknown" in mistakes and is_narrowed:
        return next(own for own in findings if own.mistake == "unknown")
    if best.verdict == "right" and ("unknown" in mistakes or (is_narrowed and "shape" in mistakes)):
        return best.unchecked(f"But with other shapes, which the cost takes, it is not. {settle}")
    return best


def _is_numbers(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, int | float) for item in value)


def _as_array(leaf: Any) -> Any:
    if isinstance(leaf, float) or _is_numbers(leaf):
        return np.array(leaf, float)[()]
    is_float = hasattr(leaf, "dtype") and np.issubdtype(leaf.dtype, np.floating)
    return np.array(leaf, float)[()] if is_float else leaf


def _guesses(cost: Function) -> Iterator[tuple[Any, ...]]:
    rng = np.random.default_rng(0)
    count, keys = len(parameters(cost)), dictionary_keys(cost)

    def filled(shapes: tuple[tuple[int, ...], ...]) -> list[Any]:
        return [rng.uniform(0.5, 1.5, shape)[()] for shape in shapes]

    kinds: list[tuple[int, ...]] = [(3,), (), (3, 3)]
    if keys:
        for shapes in islice(product(kinds, repeat=len(keys) + count - 1), MAX_GUESSES // 2):
            values = filled(shapes)
            yield dict(zip(keys, values, strict=False)), *values[len(keys) :]
    # By custom, a capital is a matrix.
    yield tuple(filled(tuple((3, 3) if p.name[0].isupper() else (3,) for p in parameters(cost))))
    for size in (2, 4, 5, 6, 8, 10):
        yield tuple(filled(((size,),) * count))
    for shapes in product(kinds, repeat=count):
        yield tuple(filled(shapes))
    for shapes in product(kinds, repeat=count + 1):
        first, second, *others = filled(shapes)
        yield (first, second), *others


def _check_at(function: Function, cost: Function, arguments: list[Any]) -> Finding:
    names = [parameter.name for parameter in parameters(cost)]
    names += list(islice(parameters_of(cost), len(names), len(arguments)))
    own_names = list(parameters_of(function))[: len(names)]
    own_names = names if set(own_names) == set(names) else own_names
    subject, costing = Subject(function, is_limited=False), Subject(cost, is_limited=False)
    left = [
        {s.name for s in own.slots if s.kind == "argument" and s.is_knob and not s.default}
        - set(given)
        for own, given in [(subject, own_names), (costing, names)]
    ]
    # Settings that both leave at zero are tried at another value, in both.
    taken = parameters_of(function).keys() & parameters_of(cost).keys()
    shared = sorted(name for name in left[0] | left[1] if name in taken and not INERT.search(name))
    names = names + shared
    own_names = own_names + shared
    arguments = arguments + [NUDGE] * len(shared)

    def answer(values: list[Any], **more: Any) -> Any:
        named = dict(zip(own_names, values, strict=False)) | more
        given = {Slot(name, "argument"): value for name, value in named.items()}
        call = subject.call(given)
        for slot, value in given.items():
            if not all(map(np.array_equal, *map(jax.tree.leaves, (value, call.after[slot])))):
                raise CallError("mutates-input", subject.on_changing(given, slot))
        return call.output

    assumed = (
        "Assumed arguments like "
        f"{', '.join(f'{n}={shown(a)}' for n, a in zip(names, arguments, strict=True))}."
    )
    try:
        options = _differentiated(answer(arguments), arguments)
        if not options:
            shapes = jax.tree.map(np.shape, answer(arguments))
            message = f"The function returns shapes {shapes}, unlike those of any of its arguments."
            raise CallError("shape", message + return_line(function))
        findings = [_against(answer, costing, names, arguments, chosen) for chosen in options]
    except CallError as fault:
        rank = {"shape": Rank.MISSHAPEN, "raises": Rank.RAISES}.get(fault.mistake, Rank.NAMED)
        verdict: Any = "unchecked" if fault.mistake == "needs-more" else "wrong"
        return Finding(verdict, fault.mistake, fault.message, rank, assumed)
    best = replace(min(findings, key=lambda finding: finding.rank), assumed=assumed)
    for name in sorted(left[0] - set(shared)) if best.verdict == "right" else ():
        with suppress(CallError):
            if not np.array_equal(
                flattened(answer(arguments, **{name: NUDGE})), flattened(answer(arguments))
            ):
                return best.unchecked(
                    f"But {name} changes the result, and was left at 0. To settle it, let the "
                    "cost take it too."
                )
    return best


def _differentiated(output: Any, arguments: list[Any]) -> list[list[int]]:
    """The sets of arguments whose gradient `output` could be, by its shapes; likeliest first."""

    def shapes(tree: PyTree) -> list[tuple[int, ...]]:
        return [np.shape(leaf) if np.size(leaf) > 1 else () for leaf in jax.tree.leaves(tree)]

    count = len(arguments)
    runs = [list(range(first, last)) for first in range(count) for last in range(count, first, -1)]
    got = shapes(output)
    # A vector may come back as a tuple of numbers, or several numbers as a vector.
    loose = (
        [[(len(got),)]]
        if set(got) == {()}
        else [[()] * got[0][0]]
        if len(got) == 1 and len(got[0]) == 1
        else []
    )
    return [run for run in runs if shapes([arguments[index] for index in run]) in [got, *loose]]


def _against(
    answer: Function, cost: Subject, names: list[str], arguments: list[Any], chosen: list[int]
) -> Finding:
    arguments = [
        own if at in chosen else jax.tree.map(_off_zero, own) for at, own in enumerate(arguments)
    ]
    paths, structure = jax.tree.flatten_with_path({f"{i}": arguments[i] for i in chosen})
    leaves = [np.asarray(leaf, float) for _, leaf in paths]
    like = jax.tree.unflatten(structure, leaves)
    components = [
        names[int(path[0].key)] + jax.tree_util.keystr(path[1:]) + "".join(f"[{i}]" for i in index)
        for (path, _), leaf in zip(paths, leaves, strict=True)
        for index in np.ndindex(leaf.shape)
    ]

    def placed(vector: Any) -> list[Any]:
        moved = jax.tree.map(lambda piece: piece[()], unflattened(vector, like))
        return [moved.get(f"{index}", argument) for index, argument in enumerate(arguments)]

    def value(vector: Any) -> Any:
        given = zip(names, placed(vector + 0), strict=True)
        return cost.invoke({Slot(name, "argument"): own for name, own in given}).output

    def flat(tree: PyTree) -> Floats:
        return flattened(tree).astype(float)

    differentiate, centre, rng = Differentiator(value), flat(leaves), np.random.default_rng(1)
    reach = np.maximum(np.abs(centre), 0.5)
    # Near the example and far from it, and on both sides of zero, where kinks and signs hide.
    nearby = [centre + spread * reach * rng.uniform(-1, 1, len(centre)) for spread in SPREADS]
    points = [*nearby, *(-point for point in nearby)]
    truths = [
        (point, *differentiate(point))
        for point in points
        if np.isfinite(value_or_nan(value, point))
    ]
    truths = [found for found in truths if np.isfinite(found[1]).all()]
    # At an optimum the gradient is zero but its terms are not; other points show their size.
    typical = np.median([np.abs(slopes) for _, slopes, _ in truths], axis=0)
    typical += 1e-3 * typical.max()
    outputs = [answer(placed(point)) for point, _, _ in truths]
    comparisons = [
        RatioTest(flat(output), slopes, TOLERANCE * (np.abs(slopes) + typical) + doubt)
        for output, (_, slopes, doubt) in zip(outputs, truths, strict=True)
    ]
    standard = f"your cost's gradient, by {differentiate.method}"
    failing = [
        (found[0], c) for found, c in zip(truths, comparisons, strict=True) if not c.agrees().all()
    ]
    if not failing:
        return Finding.right(
            f"The gradient is right: it agrees with {standard}, at {len(truths)} points."
        )

    if not all(np.isfinite(comparison.got).all() for comparison in comparisons):
        mistake, message = "not-finite", "The function returns NaN or infinity."
    elif factor := factors.common_factor(comparisons, factors.USUAL[:6]) or factors.any_constant(
        comparisons
    ):
        mistake = factor.mistake or "unknown"
        message = f"The gradient is {factor} times what it should be."
    elif len(jax.tree.leaves(outputs[0])) == 2 and all(
        c._replace(got=flat(jax.tree.leaves(output)[::-1])).agrees().all()
        for c, output in zip(comparisons, outputs, strict=True)
    ):
        mistake, message = "swapped", "The two derivatives are right, but have changed places."
    else:
        mistake, message = "unknown", "The gradient is wrong, in no way that has a name here."
    point, first = failing[0]
    rows = np.sort(np.argsort(first.agrees(), kind="stable")[:MAX_SHOWN])
    inputs = dict(zip(names, map(shown, placed(point)), strict=True))
    example = Example(
        inputs,
        [components[row] for row in rows],
        first.got[rows],
        first.expected[rows],
        first.agrees()[rows],
    )
    rank = {"unknown": Rank.UNEXPLAINED, "not-finite": Rank.UNEXPLAINED}.get(mistake, Rank.NAMED)
    return Finding(
        "wrong", mistake, f"{message} It was compared with {standard}.", rank, example=example
    )


def _off_zero(leaf: Any) -> Any:
    is_zero = np.asarray(leaf).dtype.kind == "f" and not np.any(leaf)
    return leaf + NUDGE if is_zero else leaf
