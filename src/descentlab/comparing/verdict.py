"""A comparison's result in sentences."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from descentlab.comparing.comparison import Comparison
from descentlab.comparing.scoring import Scored
from descentlab.comparing.speedup import SETTLED, baseline_of, speedup
from descentlab.support.options import option
from descentlab.support.words import counted, exactly, listed, with_article

MAX_LEADERS = 3


def verdict(comparison: Comparison) -> str:
    best, criterion = comparison.results[0], comparison.config.criterion
    budget = counted(comparison.config.steps, "step")
    if best.has_failed:
        if criterion.has_tolerance:
            return f"Nobody reached the tolerance in {budget}: every contestant diverged or raised."
        return (
            f"Nobody has a result after {budget}: every contestant diverged, raised, or ended with "
            f"{with_article(criterion.words)} that is not finite."
        )
    if criterion.goal is not None and not best.keys[1]:
        start, side = criterion.sign * best.curve()[0], "least" if criterion.maximize else "most"
        verdict = (
            f"The start, with {with_article(criterion.words)} of {start:.4g}, already meets the "
            f"goal of at {side} {exactly(criterion.goal)}, so there is no race."
        )
        way = "lower" if criterion.maximize else "higher"
        fix = option("maximize", not criterion.maximize)
        return verdict + (f" If {way} is better, pass {fix}." if criterion.is_metric else "")
    sentences = [f"{_outcome(comparison, budget)}.", *_speedups(comparison), *_caveats(comparison)]
    return " ".join(filter(None, [*sentences, _lead_changes(comparison), _noise(comparison)]))


def _outcome(comparison: Comparison, budget: str) -> str:
    best, criterion = comparison.results[0], comparison.config.criterion
    winners = [result for result in comparison.results if result.rank == 1]
    who, is_one = listed((result.label for result in winners), most=4), len(winners) == 1
    target = f"{best.run.tolerance:.2g}" if criterion.goal is None else exactly(criterion.goal)
    metric = with_article(criterion.words)
    if best.has_arrived:
        steps = counted(int(winners[-1].keys[1]), "step")
        if best.keys[1] < winners[-1].keys[1]:
            steps = f"{best.keys[1]:,.0f} to {steps}"
        outcome = (
            f"{who} {'wins' if is_one else 'tie'} at a budget of {budget}, reaching {metric} of "
            f"{target} in {steps}"
        )
        if criterion.has_tolerance:
            outcome += " and staying under it to the end"
        others = comparison.results[len(winners) :]
        if others and others[0].has_arrived:
            outcome += f"; next is {others[0].label}, in {int(others[0].keys[1]):,}"
        return outcome
    digits = 2 if criterion.is_gap else 4 if criterion.is_held_out else 6
    ends = (f"{criterion.sign * own.keys[2]:.{digits}g}" for own in (best, winners[-1]))
    levels = " to ".join(dict.fromkeys(ends))
    if criterion.counts_steps:
        return (
            f"Nobody reached the {'tolerance' if criterion.has_tolerance else 'goal'} of {target} "
            f"in {budget}; {who} {'came' if is_one else 'tie for'} closest, with {metric} of "
            f"{levels}"
        )
    opening = f"The final {criterion.words}"
    if criterion.is_held_out:
        opening = f"The {criterion.words} on the held-out rows"
    elif comparison.config.task.minimum is None:
        opening = "The minimum is unknown, so the final cost"
    return (
        f"{opening} decides: after {budget}, {who} {'is' if is_one else 'tie for'} "
        f"{'highest' if criterion.maximize else 'lowest'}, at {levels}"
    )


def _speedups(comparison: Comparison) -> Iterator[str]:
    """For the best that is not Adam, and the best of each of the user's own."""
    criterion, adam = comparison.config.criterion, baseline_of(comparison.results)
    if adam is None:
        return
    rivals = [own for own in comparison.results if own.optimizer != adam.optimizer]
    if not comparison.seeds:
        # Costs that have all settled tie, and then it is the quickest that is worth naming.
        rivals.sort(key=lambda own: (own.rank, -(speedup(own, adam) or [0])[0]))
    yours = [own for own in rivals if own.tuned.contestant.optimizer.is_users]
    shown = {own.optimizer: own for own in reversed([*rivals[:1], *yours])}
    mark = f"the worse final {criterion.words} of the two"
    if adam.has_arrived:
        mark = "the tolerance" if criterion.has_tolerance else "the goal"
    for result in [own for own in rivals if shown.get(own.optimizer) is own][:MAX_LEADERS]:
        if result.has_failed or not (found := speedup(result, adam)):
            continue
        opening = f"Against tuned {adam.label}, in steps to {mark}, {result.label}"
        if not found.high:
            yield f"{opening} has no speed-up: it does not get there."
            continue
        spread = f"{found.low:.3g}× to {found.high:.3g}×"
        over = "seeds" if comparison.seeds else "nudges to the rate"
        spread = f"95% interval {spread}" if found.is_interval else f"{spread} over the {over}"
        spread = f"the same over all the {over}" if found.low == found.high else spread
        spread += "" if found.low else ", where 0 is never getting there"
        yield f"{opening} has a speed-up of {found.median:.3g}× ({spread})."


