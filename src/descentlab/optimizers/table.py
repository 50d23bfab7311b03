"""The table of optimisers. Adding one is one entry."""

from dataclasses import replace
from functools import partial
from typing import Any

from descentlab.optimizers import recipes, rules
from descentlab.optimizers.equivalents import (
    adagrad_as_gd,
    on_vectors_as,
    rmsprop_as_adagrad,
    same_as,
)
from descentlab.optimizers.optimizer import Optimizer
from descentlab.optimizers.ranges import Range, first_moment, second_moment
from descentlab.optimizers.recipes import Recipe
from descentlab.optimizers.units import RateUnit

ADAM = {"b1": first_moment(), "b2": second_moment()}
MOMENTUM = {"momentum": first_moment()}
#: Optax decays weights by default in some methods, which would have them minimise another cost.
NO_DECAY = {"weight_decay": 0.0}
LINE_SEARCH = ("value", "grad", "value_fn")
#: The absolute numbers that methods with each kind of rate hold, unless their entry says otherwise.
USUAL_CONSTANTS = {"curvature": "none", "distance": "epsilon", "ratio": "epsilon"}


def _optax(
    recipe: str | Recipe, unit: RateUnit, ranges: dict[str, Range], summary: str, **facts: Any
) -> Optimizer:
    recipe = Recipe(recipe) if isinstance(recipe, str) else recipe
    name = facts.pop("name", recipe.path.removeprefix("contrib."))
    facts.setdefault("constants", USUAL_CONSTANTS.get(unit, "steps"))
    return Optimizer(
        name, summary, partial(recipe.rule, unit), name, unit, ranges, recipe=recipe, **facts
    )


def _schedule_free(base: str) -> Recipe:
    usage = "Report optax.contrib.schedule_free_eval_params({state}, params)."
    return Recipe(f"contrib.schedule_free_{base}", needs_injection=True, usage=usage)


def _log(low: float, high: float, default: float, distance: int = 0, curvature: int = 0) -> Range:
    """`low` and `high` are in units of these powers of the problem's distance and curvature."""
    if not (distance or curvature):
        return Range(low, high, default, "log")
    return Range(
        low, high, default, "log", unit=lambda s: s.distance**distance * s.curvature**curvature
    )


