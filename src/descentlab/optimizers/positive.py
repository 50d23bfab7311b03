"""A traced rate that Python can still compare with zero."""

import operator
from collections.abc import Callable
from typing import Any

from descentlab.support.types import Array


def _arithmetic(operation: Callable[[Any, Any], Any], is_reflected: bool = False) -> Any:
    def method(self: "Positive", other: Any) -> Any:
        operands = self.value, other.value if isinstance(other, Positive) else other
        result = operation(*operands[:: -1 if is_reflected else 1])
        is_positive = isinstance(other, Positive) or (isinstance(other, int | float) and other > 0)
        return Positive(result) if is_positive and operation is not operator.sub else result

    return method


def _comparison(operation: Callable[[Any, Any], Any]) -> Any:
    def method(self: "Positive", other: Any) -> Any:
        is_known = isinstance(other, int | float) and other <= 0
        return operation(1.0 if is_known else self.value, other)

    return method


class Positive:
    """Optax's warm-up schedules ask `if peak == 0`, and careful code asserts `rate > 0`. A tracer
    has no answer to either, but every rate has the same one."""

    def __init__(self, value: Array) -> None:
        self.value = value

    def __jax_array__(self) -> Array:
        return self.value

    def __bool__(self) -> bool:
        return True

    def __neg__(self) -> Array:
        return -self.value

    __add__ = __radd__ = _arithmetic(operator.add)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, True)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv), _arithmetic(operator.truediv, True)
    __pow__ = _arithmetic(operator.pow)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