def _caveats(comparison: Comparison) -> Iterator[str]:
    results = comparison.results
    if loose := [result.label for result in results if result.holds is False]:
        yield (
            f"Run on for as long again, {listed(loose, most=4)} "
            f"{'does' if len(loose) == 1 else 'do'} not hold: the gap rises back over the "
            "tolerance."
        )
    unsure = [
        r.label
        for r in results
        if r.rank == 1 and r.has_arrived and np.isinf(r.replicate_keys[1].max())
    ]
    if unsure:
        change = "another seed or a nudge" if comparison.seeds else "a nudge"
        target = "tolerance" if comparison.config.criterion.has_tolerance else "goal"
        yield f"With {change} to the rate, {listed(unsure, most=4)} can miss the {target}."


def noise_floor(comparison: Comparison) -> float | None:
    """The gap around which the best constant rate ends up, if noise keeps it from zero."""
    constant = [r for r in comparison.results if r.schedule == "constant" and not r.has_failed]
    is_noisy = comparison.config.is_noisy and constant and comparison.config.criterion.has_tolerance
    if not is_noisy or constant[0].has_arrived:
        return None
    is_late = constant[0].seeds.steps >= 0.9 * comparison.config.steps
    return min(float(np.median(result.curve()[is_late])) for result in constant)


def _noise(comparison: Comparison) -> str:
    floor = noise_floor(comparison)
    if floor is None:
        return ""
    size = comparison.config.batch_size
    opening = f"With batches of {size:,}, the" if size else "The"
    sentence = f"{opening} best constant rate ends near {floor:.2g}, its noise floor"
    decaying = [result for result in comparison.results if result.schedule != "constant"]
    if decaying and decaying[0].curve()[-1] < floor:
        sentence += f"; {decaying[0].label} gets under it, to {decaying[0].curve()[-1]:.2g}"
    return f"{sentence}."


class _Lead(NamedTuple):
    """Steps from the first to the last of which nobody's curve is under the leader's."""

    leader: Scored
    first: int
    last: int


def _lead_changes(comparison: Comparison) -> str:
    results = [result for result in comparison.results if not result.run.error]
    leads = _leads(results) if len(results) > 1 else []
    if len(leads) < 2:
        return f"The lead never changes hands before step {leads[0].last:,}." if leads else ""
    # The last, and the longest of the others on a log axis.
    others = [lead for lead in leads if lead.leader is not leads[-1].leader]
    lasting = [lead for lead in others if lead.last > lead.first] or others[:1]
    longest = sorted(lasting, key=lambda lead: (lead.first + 1) / (lead.last + 1))
    longest = [
        next(s for s in longest if s.leader is own)
        for own in dict.fromkeys(s.leader for s in longest)
    ]
    shown = sorted([*longest[: MAX_LEADERS - 1], leads[-1]], key=lambda lead: lead.first)
    if len(shown) < 2:
        return ""
    claims = [
        f"{lead.leader.label} leads "
        + (
            f"at step {lead.first:,}"
            if lead.first == lead.last
            else f"from step {lead.first:,} to {lead.last:,}"
        )
        for lead in shown
    ]
    return f"The lead changes hands: {listed(claims)}."


def _leads(results: list[Scored]) -> list[_Lead]:
    """Up to where the winner arrives, or the lowest cost settles: after that nothing is a lead."""
    best, steps = results[0], results[0].seeds.steps
    curves = np.nan_to_num([result.curve() for result in results], nan=np.inf)
    last, lowest = best.keys[1], curves.min(axis=0)
    if not best.run.criterion.counts_steps:
        is_settled = np.abs(lowest - lowest[-1]) <= SETTLED * abs(lowest[0] - lowest[-1])
        last = steps[is_settled.argmax()]
    # Where each is one run, a lead must last between the checkpoints too.
    whole = np.array([result.run.curves[:, 0] for result in results])
    is_behind = (whole > np.fmin.reduce(whole)) & (not best.config.is_random)
    leads: list[_Lead] = []
    leader = None
    for step, heights in zip(steps.tolist(), curves.T, strict=True):
        if not 0 < step <= last:
            continue
        is_ahead = leader is not None and heights[leader] == heights.min()
        if is_ahead and not is_behind[leader, leads[-1].last : step].any():
            leads[-1] = leads[-1]._replace(last=step)
        else:
            leader = int(heights.argmin())
            leads.append(_Lead(results[leader], step, step))
    return leads
