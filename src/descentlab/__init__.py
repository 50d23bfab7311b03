"""An optimiser playground on JAX and optax, where every run is measured against the truth.

>>> import descentlab as dl
>>> race = dl.compare(dl.load("students"))
>>> race.leaderboard

Names are imported on first use, so that an exact fit never pays for importing JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from descentlab.api.check_gradient import assert_gradient as assert_gradient
    from descentlab.api.check_gradient import check_gradient as check_gradient
    from descentlab.api.coefficient_path import coefficient_path as coefficient_path
    from descentlab.api.compare import compare as compare
    from descentlab.api.describe import describe as describe
    from descentlab.api.explain import explain as explain
    from descentlab.api.grade import grade as grade
    from descentlab.api.learn_schedule import learn_schedule as learn_schedule
    from descentlab.api.load import load as load
    from descentlab.api.load_model import load_model as load_model
    from descentlab.api.objective import objective as objective
    from descentlab.api.optimizer import optimizer as optimizer
    from descentlab.api.plane import plane as plane
    from descentlab.api.regression import regression as regression
    from descentlab.api.schedule import schedule as schedule
    from descentlab.api.search_space import search_space as search_space
    from descentlab.api.solve import solve as solve
    from descentlab.api.suite import suite as suite
    from descentlab.api.sweep import sweep as sweep
    from descentlab.api.train import train as train
    from descentlab.checking.grading import Grades as Grades
    from descentlab.checking.result import GradientCheck as GradientCheck
    from descentlab.comparing.grid import Grid as Grid
    from descentlab.comparing.race import Race as Race
    from descentlab.comparing.suite import Suite as Suite
    from descentlab.models.linear.description import Description as Description
    from descentlab.models.linear.fit import Fit as Fit
    from descentlab.models.linear.penalty_path import CoefficientPath as CoefficientPath
    from descentlab.models.network.fit import NetworkFit as NetworkFit
    from descentlab.optimizers.resolve import tunable as tunable
    from descentlab.playground.play import play as play
    from descentlab.problems.problem import Problem as Problem
    from descentlab.support.progress import show_progress as show_progress
    from descentlab.theory.explanation import Explanation as Explanation
    from descentlab.theory.learned import LearnedSchedule as LearnedSchedule
    from descentlab.training.run import Run as Run

_NAMES = {
    "api.check_gradient": ("assert_gradient", "check_gradient"),
    "api.coefficient_path": ("coefficient_path",),
    "api.compare": ("compare",),
    "api.describe": ("describe",),
    "api.explain": ("explain",),
    "api.grade": ("grade",),
    "api.learn_schedule": ("learn_schedule",),
    "api.load": ("load",),
    "api.load_model": ("load_model",),
    "api.objective": ("objective",),
    "api.optimizer": ("optimizer",),
    "api.plane": ("plane",),
    "api.regression": ("regression",),
    "api.schedule": ("schedule",),
    "api.search_space": ("search_space",),
    "api.solve": ("solve",),
    "api.suite": ("suite",),
    "api.sweep": ("sweep",),
    "api.train": ("train",),
    "checking.grading": ("Grades",),
    "checking.result": ("GradientCheck",),
    "comparing.grid": ("Grid",),
    "comparing.race": ("Race",),
    "comparing.suite": ("Suite",),
    "models.linear.description": ("Description",),
    "models.linear.fit": ("Fit",),
    "models.linear.penalty_path": ("CoefficientPath",),
    "models.network.fit": ("NetworkFit",),
    "optimizers.resolve": ("tunable",),
    "playground.play": ("play",),
    "problems.problem": ("Problem",),
    "support.progress": ("show_progress",),
    "theory.explanation": ("Explanation",),
    "theory.learned": ("LearnedSchedule",),
    "training.run": ("Run",),
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}

__all__ = sorted(_HOMES)
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'descentlab' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"descentlab.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