# fmt: off
_TABLE = [
    Optimizer("gd", "Plain gradient descent, written by hand.",
              rules.gradient_descent, "gd", "curvature"),
    _optax("sgd", "curvature", {}, "Optax's plain gradient descent: the same steps as gd.",
           equivalent=same_as("gd")),
    _optax("sgd", "curvature", MOMENTUM, "Heavy ball: steps along a decaying sum of gradients.",
           name="momentum", equivalent=same_as("gd", unless="momentum")),
    _optax("sgd", "curvature", MOMENTUM, "Momentum that looks one step ahead.",
           name="nesterov", presets={"nesterov": True},
           equivalent=same_as("gd", unless="momentum")),
    Optimizer("ista", "Proximal gradient descent: gd that gives a lasso exact zeros.",
              rules.proximal_descent, "ista", "curvature", equivalent=same_as("gd")),
    Optimizer("fista", "Proximal gradient descent with Nesterov's acceleration.",
              rules.fista, "fista", "curvature"),
    _optax("optimistic_gradient_descent", "curvature", {"beta": Range(0, 2, 1, "linear")},
           "Adds the latest change in the gradient to each step."),
    _optax(Recipe("noisy_sgd", recipes.seeded), "curvature", {"eta": _log(1e-12, 1e-2, 0.01, 2, 2)},
           "Gradient descent with fading Gaussian noise.", constants="steps"),
    _optax(Recipe("lookahead", recipes.lookahead, adapter=rules.fast_and_slow,
                  usage="Train optax.LookaheadParams: differentiate .fast and report .slow."),
           "curvature", {"slow_step_size": Range(0.1, 1, 0.5, "linear")},
           "Every 5 steps of gradient descent, moves slow weights part of the way.",
           presets={"sync_period": 5}),
    _optax(Recipe("contrib.sam", recipes.sam, ("grad_fn",), waits=True), "curvature",
           {"rho": _log(1e-7, 0.1, 0.05, 1)},
           "Sharpness-aware: descends by the gradient a distance rho uphill.",
           gradients_per_step=2, constants="steps"),

    _optax("adagrad", "distance", {"initial_accumulator_value": _log(1e-10, 10, 0.1, 2, 2)},
           "Divides by the root of all squared gradients so far.", smallest_gradient=0.1**0.5,
           equivalent=adagrad_as_gd),
    _optax("rmsprop", "distance", {"decay": second_moment(0.9, rate_power=0.5)},
           "Divides by a running root mean square of the gradient.", smallest_gradient=1e-4,
           equivalent=rmsprop_as_adagrad),
    _optax("adadelta", "unknown", {"rho": second_moment(0.9)},
           "RMSprop scaled by the size of its own recent steps."),
    _optax(Recipe("sm3", adapter=recipes.on_vectors, needs_injection=True), "distance", MOMENTUM,
           "Adagrad that shares statistics to save memory.", smallest_gradient=1e-4),
    _optax("contrib.madgrad", "unknown", MOMENTUM, "Adagrad by dual averaging, with momentum."),

    _optax("adam", "distance", ADAM, "Momentum divided by a running root mean square."),
    _optax("adamw", "distance", ADAM, "Adam with decoupled weight decay, off unless asked for.",
           presets=NO_DECAY, equivalent=same_as("adam", unless="weight_decay")),
    _optax("nadam", "distance", ADAM, "Adam with Nesterov momentum."),
    _optax("nadamw", "distance", ADAM, "Nadam with weight decay, off unless asked for.",
           presets=NO_DECAY, equivalent=same_as("nadam", unless="weight_decay")),
    _optax("adamax", "distance", ADAM, "Adam that divides by the largest recent gradient."),
    _optax("adamaxw", "distance", ADAM, "Adamax with weight decay, off unless asked for.",
           presets=NO_DECAY, equivalent=same_as("adamax", unless="weight_decay")),
    _optax("amsgrad", "distance", ADAM, "Adam whose divisor never shrinks."),
    _optax("adabelief", "distance", ADAM, "Adam that divides by how much the gradient varies."),
    _optax("radam", "unknown", ADAM, "Adam that takes momentum steps until its divisor settles."),
    _optax("yogi", "distance", ADAM, "Adam whose divisor changes by addition.",
           smallest_gradient=2e-3),
    _optax("adan", "distance", {"b1": first_moment(0.98), "b2": first_moment(0.92),
                                "b3": second_moment(0.99)},
           "Adam with a second average, of changes in the gradient.", smallest_gradient=1e-4,
           note="differs from the paper in optax 0.2.9, which weights the change in the gradient "
                "by 1 − b2 where the paper has b2"),
    _optax("novograd", "distance", {"b1": first_moment(), "b2": second_moment(0.25)},
           "Momentum on gradients divided by each array's running norm.", smallest_gradient=1e-6),
    _optax("optimistic_adam_v2", "distance", ADAM, "Adam with the optimistic correction."),
    _optax("contrib.acprop", "distance", ADAM, "AdaBelief whose divisor leaves out this step.",
           constants="steps"),
    _optax("contrib.adopt", "distance", {"b1": first_moment(), "b2": second_moment(0.9999)},
           "Adam that divides before it averages. Its first step is zero.", smallest_gradient=1e-6),
    _optax("contrib.ademamix", "distance", ADAM | {"alpha": _log(1e-3, 10, 5)},
           "Adam with a second, much slower momentum."),
    _optax("contrib.simplified_ademamix", "distance",
           {"b1": first_moment(0.99), "b2": second_moment(0.95)}, "AdEMAMix with one momentum."),
    _optax(Recipe("contrib.sophia", extras=("obj_fn",)), "distance",
           {"b1": first_moment(0.965), "gamma": _log(1e-4, 1e2, 0.01, 1)},
           "Clipped steps, divided by an estimate of the Hessian's diagonal.",
           presets=NO_DECAY, constants="steps",
           gradients_per_step=1.2),  # a Hessian product every tenth step
    _optax("contrib.muon", "distance",
           {"beta": first_moment(0.95), "adam_b1": first_moment(), "adam_b2": second_moment()},
           "Orthogonalised momentum on matrices; nadam on vectors.",
           equivalent=on_vectors_as("nadam", "adam_")),
    _optax(Recipe("contrib.galore", recipes.galore), "distance", ADAM,
           "Adam in a low-rank subspace on matrices; adam on vectors.",
           equivalent=on_vectors_as("adam")),

    _optax("sign_sgd", "distance", {}, "Moves every parameter by the rate, downhill.",
           constants="none"),
    _optax("signum", "distance", {"beta": first_moment()}, "Steps by the sign of the momentum.",
           constants="none"),
    _optax("lion", "distance", {"b1": first_moment(), "b2": first_moment(0.99)},
           "Steps by the sign of a blend of gradient and momentum.", presets=NO_DECAY,
           constants="none"),
    _optax("rprop", "distance", {"eta_minus": Range(0.1, 0.9, 0.5, "linear"),
                                 "eta_plus": Range(1.01, 2, 1.2, "linear")},
           "A step size a parameter, grown while its gradient keeps its sign.",
           no_schedule="it reads its rate only once, as its first step size",
           # Optax keeps steps between 1e-6 and 50, whatever the parameters' unit.
           distances={"min_step_size": 1e-10, "max_step_size": 50}, constants="none",
           note="differs from the paper in optax 0.2.9, which applies each step one iteration "
                "late"),

    _optax("lars", "ratio", MOMENTUM, "Momentum with steps in proportion to each array's norm.",
           needs_size=True, constants="none"),
    _optax("lamb", "ratio", ADAM, "Adam with steps in proportion to each array's norm.",
           needs_size=True),
    _optax("fromage", "ratio", {}, "Steps in proportion to each array's norm, and always shrinks.",
           needs_size=True, constants="steps"),
    _optax(Recipe("adafactor", recipes.adafactor), "ratio",
           {"decay_rate": Range(0.1, 1, 0.8, "linear")},
           "RMSprop with factored statistics and relative steps.", needs_size=True,
           constants="steps"),

    _optax(Recipe("polyak_sgd", recipes.told_the_minimum("f_min"), ("value",),
                  needs_injection=True), "unknown", {},
           "Steps by the cost's height above its minimum. The rate is a cap.", constants="epsilon"),
    _optax(Recipe("contrib.momo", recipes.told_the_minimum("lower_bound"), ("value",)), "unknown",
           {"beta": first_moment()}, "Polyak steps with momentum. The rate is a cap.",
           constants="epsilon"),
    _optax(Recipe("contrib.momo_adam", recipes.told_the_minimum("lower_bound"), ("value",)),
           "distance", ADAM, "Polyak steps with Adam. The rate is a cap."),
    _optax(_schedule_free("sgd"), "curvature",
           {"b1": first_moment(low=0.1)}, "Averages its path in place of a schedule."),
    _optax(_schedule_free("adamw"), "distance",
           ADAM | {"b1": first_moment(low=0.1)}, "Adam that averages in place of a schedule."),

    _optax(Recipe("lbfgs", recipes.lbfgs, LINE_SEARCH), "free", {"curv_rtol": _log(0.01, 0.9, 0.9)},
           "Quasi-Newton steps with a line search.",
           no_schedule="its line search sets the length of each step"),
    _optax("contrib.cocob", "free", {"alpha": _log(1, 1e4, 100)}, "Rate-free, by coin betting."),
    _optax(Recipe("contrib.dog", recipes.dog), "free", {"first_step": _log(1e-8, 1, 1e-6, 1)},
           "Rate-free: distance travelled over the gradients so far."),
    _optax("contrib.dowg", "free", {"eps": _log(1e-12, 1, 1e-4, 2)},
           "Rate-free: dog with recent gradients weighted more."),
    _optax(Recipe("contrib.prodigy", recipes.with_betas, waits=True), "free", ADAM,
           "Rate-free Adam that estimates the distance to go."),
    _optax(Recipe("contrib.dadapt_adamw", recipes.with_betas, waits=True), "free", ADAM,
           "Rate-free Adam by D-adaptation."),
    _optax(Recipe("contrib.mechanize", recipes.mechanize), "free", {"b1": first_moment()},
           "Learns a scale for Adam's steps as it goes.", presets=NO_DECAY),
]
# fmt: on

OPTIMIZERS = {optimizer.name: replace(optimizer, base=optimizer.name) for optimizer in _TABLE}
DEFAULT_OPTIMIZERS = ("gd", "momentum", "nesterov", "adagrad", "rmsprop", "adam")
#: These join the default race where there is a lasso penalty.
PROXIMAL_OPTIMIZERS = ("ista", "fista")
