"""Why a run did not converge, in a sentence or two."""

from descentlab.maths.theory import largest_stable_rate
from descentlab.training.conditions import Conditions
from descentlab.training.optimizer import Optimizer
from descentlab.training.trials import Outcomes, Trials


def advice(
    conditions: Conditions, optimizer: Optimizer, trial: Trials, outcomes: Outcomes
) -> list[str]:
    if outcomes.status[0] != "diverged" or optimizer.identity not in ("gd", "momentum", "nesterov"):
        return []
    limit = largest_stable_rate(
        conditions.problem.scales(conditions.start).curvature,
        trial.settings.get("momentum", 0.0),
        trial.settings.get("nesterov", False),
    )
    return [f"The largest stable rate is {limit:.5g}, and this run used {trial.rates[0]:.5g}."]
