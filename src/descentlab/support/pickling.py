"""Pickling objects that hold lambdas, or that cache what can be worked out again."""

import pickle
from dataclasses import fields
from typing import Any


def field_values(instance: Any) -> dict[str, Any]:
    """A dataclass's own values, without its cached properties."""
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


class PicklesFields:
    """For a dataclass with cached properties, which can be worked out again."""

    def __getstate__(self) -> dict[str, Any]:
        return field_values(self)


class HoldsFunctions:
    """For a dataclass with functions that have no importable name, which `pickle` refuses."""

    def pickled_values(self) -> dict[str, Any]:
        return field_values(self)

    def __getstate__(self) -> bytes:
        import cloudpickle

        return cloudpickle.dumps(self.pickled_values())

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))
