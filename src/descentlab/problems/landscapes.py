"""The built-in problems that are no regression."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from descentlab.support.types import Array, Scalar
from descentlab.support.user_code import names_a_function


def rosenbrock(p: dict[str, Array]) -> Array:
    """Rosenbrock's narrow, curved valley."""
    return (1 - p["x"]) ** 2 + 100 * (p["y"] - p["x"] ** 2) ** 2


def beale(p: dict[str, Array]) -> Scalar:
    """Beale's flat basin, with steep walls at its corners."""
    x, y = p["x"], p["y"]
    return sum(
        (level - x + x * y**power) ** 2 for power, level in [(1, 1.5), (2, 2.25), (3, 2.625)]
    )


def himmelblau(p: dict[str, Array]) -> Array:
    """Himmelblau's four equally good minima."""
    return (p["x"] ** 2 + p["y"] - 11) ** 2 + (p["x"] + p["y"] ** 2 - 7) ** 2


def saddle(p: dict[str, Array]) -> Array:
    """A saddle to escape from, with a minimum on either side."""
    return p["x"] ** 2 + (p["y"] ** 2 - 1) ** 2 / 4


def network(p: dict[str, Array], data: tuple[Array, Array]) -> Array:
    """A small neural network on a noisy sine wave. Its minimum is unknown."""
    x, y = data
    hidden = x.__array_namespace__().tanh(x[:, None] * p["in"] + p["bias"])
    return ((hidden @ p["out"] - y) ** 2).mean() / 2


def _network_start(rng: np.random.Generator) -> dict[str, Array]:
    return {name: rng.normal(0, size, 8) for name, size in [("in", 1), ("bias", 1), ("out", 0.3)]}


def _network_setting(seed: int) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    x = rng.uniform(-3, 3, 64)
    return {
        "start": _network_start(rng),
        "data": (x, np.sin(2 * x) + rng.normal(0, 0.1, len(x))),
        "draw": lambda other: _network_start(np.random.default_rng([seed, other])),
    }


def _plane(
    start: tuple[float, float], *optima: tuple[float, float]
) -> Callable[[int], dict[str, Any]]:
    points = [{"x": np.array(float(x)), "y": np.array(float(y))} for x, y in (start, *optima)]
    return lambda _seed: {"start": points[0], "minimum": 0.0, "optima": points[1:]}


class Landscape(NamedTuple):
    #: Its docstring is the line that `descentlab list` shows.
    cost: Callable[..., Scalar]
    #: seed → its start, and whichever of data, minimum, optima and draw it has
    setting: Callable[[int], dict[str, Any]]


LANDSCAPES = {
    "rosenbrock": Landscape(rosenbrock, _plane((-1.2, 1), (1, 1))),
    "beale": Landscape(beale, _plane((1, 1), (3, 0.5))),
    "himmelblau": Landscape(
        himmelblau,
        _plane(
            (0, 0), (3, 2), (-2.805118, 3.131313), (-3.779310, -3.283186), (3.584428, -1.848127)
        ),
    ),
    "saddle": Landscape(saddle, _plane((1, 1e-4), (0, 1), (0, -1))),
    "network": Landscape(network, _network_setting),
}


def is_function(data: Any) -> bool:
    """Whether what `load` was given names a cost, not a table."""
    is_name = isinstance(data, str) and not Path(data).is_file()
    return is_name and (data in LANDSCAPES or names_a_function(data))
