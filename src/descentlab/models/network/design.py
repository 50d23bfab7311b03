"""A network on a table: its layers' sizes, its scaling and, if it has one, its optimum."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from descentlab.maths.losses import IDENTITY, SEPARABLE
from descentlab.maths.network import Layers
from descentlab.models.common.design import Design
from descentlab.models.common.notes import separation_note, structure_notes
from descentlab.models.common.scaling import round_centre, typical
from descentlab.models.network.model import Network
from descentlab.models.network.softmax import MAX_PARAMETERS, SoftmaxOptimum, softmax_optimum
from descentlab.models.solvers.least_squares import least_squares
from descentlab.problems.task import check_model_size
from descentlab.support.options import option


@dataclass(frozen=True, eq=False, repr=False)
class NetworkDesign(Design):
    """With no hidden layer it is softmax regression. `NetworkProblem` offers it to the loop."""

    #: The width of each hidden layer.
    hidden: tuple[int, ...]

    def __post_init__(self) -> None:
        check_model_size(self.n_parameters)

    def __repr__(self) -> str:
        return self.described_as(self.kind.capitalize())

    @property
    def kind(self) -> str:
        return f"network {'–'.join(map(str, self.sizes))}" if self.hidden else "linear model"

    @property
    def sizes(self) -> list[int]:
        """The features, each hidden layer, and the scores."""
        classes = self.target.levels if self.settings.loss_fn.has_score_per_class else None
        return [self.encoding.width, *self.hidden, len(classes) if classes else 1]

    @property
    def n_parameters(self) -> int:
        return sum((one + self.encoding.intercept) * other for one, other in pairwise(self.sizes))

    def model_notes(self) -> list[str]:
        if self.hidden or not self.origin.rows:
            return []
        structure = least_squares(self.factor, self.encoding.intercept).structure
        notes = structure_notes(structure, self.encoding, self.n_rows, self.settings)
        return [*notes, self._why_unsolved]

    @cached_property
    def target_scale(self) -> tuple[float, float]:
        """(level, spread): a score is level + spread × the network's output, so that a network
        begins near the best constant, and its rates do not depend on the target's unit."""
        loss, (_, y) = self.settings.loss_fn, self.rows
        if loss.has_score_per_class or self.settings.scale == "none":
            return 0.0, 1.0
        spread = typical(y)[1] if loss.is_robust else float(y.std())
        return loss.best_constant(y.mean(), y), (spread or 1.0) if loss.link is IDENTITY else 1.0

    @cached_property
    def solution(self) -> SoftmaxOptimum | None:
        is_offered = self.origin.rows and not self.hidden and self.n_parameters <= MAX_PARAMETERS
        return softmax_optimum(self, self.fitted_rows()) if is_offered else None

    @property
    def _why_unsolved(self) -> str:
        fix = f"Train it: name an {option('optimizer')}, such as adam."
        if self.hidden:
            return f"A network has no exact answer: its cost has many minima. {fix}"
        if self.solution is None:
            return (
                f"An exact softmax fit is offered for up to {MAX_PARAMETERS:,} parameters, and "
                f"this has {self.n_parameters:,}. {fix}"
            )
        return self.why_unbounded

    @property
    def why_unbounded(self) -> str:
        if not self.solution or (escape := self.solution.escape) is None:
            return ""
        fastest = (self.factor.spread[:-1] @ np.abs(escape)).argmax()
        return separation_note(SEPARABLE, escape[:, fastest], self)

    @property
    def certified(self) -> SoftmaxOptimum | None:
        found = self.solution
        return found if found and found.escape is None and found.certificate.is_small else None

    @np.errstate(over="ignore", invalid="ignore")
    def model(self, params: Layers, cost: float) -> Network:
        """With the scaling of the features and of the target moved into its layers."""
        layers = [{name: np.array(own, float) for name, own in layer.items()} for layer in params]
        first, last, (level, spread) = layers[0], layers[-1], self.target_scale
        first["w"] *= self.scaling.gain[:, None]
        centre = round_centre(self.factor) * self.encoding.intercept
        if self.encoding.intercept:
            first["b"] += (centre - self.scaling.centre) @ first["w"]
            last["b"] = level + spread * last["b"]
        last["w"] *= spread
        return Network(centre, list(map(dict, layers)), cost)

    def trained(self, model: Network) -> Layers:
        """The parameters, as trained, of a model with no hidden layer."""
        [layer] = model.layers
        own = {"w": layer["w"] * self.scaling.unit[:, None]}
        if self.encoding.intercept:
            own["b"] = layer["b"] + (self.scaling.centre - model.centre) @ layer["w"]
        return [own]
