"""A comparison's result in sentences."""

from itertools import groupby

import numpy as np

from descentlab.comparing.comparison import Comparison
from descentlab.comparing.ranking import RankedResult
from descentlab.support.words import counted, listed

MAX_LEADERS = 3


def verdict(comparison: Comparison) -> str:
    best = comparison.results[0]
    budget = counted(comparison.config.steps, "step")
    if best.has_failed:
        return f"Nobody reached the tolerance in {budget}: every contestant diverged or raised."
    winners = [result for result in comparison.results if result.rank == 1]
    who = listed((result.label for result in winners), most=4)
    is_one, final = len(winners) == 1, best.curve()[-1]
    tolerance = f"{best.scored.tolerance:.2g}"
    if best.has_converged:
        outcome = (
            f"{who} {'wins' if is_one else 'tie'} at a budget of {budget}, reaching a gap of "
            f"{tolerance} in {counted(int(best.keys[1]), 'step')} and staying under it"
        )
        others = comparison.results[len(winners) :]
        if others and others[0].has_converged:
            outcome += f"; next is {others[0].label}, in {int(others[0].keys[1]):,}"
    elif best.scored.goal:
        outcome = (
            f"Nobody reached the tolerance of {tolerance} in {budget}; {who} "
            f"{'came' if is_one else 'tie for'} closest, with a gap of {final:.2g}"
        )
    else:
        outcome = (
            f"The minimum is unknown, so the final cost decides: after {budget}, {who} "
            f"{'is' if is_one else 'tie for'} lowest, at {final:.6g}"
        )
    return " ".join(filter(None, [f"{outcome}.", _lead(comparison), _noise(comparison)]))


def noise_floor(comparison: Comparison) -> float | None:
    """The gap around which the best constant rate ends up, if minibatches keep it from zero."""
    constant = [
        result
        for result in comparison.results
        if result.tuned.schedule.name == "constant" and not result.has_failed
    ]
    if not (comparison.seeds and constant and constant[0].scored.goal) or constant[0].has_converged:
        return None
    is_late = constant[0].scored.steps >= 0.9 * comparison.config.steps
    return min(float(np.median(result.curve()[is_late])) for result in constant)


def _noise(comparison: Comparison) -> str:
    floor = noise_floor(comparison)
    if floor is None:
        return ""
    sentence = (
        f"With batches of {comparison.config.batch_size:,}, the best constant rate ends near "
        f"{floor:.2g}, its noise floor"
    )
    decaying = [s for s in comparison.results if s.tuned.schedule.name != "constant"]
    if decaying and decaying[0].curve()[-1] < floor:
        sentence += f"; {decaying[0].label} gets under it, to {decaying[0].curve()[-1]:.2g}"
    return f"{sentence}."


def _lead(comparison: Comparison) -> str:
    running = [result for result in comparison.results if not result.has_failed]
    if len(running) < 2 or running[0].keys[1] == 0:
        return ""
    spells = _spells(running)
    if len(spells) == 1:
        return "The lead never changes hands."
    leaders = [f"{spells[0][0].label} leads at first"] + [
        f"{result.label} from step {step:,}" for result, step in spells[1:]
    ]
    return f"The lead changes hands: {', '.join(leaders)}."


def _spells(running: list[RankedResult]) -> list[tuple[RankedResult, int]]:
    """Each leader, with the step at which it takes over. A dip that does not last is no lead."""
    steps = running[0].scored.steps[1:]
    curves = np.array([result.curve()[1:] for result in running])
    lasting = np.maximum.accumulate(curves[:, ::-1], axis=1)[:, ::-1]
    if goal := running[0].scored.goal:
        lasting = np.maximum(lasting, goal)
    leader = lasting.argmin(axis=0)
    starts = np.flatnonzero(np.diff(leader, prepend=-1))
    # Keep the first and last spells, and the longest of the others on a log axis.
    lengths = np.diff(np.log(np.append(steps[starts], np.inf)))
    lengths[0] = np.inf
    kept = np.sort(starts[np.argsort(-lengths)[:MAX_LEADERS]])
    return [
        (running[index], int(steps[next(positions)]))
        for index, positions in groupby(kept, key=lambda position: leader[position])
    ]
