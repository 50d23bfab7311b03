"""A page is drawn from parts. Each has a key that changes with whatever it depends on, so that it
is worked out once, and sent once."""

import base64
import hashlib
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

MAX_KEPT = 64
#: A run that diverges is far off any screen long before this.
LARGEST = 1e36


class FramePart(NamedTuple):
    key: str
    make: Callable[[], dict[str, Any]]


def key_of(*inputs: Any) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]


class RecentCache:
    """The last things that were worked out, by their keys."""

    def __init__(self) -> None:
        self._kept: OrderedDict[Any, Any] = OrderedDict()

    def get[Made](self, key: Any, make: Callable[[], Made]) -> Made:
        value = self._kept.pop(key) if key in self._kept else make()
        self._kept[key] = value
        while len(self._kept) > MAX_KEPT:
            self._kept.popitem(last=False)
        return value


def packed(values: Any, kind: str = "f4", bits: int | None = None) -> dict[str, str]:
    """An array as the page reads it. With only so many `bits` of each fraction, it zips smaller."""
    array = np.asarray(values, float)
    array = (array.clip(-LARGEST, LARGEST) if kind == "f4" else array).astype(f"<{kind}")
    if bits and (spare := np.finfo(array.dtype).nmant - bits):
        array = (array.view(f"<u{array.itemsize}") + (1 << (spare - 1))) >> spare << spare
    return {f"${kind}": base64.b64encode(array.tobytes()).decode()}
