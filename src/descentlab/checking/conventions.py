"""Ways of reading a function: how its arguments are laid out, and what its output means."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from descentlab.checking import names
from descentlab.checking.calling import Function, called, return_line
from descentlab.checking.finding import CallError
from descentlab.checking.probes import Probe
from descentlab.support.types import Array, Floats
from descentlab.support.words import listed

SEVERAL = (3, 5)

#: How the parameters are passed: as w and b "apart"; as one vector, for an X with its "ones", or
#: with the intercept "first" or "last"; as a "tuple" or a "dict"; or as a lone "slope".
Packing = Literal["apart", "ones", "first", "last", "tuple", "dict", "slope"]


@dataclass(frozen=True)
class ArgumentLayout:
    packing: Packing
    #: The number of features in the two shapes of probe.
    features: tuple[int, int] = SEVERAL
    #: One feature as a flat x, with a number for its weight.
    is_flat: bool = False


def layouts(roles: Mapping[str, str]) -> list[list[ArgumentLayout]]:
    """In tiers, the most demanding first: a function is held to the first tier that it takes."""
    if "points" in roles.values():
        return [[ArgumentLayout("apart", (1, 1), True)]]
    if "w" in roles.values():
        return [
            [ArgumentLayout("apart")],
            [ArgumentLayout("apart", (2, 2))],
            [ArgumentLayout("apart", (1, 1), True)],
            [ArgumentLayout("apart", (1, 1))],
        ]
    bare: tuple[Packing, ...] = ("first", "last", "tuple", "dict")
    return [
        [ArgumentLayout("ones")],
        [ArgumentLayout(packing) for packing in bare],
        [ArgumentLayout("ones", (2, 2))],
        [ArgumentLayout("ones", (1, 1))],
        [ArgumentLayout(packing, (1, 1), True) for packing in bare],
        [ArgumentLayout("slope", (1, 1), True)],
    ]


@dataclass(frozen=True, eq=False)
class CallConvention:
    function: Function
    #: Each argument's role.
    roles: dict[str, str]
    layout: ArgumentLayout
    columns: bool
    #: The value of any penalty or the like. J has none, but a user's own cost may.
    setting: float = 0.0
    #: What the function's own names say that it returns, in order.
    said: tuple[str, ...] = ()

    @property
    def compared(self) -> slice:
        """The components of θ that the function knows about."""
        return slice(int(self.layout.packing == "slope"), None)

    def suited(self, probe: Probe) -> Probe:
        has_intercept = self.layout.packing != "slope"
        return probe if has_intercept else probe._replace(theta=np.append(0, probe.theta[1:]))

    def arguments(self, X: Array, y: Array, theta: Array) -> dict[str, Any]:
        """The arguments for a probe. They may be traced, for the sake of a cost."""
        packing, is_flat = self.layout.packing, self.layout.is_flat

        def vector(values: Array) -> Array:
            return values[:, None] if self.columns else values

        w, b = theta[1] if is_flat else vector(theta[1:]), theta[0]
        packed = {
            "last": vector(theta[np.roll(np.arange(len(theta)), -1)]),
            "tuple": (w, b),
            "dict": dict(zip(self._keys, (w, b), strict=True)),
            "slope": w,
        }.get(packing, vector(theta))
        values = {
            "X": vector(X[:, 1]) if is_flat else X if packing == "ones" else X[:, 1:],
            "y": vector(y),
            "w": w,
            "b": b,
            "theta": packed,
            "points": X[:, 1:2] * np.array([[1, 0]]) + y[:, None] * np.array([[0, 1]]),
        } | {"count": len(y), "setting": self.setting, "rate": 0.1}
        return {name: values[role] for name, role in self.roles.items()}

    def gradient(self, probe: Probe) -> Floats:
        """The function's answer, intercept first. Raises `CallError` if it gives none."""
        output = called(self.function, self.arguments(*probe))
        n_features = len(probe.theta) - 1
        try:
            slopes = self._parsed(output, n_features, self._order)
        except (ValueError, TypeError, KeyError) as error:
            wanted = "dw and db" if self._is_pair else "the gradient"
            shape = (
                ()
                if self.layout.is_flat and self._is_pair
                else self._shape(n_features + (not self._is_pair))
            )
            raise CallError(
                "shape",
                f"The function returns {_shapes(output)} for {len(probe.y)} rows. It should return "
                f"{wanted}, with shape "
                f"{shape}{' and ()' if self._is_pair else ''}.{return_line(self.function)}",
                output,
            ) from error
        if not np.isfinite(slopes).all():
            message = f"The function returns NaN or infinity.{return_line(self.function)}"
            raise CallError("not-finite", message)
        return slopes

    def reversed_gradient(self, probe: Probe) -> Floats | None:
        """The answer if the intercept's part and the weights' part changed places."""
        output = called(self.function, self.arguments(*probe))
        try:
            return self._parsed(output, len(probe.theta) - 1, self._order[::-1])
        except (ValueError, TypeError, KeyError):
            return None

    def components(self, n_features: int) -> list[str]:
        name = {role: name for name, role in self.roles.items()}
        if self.layout.packing in ("ones", "first", "last"):
            shift = self.layout.packing == "last"
            return [
                f"{name['theta']}[{(i - shift) % (n_features + 1)}]" for i in range(n_features + 1)
            ]
        w, b = name.get("w", "w"), name.get("b", "b")
        return [b] + ([w] if self.layout.is_flat else [f"{w}[{i}]" for i in range(n_features)])

    def assumed(self) -> str:
        layout = self.layout
        count = (
            "several features"
            if layout.features == SEVERAL
            else ("one feature", "two features")[layout.features[0] - 1]
        )
        meanings = {
            "X": count + " after a column of ones" * (layout.packing == "ones"),
            "y": "the target",
            "w": "the slope" if layout.is_flat else "the weights",
            "b": "the intercept",
            "theta": {
                "last": "the parameters, intercept last",
                "tuple": "(w, b)",
                "dict": "a dict of w and b",
                "slope": "a slope, with no intercept",
            }.get(layout.packing, "the parameters, intercept first"),
            "points": "rows of (x, y)",
            "count": "the number of rows",
            "setting": f"a setting of {self.setting:g}",
            "rate": "a rate",
        }
        each = listed(f"{name} is {meanings[role]}" for name, role in self.roles.items())
        result = f"; it returns (d{self._order[0]}, d{self._order[1]})" if self._is_pair else ""
        return f"Assumed that {each}{', as columns' if self.columns else ''}{result}."

    @property
    def _is_pair(self) -> bool:
        return self.layout.packing in ("apart", "tuple", "dict")

    @property
    def _keys(self) -> list[str]:
        keys = {
            names.derivative_of(key, {}): key
            for key in reversed(names.dictionary_keys(self.function))
        }
        return [keys.get(role, role) for role in "wb"]

    @property
    def _order(self) -> list[str]:
        """A pair follows the parameters' order, unless its own names say otherwise."""
        said = [role for role in self.said if role != "cost"]
        if len(said) == 2 and self._is_pair:
            return said
        given = [role for role in self.roles.values() if role in ("w", "b")]
        return given or (["b", "w"] if self.layout.packing in ("ones", "first") else ["w", "b"])

    def _shape(self, size: int) -> tuple[int, ...]:
        return (size, 1) if self.columns else (size,)

    def _parsed(self, output: Any, n_features: int, order: list[str]) -> Floats:
        if hasattr(output, "_asdict"):
            output = output._asdict()
        if isinstance(output, Mapping):
            labelled = {
                names.derivative_of(str(key), self.roles): part for key, part in output.items()
            }
            output = [labelled[role] for role in self._order]
        elif isinstance(output, tuple | list):
            output = self._without_cost(list(output), n_features)
        if self.layout.packing == "slope":
            return np.append(0, _numbers(output).reshape(1))
        if isinstance(output, list) and len(output) == 2 and (self._is_pair or n_features == 1):
            parts = dict(zip(order, map(_numbers, output), strict=True))
            if (
                parts["w"].shape != self._shape(n_features)
                and not parts["w"].size == n_features == 1
            ):
                raise ValueError("the weights' part has another shape")
            return np.append(parts["b"].reshape(1), parts["w"])
        whole = _numbers(output)
        if whole.shape != self._shape(n_features + 1) and not (
            self._is_pair and whole.shape == (n_features + 1,)
        ):
            raise ValueError("it has another shape")
        return np.roll(whole.ravel(), int(order[0] == "w"))

    def _without_cost(self, parts: list[Any], n_features: int) -> Any:
        """Many functions return the cost beside the gradient."""
        if "cost" in self.said and len(parts) > 1 + self._is_pair:
            del parts[0 if self.said[0] == "cost" else -1]
        elif len(parts) == 2 and np.ndim(parts[0]) == 0 and isinstance(parts[1], tuple | dict):
            del parts[0]
        elif len(parts) == 2 and not self._is_pair and n_features + 1 in map(np.size, parts):
            parts = [max(parts, key=np.size)]
        if len(parts) > 1:
            return parts
        return list(parts[0]) if isinstance(parts[0], tuple) else parts[0]


def _numbers(value: Any) -> Floats:
    if np.asarray(value).dtype.kind not in "fiu":
        raise TypeError("not numbers")
    return np.asarray(value, float)


def _shapes(output: Any) -> str:
    if isinstance(output, tuple | list):
        return f"{len(output)} values ({listed(map(_shapes, output))})"
    if isinstance(output, float | int) or hasattr(output, "shape"):
        return f"shape {np.shape(output)}"
    return "nothing" if output is None else f"a {type(output).__name__}"
