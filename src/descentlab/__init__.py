"""An optimiser playground on JAX and optax, where every run is measured against the truth.

>>> import descentlab as dl
>>> race = dl.compare(dl.load("students"))
>>> race.leaderboard

Names are imported on first use, so that an exact fit never pays for importing JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from descentlab.api.description import Description as Description
    from descentlab.api.description import describe as describe
    from descentlab.api.explanation import Explanation as Explanation
    from descentlab.api.explanation import explain as explain
    from descentlab.api.fit import Fit as Fit
    from descentlab.api.fit import load_model as load_model
    from descentlab.api.fit import solve as solve
    from descentlab.api.gradient_check import GradientCheck as GradientCheck
    from descentlab.api.gradient_check import assert_gradient as assert_gradient
    from descentlab.api.gradient_check import check_gradient as check_gradient
    from descentlab.api.grid import Grid as Grid
    from descentlab.api.grid import sweep as sweep
    from descentlab.api.learned import LearnedSchedule as LearnedSchedule
    from descentlab.api.learned import learn_schedule as learn_schedule
    from descentlab.api.objectives import objective as objective
    from descentlab.api.problems import load as load
    from descentlab.api.problems import regression as regression
    from descentlab.api.race import Race as Race
    from descentlab.api.race import compare as compare
    from descentlab.api.run import Run as Run
    from descentlab.api.run import train as train
    from descentlab.api.shrinkage import CoefficientPath as CoefficientPath
    from descentlab.api.shrinkage import coefficient_path as coefficient_path
    from descentlab.api.space import search_space as search_space
    from descentlab.api.suites import Suite as Suite
    from descentlab.api.suites import suite as suite
    from descentlab.studies.terrain import plane as plane
    from descentlab.support.progress import show_progress as show_progress
    from descentlab.training.entrants import tunable as tunable

_NAMES = {
    "api.description": ("Description", "describe"),
    "api.explanation": ("Explanation", "explain"),
    "api.fit": ("Fit", "load_model", "solve"),
    "api.gradient_check": ("GradientCheck", "assert_gradient", "check_gradient"),
    "api.grid": ("Grid", "sweep"),
    "api.learned": ("LearnedSchedule", "learn_schedule"),
    "api.objectives": ("objective",),
    "api.problems": ("load", "regression"),
    "api.race": ("Race", "compare"),
    "api.run": ("Run", "train"),
    "api.shrinkage": ("CoefficientPath", "coefficient_path"),
    "api.space": ("search_space",),
    "api.suites": ("Suite", "suite"),
    "studies.terrain": ("plane",),
    "support.progress": ("show_progress",),
    "training.entrants": ("tunable",),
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
