"""A comparison's result in sentences."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from descentlab.comparing.comparison import Comparison
from descentlab.comparing.scoring import Scored
from descentlab.support.words import counted, listed

MAX_LEADERS = 3


def verdict(comparison: Comparison) -> str:
    best = comparison.results[0]
    budget = counted(comparison.config.steps, "step")
    if best.has_failed:
        return f"Nobody reached the tolerance in {budget}: every contestant diverged or raised."
    winners = [result for result in comparison.results if result.rank == 1]
    who = listed((result.label for result in winners), most=4)
    is_one, tolerance = len(winners) == 1, f"{best.run.tolerance:.2g}"
    if best.has_converged:
        steps = counted(int(winners[-1].keys[1]), "step")
        outcome = (
            f"{who} {'wins' if is_one else 'tie'} at a budget of {budget}, reaching a gap of "
            f"{tolerance} in {_span(f'{best.keys[1]:,.0f}', steps)} and staying under it to the end"
        )
        others = comparison.results[len(winners) :]
        if others and others[0].has_converged:
            outcome += f"; next is {others[0].label}, in {int(others[0].keys[1]):,}"
    elif best.run.goal:
        gaps = _span(*(f"{result.keys[2]:.2g}" for result in (best, winners[-1])))
        outcome = (
            f"Nobody reached the tolerance of {tolerance} in {budget}; {who} "
            f"{'came' if is_one else 'tie for'} closest, with a gap of {gaps}"
        )
    else:
        costs = _span(*(f"{result.keys[2]:.6g}" for result in (best, winners[-1])))
        outcome = (
            f"The minimum is unknown, so the final cost decides: after {budget}, {who} "
            f"{'is' if is_one else 'tie for'} lowest, at {costs}"
        )
    sentences = [f"{outcome}.", *_caveats(comparison), _lead(comparison), _noise(comparison)]
    return " ".join(filter(None, sentences))


def _span(first: str, last: str) -> str:
    return last if last.split()[0] == first else f"{first} to {last}"


def _caveats(comparison: Comparison) -> Iterator[str]:
    results = comparison.results
    if loose := [result.label for result in results if result.holds is False]:
        yield (
            f"Run on for as long again, {listed(loose, most=4)} "
            f"{'does' if len(loose) == 1 else 'do'} not hold: the gap rises back over the "
            "tolerance."
        )
    unsure = [
        r.label for r in results if r.rank == 1 and r.has_converged and np.isinf(r.steps.max())
    ]
    if unsure:
        change = "another seed or a nudge" if comparison.seeds else "a nudge"
        yield f"With {change} to the rate, {listed(unsure, most=4)} can miss the tolerance."


def noise_floor(comparison: Comparison) -> float | None:
    """The gap around which the best constant rate ends up, if minibatches keep it from zero."""
    constant = [r for r in comparison.results if r.schedule == "constant" and not r.has_failed]
    is_noisy = comparison.config.batch_size and constant and constant[0].run.goal
    if not is_noisy or constant[0].has_converged:
        return None
    is_late = constant[0].seeds.steps >= 0.9 * comparison.config.steps
    return min(float(np.median(result.curve()[is_late])) for result in constant)


def _noise(comparison: Comparison) -> str:
    floor = noise_floor(comparison)
    if floor is None:
        return ""
    sentence = (
        f"With batches of {comparison.config.batch_size:,}, the best constant rate ends near "
        f"{floor:.2g}, its noise floor"
    )
    decaying = [result for result in comparison.results if result.schedule != "constant"]
    if decaying and decaying[0].curve()[-1] < floor:
        sentence += f"; {decaying[0].label} gets under it, to {decaying[0].curve()[-1]:.2g}"
    return f"{sentence}."


class _Spell(NamedTuple):
    """Steps from the first to the last of which nobody's curve is under the leader's."""

    leader: Scored
    first: int
    last: int


def _lead(comparison: Comparison) -> str:
    results = [result for result in comparison.results if not result.run.error]
    spells = _spells(results) if len(results) > 1 else []
    if len(spells) < 2:
        return f"The lead never changes hands before step {spells[0].last:,}." if spells else ""
    # The last, and the longest of the others on a log axis.
    others = [spell for spell in spells if spell.leader is not spells[-1].leader]
    lasting = [spell for spell in others if spell.last > spell.first] or others[:1]
    longest = sorted(lasting, key=lambda spell: (spell.first + 1) / (spell.last + 1))
    shown = sorted([*longest[: MAX_LEADERS - 1], spells[-1]], key=lambda spell: spell.first)
    claims = [
        f"{spell.leader.label} leads "
        + (
            f"at step {spell.first:,}"
            if spell.first == spell.last
            else f"from step {spell.first:,} to {spell.last:,}"
        )
        for spell in shown
    ]
    return f"The lead changes hands: {listed(claims)}."


def _spells(results: list[Scored]) -> list[_Spell]:
    """Up to where the winner arrives: under the tolerance, a smaller gap is no lead."""
    steps = results[0].seeds.steps
    curves = np.nan_to_num([result.curve() for result in results], nan=np.inf)
    spells: list[_Spell] = []
    leader = None
    for step, heights in zip(steps.tolist(), curves.T, strict=True):
        if not 0 < step <= results[0].keys[1]:
            continue
        if leader is not None and heights[leader] == heights.min():
            spells[-1] = spells[-1]._replace(last=step)
        else:
            leader = int(heights.argmin())
            spells.append(_Spell(results[leader], step, step))
    return spells
