"""A regression as a problem: what it offers to the loop, to theory and to reports."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from descentlab.data.arrays import floats
from descentlab.models.common.design import factor_of
from descentlab.models.common.provenance import Provenance
from descentlab.models.linear.regression import Regression
from descentlab.problems.problem import LeastSquares, Problem, Quadratic, Scales, TableView
from descentlab.problems.task import Task
from descentlab.support.parallel import checkpoint
from descentlab.support.types import Floats
from descentlab.support.words import counted, listed

if TYPE_CHECKING:
    from descentlab.models.linear.fit import Fit
    from descentlab.support.scripts import Script
    from descentlab.views.document import Plot


class LinearProblem(Regression, Problem[Floats]):
    """Results are imported when they are asked for: a file is parsed while pandas loads."""

    has_model = True

    @cached_property
    def task(self) -> Task:
        from descentlab.models.linear.costs import task_of  # only training needs JAX

        return task_of(self)

    @cached_property
    def float32_task(self) -> Task:
        from descentlab.models.linear.costs import task_of

        return task_of(self, is_double=False)

    @cached_property
    def surrogate(self) -> Task | None:
        from descentlab.models.linear.surrogate import surrogate_for

        return surrogate_for(self.task, self.program)

    def solve(self) -> "Fit":
        from descentlab.models.linear.fit import Fit

        return Fit.exact(self)

    def fit_at(self, params: Floats, cost: float, status: str) -> "Fit":
        from descentlab.models.linear.fit import Fit

        return Fit(self, self.model(params, cost), status)

    def plots(self) -> "dict[str, Plot]":
        from descentlab.models.linear.fit_report import optimum_plots

        return optimum_plots(self)

    @property
    def table_view(self) -> TableView[Floats]:
        return self.viewed_with(self.predict)

    def write_cost(self, script: "Script") -> None:
        from descentlab.models.common.script import write_data, write_loss

        write_data(self, script)
        write_loss(
            self, script, "X @ params", "[params[1:]]" if self.encoding.intercept else "[params]"
        )
        if self.settings.lasso:
            free = ".at[0].set(0)" if self.encoding.intercept else ""
            script.add(
                "def prox(params, rate):",
                f"    limit = rate * jnp.full({self.start.size}, {self.settings.lasso!r}){free}",
                "    return params - jnp.clip(params, -limit, limit)",
            )

    def quadratic(self, start: Floats) -> Quadratic | None:
        if not (self.settings.is_quadratic and self.rank):
            return None
        flat = 0 if self.settings.ridge else len(start) - self.rank
        return Quadratic(self.spectrum_from(start), self.trained(self.best), self.best.cost, flat)

    @property
    def least_squares(self) -> LeastSquares | None:
        if not self.settings.is_quadratic:
            return None
        return LeastSquares(*self.rows, self.dataset.numbering)

    def resampled(self, seed: int) -> Self:
        drawn = np.random.default_rng(seed).integers(self.n_rows, size=self.n_rows)
        rows = self.dataset.subset(np.bincount(drawn, minlength=self.n_rows))
        return replace(self, origin=Provenance(self.name), factor=factor_of(rows, self.encoding))

    def checked_start(self, start: Any) -> Floats:
        theta = floats("start", start)
        if theta.size != self.start.size or not np.isfinite(theta).all():
            raise ValueError(
                f"start must be {counted(self.start.size, 'finite number')}, for "
                f"{listed(self.parameter_names)}; it has shape {theta.shape}."
            )
        return theta.ravel()

    def scales(self, start: Floats) -> Scales:
        X, _ = self.reduced
        curvature = np.linalg.eigvalsh((X @ X.T if len(X) < X.shape[1] else X.T @ X) / len(X))[-1]
        curvature *= self.settings.loss_fn.usual_curvature(self.program.X @ start, self.program.y)
        distance = 1.0 if self.optimum is None else np.abs(self.optimum - start).max(initial=0)
        return Scales((curvature + self.settings.ridge) or 1.0, distance or 1.0)

    def facts(self) -> dict[str, str]:
        facts = {
            "Rows": f"{self.n_rows:,}",
            "Parameters": f"{self.start.size:,}",
            "Scaling": self.settings.scale,
            "Loss": self.settings.loss,
            "Lowest cost": "unknown" if self.optimum is None else f"{self.best.cost:.10g}",
            "Condition number": f"{self.spectrum.condition_number:,.6g}",
        }
        if self.settings.is_quadratic and self.rank:
            facts["Largest stable rate for gd"] = f"{2 / self.eigenvalues[0]:.6g}"
        return facts

    def cost_at(self, points: Floats) -> Floats:
        program, loss = self.program, self.settings.loss_fn
        X, y, costs = program.X, program.y, []
        some = np.array_split(points, len(points) * len(y) // 2**18 + 1)
        with np.errstate(over="ignore", invalid="ignore"):
            for part in some:
                checkpoint()
                costs.append(loss.value(part @ X.T, y, program.delta).mean(axis=1))
        return (
            np.concatenate(costs) + points**2 @ program.ridge / 2 + np.abs(points) @ program.lasso
        )
