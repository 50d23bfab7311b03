"""A network as a problem: what it offers to the loop and to reports."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from descentlab.maths.network import Layers, outputs, random_layers
from descentlab.models.network.design import NetworkDesign
from descentlab.problems.problem import Problem, Scales, TableView
from descentlab.problems.task import Task
from descentlab.support.types import Floats

if TYPE_CHECKING:
    from descentlab.models.network.costs import NetworkCosts
    from descentlab.models.network.fit import NetworkFit
    from descentlab.problems.objective import Objective
    from descentlab.support.scripts import Script

#: `fit` trains a network in batches of this size.
USUAL_BATCH = 64


class NetworkProblem(NetworkDesign, Problem[Layers]):
    """Only training needs JAX, so it is imported then."""

    has_model = True

    @property
    def has_random_start(self) -> bool:
        return bool(self.hidden)

    @property
    def start(self) -> Layers:
        return self.start_at(0)

    def start_at(self, seed: int) -> Layers:
        if self.hidden:
            return random_layers(self.sizes, np.random.default_rng([seed, 1]))
        biases = {"b": np.zeros(self.sizes[-1])} if self.encoding.intercept else {}
        return [{"w": np.zeros(self.sizes), **biases}]

    @property
    def optimum(self) -> Layers | None:
        return self.trained(self.certified.model) if self.certified else None

    @property
    def usual_training(self) -> dict[str, Any]:
        usual = {"optimizer": "adam", "schedule": "cosine", "batch_size": USUAL_BATCH}
        return usual if self.hidden else {}

    def solve(self) -> "NetworkFit":
        from descentlab.models.network.fit import NetworkFit

        if self._why_unsolved or not (found := self.solution):
            raise ValueError(self._why_unsolved)
        status = "exact" if self.certified else "approximate"
        return NetworkFit(self, found.model, status, params=self.trained(found.model))

    def fit_at(self, params: Layers, cost: float, status: str) -> "NetworkFit":
        from descentlab.models.network.fit import NetworkFit

        return NetworkFit(self, self.model(params, cost), status, params=params)

    @cached_property
    def _costs(self) -> "NetworkCosts":
        from descentlab.models.network.costs import NetworkCosts

        return NetworkCosts(self.settings, self.encoding.intercept, *self.target_scale)

    @cached_property
    def _objective(self) -> "Objective":
        from descentlab.models.network.costs import objective_of

        return objective_of(self, self._costs, self.start, self.optimum, self.certified)

    @cached_property
    def task(self) -> Task:
        from descentlab.models.network.costs import task_of

        return task_of(self, self._costs, self._objective.task, self.certified)

    @cached_property
    def parameter_names(self) -> list[str]:
        if self.hidden:
            return self._objective.parameter_names
        return [f"{term} → {name}" for term in self.terms for name in self.target.levels or ()]

    @property
    def table_view(self) -> TableView[Layers]:
        def predict(params: Layers, columns: Floats) -> Floats:
            return self.predicted(self.model(params, np.nan).scores(self, columns))

        return self.viewed_with(predict, hidden=list(self.hidden), test_size=0)

    def checked_start(self, start: Any) -> Layers:
        return self._objective.checked_start(start)

    def scales(self, start: Layers) -> Scales:
        return self._objective.scales(start)

    def cost_at(self, points: Floats) -> Floats:
        return self._objective.cost_at(points)

    @property
    def fingerprint(self) -> str:
        return f"{super().fingerprint}{''.join(f'-{width}' for width in self.hidden)}"

    def facts(self) -> dict[str, str]:
        return {
            "Model": self.kind,
            "Rows": f"{self.n_rows:,}",
            "Held-out rows": f"{self.held_out.count if self.held_out else 0:,}",
            "Parameters": f"{self.n_parameters:,}",
            "Scaling": self.settings.scale,
            "Loss": self.settings.loss,
            "Lowest cost": f"{self.certified.model.cost:.10g}" if self.certified else "unknown",
        }

    def write_cost(self, script: "Script") -> None:
        from descentlab.models.common.script import write_data, write_loss

        write_data(self, script)
        script.add(script.definition("outputs", outputs))
        scores = f"outputs(params, {'X[:, 1:]' if self.encoding.intercept else 'X'})"
        if not self.settings.loss_fn.has_score_per_class:
            scores = "{!r} + {!r} * {}[:, 0]".format(*self.target_scale, scores)
        write_loss(self, script, scores, '[layer["w"] for layer in params]')
        if lasso := self.settings.lasso:
            script.add(
                "def prox(params, rate):",
                f"    shrunk = lambda w: w - jnp.clip(w, -rate * {lasso!r}, rate * {lasso!r})",
                '    return [layer | {"w": shrunk(layer["w"])} for layer in params]',
            )
