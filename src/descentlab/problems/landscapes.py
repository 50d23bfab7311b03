"""The built-in problems that are no regression."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from descentlab.support.types import Array, Floats, Scalar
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


def matrix_regression(p: dict[str, Array], data: tuple[Array, Array]) -> Array:
    """Least squares with 8 outputs from 12 features, at a condition number of 1,000."""
    X, Y = data
    return ((X @ p["w"] - Y) ** 2).sum() / (2 * len(Y))


def factorization(p: dict[str, Array], data: tuple[Array, Array]) -> Array:
    """The best product of rank 3 for a 12 × 8 matrix, from a small random start."""
    which_row, rows = data
    return ((which_row @ p["u"] @ p["v"] - rows) ** 2).sum() / (2 * len(rows))


def deep_linear(p: dict[str, Array], data: tuple[Array, Array]) -> Array:
    """Three linear layers: a regression made non-convex, from a random start."""
    X, Y = data
    return ((X @ (p["w1"] @ p["w2"] @ p["w3"]) - Y) ** 2).sum() / (2 * len(Y))


def noisy_quadratic(p: Array, key: Array | None = None) -> Array:
    """A bowl with curvatures 1, 1/2, …, 1/50, and gradient noise that goes with the curvature."""
    import jax

    curvatures = 1 / np.arange(1, len(p) + 1)
    noise = 0.0 if key is None else 0.1 * jax.random.normal(key, p.shape)
    return jax.numpy.sum(curvatures * p**2 / 2 + curvatures**0.5 * noise * p)


def _with_spectrum(rng: np.random.Generator, rows: int, singular: Floats) -> Floats:
    left, right = (
        np.linalg.qr(rng.normal(size=(n, len(singular))))[0] for n in (rows, len(singular))
    )
    return left * singular @ right


def _regression(
    rng: np.random.Generator, rows: int, features: int, outputs: int, condition: float
) -> tuple[tuple[Floats, Floats], Floats, float]:
    """The data, the least-squares weights and their cost."""
    X = _with_spectrum(rng, rows, np.sqrt(rows * np.geomspace(1, 1 / condition, features)))
    Y = X @ rng.normal(size=(features, outputs)) + rng.normal(0, 0.1, (rows, outputs))
    weights = np.linalg.lstsq(X, Y)[0]
    return (X, Y), weights, float(matrix_regression({"w": weights}, (X, Y)))


def _random_start(seed: int, size: float, **shapes: tuple[int, int]) -> dict[str, Any]:
    def draw(other: int) -> dict[str, Floats]:
        rng = np.random.default_rng([seed, other, 1])
        return {name: rng.normal(0, size, shape) for name, shape in shapes.items()}

    return {"start": draw(0), "draw": draw}


def _matrix_setting(seed: int) -> dict[str, Any]:
    data, best, minimum = _regression(np.random.default_rng(seed), 24, 12, 8, condition=1000)
    return {"start": {"w": 0 * best}, "data": data, "minimum": minimum, "optima": [{"w": best}]}


def _factorization_setting(seed: int) -> dict[str, Any]:
    singular = np.array([10, 4, 1.5, 0.3, 0.2, 0.1, 0.05, 0.02])
    matrix = _with_spectrum(np.random.default_rng(seed), 12, singular)
    # By Eckart and Young, the best leaves just the smaller singular values.
    known = {"data": (np.eye(12), matrix), "minimum": float(singular[3:] @ singular[3:] / 24)}
    return known | _random_start(seed, 0.1, u=(12, 3), v=(3, 8))


def _deep_setting(seed: int) -> dict[str, Any]:
    data, _, minimum = _regression(np.random.default_rng(seed), 16, 6, 4, condition=10)
    return {"data": data, "minimum": minimum} | _random_start(
        seed, 0.3, w1=(6, 6), w2=(6, 6), w3=(6, 4)
    )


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
    "matrix-regression": Landscape(matrix_regression, _matrix_setting),
    "factorization": Landscape(factorization, _factorization_setting),
    "deep-linear": Landscape(deep_linear, _deep_setting),
    "noisy-quadratic": Landscape(
        noisy_quadratic, lambda _: {"start": np.ones(50), "minimum": 0.0, "optima": [np.zeros(50)]}
    ),
}


def is_function(data: Any) -> bool:
    """Whether what `load` was given names a cost, not a table."""
    is_name = isinstance(data, str) and (data.endswith(".py") or not Path(data).is_file())
    return is_name and (data in LANDSCAPES or names_a_function(data))
