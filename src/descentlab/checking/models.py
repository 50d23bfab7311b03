"""The table of models that a function may be for. Adding one is one entry."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from descentlab.maths.losses import IDENTITY, LOSSES
from descentlab.support.options import option
from descentlab.support.types import Floats

#: How a target is handed over: as it is, as −1 and 1, or as a row with a single 1.
Coding = Literal["plain", "signs", "one-hot"]


@dataclass(frozen=True, eq=False)
class CourseModel:
    #: Its name among the losses.
    loss: str
    title: str
    #: The cost and its gradient, as a learner would write them.
    cost: str
    gradient: str
    #: A pattern for the names that speak of it.
    words: str
    codings: tuple[Coding, ...] = ("plain",)
    #: Whether a function may be taken for it just because it fits.
    is_usual: bool = True
    #: For a multiple of the loss: its own name, and the factor.
    alias: str = ""
    factor: float = 1.0

    @property
    def name(self) -> str:
        return self.alias or self.loss

    @property
    def has_classes(self) -> bool:
        return LOSSES[self.loss].has_score_per_class

    @property
    def is_real(self) -> bool:
        """Whether the target may be any number."""
        return LOSSES[self.loss].link is IDENTITY

    def errors(self, scores: Floats, y: Floats) -> Floats:
        return self.factor * np.asarray(LOSSES[self.loss].grad(scores, y, None))

    def predictions(self, scores: Floats) -> Floats:
        return LOSSES[self.loss].link.to_mean(scores)  # type: ignore[return-value]

    def mean_loss(self, scores: Floats, y: Floats) -> float:
        return self.factor * float(LOSSES[self.loss].value(scores, y, None).mean())


# fmt: off
_TABLE = [
    CourseModel("squared", "linear regression", "J = Σ(ŷ − y)²/2m", "Xᵀ(Xθ − y)/m",
                r"linear|lin_?reg|least_?squares|(?<![a-z])(ols|mse)(?![a-z])"),
    CourseModel("logistic", "logistic regression", "the mean log loss", "Xᵀ(σ(Xθ) − y)/m",
                r"logistic|logit|sigmoid|log_?reg|log_?loss|(?<![a-z])bce(?![a-z])",
                ("plain", "signs")),
    CourseModel("softmax", "softmax regression", "the mean cross-entropy", "Xᵀ(softmax(XW) − Y)/m",
                r"softmax|multinomial|multi_?class", ("one-hot", "plain")),
    CourseModel("squared", "linear regression on the mean squared error", "Σ(ŷ − y)²/m",
                "2Xᵀ(Xθ − y)/m", r"(?!)", is_usual=False, alias="mse", factor=2),
    CourseModel("poisson", "Poisson regression", "half the mean deviance", "Xᵀ(exp(Xθ) − y)/m",
                r"poisson", is_usual=False),
    CourseModel("absolute", "least absolute errors", "Σ|ŷ − y|/m", "Xᵀsign(Xθ − y)/m",
                r"(?<![a-z])(mae|lad)(?![a-z])", is_usual=False),
]
# fmt: on
MODELS = {model.name: model for model in _TABLE}
SQUARED = MODELS["squared"]


class Intent(NamedTuple):
    """What a function is meant to be for, so far as that is known before it is tried."""

    model: CourseModel | None
    is_asked: bool

    @classmethod
    def of(cls, name: str, loss: str | None) -> "Intent":
        return cls(MODELS[loss] if loss else next(iter(spoken_of(name)), None), bool(loss))

    @property
    def models(self) -> list[CourseModel]:
        """Those to try. Softmax is often called logistic, and all of them are linear models."""
        usual = [model for model in _TABLE if model.is_usual]
        if self.model is None or (self.model is SQUARED and not self.is_asked):
            return usual
        others = [] if self.is_asked else [model for model in usual if model.has_classes]
        return list(dict.fromkeys([self.model, *others]))

    def how_known(self, model: CourseModel) -> str:
        if model is not self.model:
            return ""
        return f"as {option('loss', model.name)} asked" if self.is_asked else "by its name"


def spoken_of(text: str) -> list[CourseModel]:
    """The most special first: a multinomial logistic model is softmax, and both are linear."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text).lower()
    return [model for model in reversed(_TABLE) if re.search(model.words, text)]
