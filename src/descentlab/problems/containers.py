"""A model as people hold it, taken apart into arrays for the loop and put together again.

Neither Equinox nor Flax is a dependency: a module of theirs exists only where they are imported.
"""

import sys
from dataclasses import dataclass
from importlib import import_module
from typing import Any, ClassVar, Literal, Self

import jax
import jax.numpy as jnp
import numpy as np

from descentlab.support.scripts import Script
from descentlab.support.trees import is_key, key_as_numbers, name_of
from descentlab.support.types import Array, PyTree

type Role = Literal["parameter", "statistic", "fixed"]


class Container:
    """A plain pytree, all of which is parameters."""

    is_module: ClassVar[bool] = False

    @property
    def has_keys(self) -> bool:
        """Whether it draws random numbers from keys of its own."""
        return False

    @property
    def returns_state(self) -> bool:
        """Whether a cost returns (cost, state)."""
        return False

    def split(self, model: Any) -> tuple[PyTree, PyTree]:
        """(parameters, statistics)"""
        return model, None

    def joined(self, params: PyTree, statistics: PyTree, is_training: bool = True) -> Any:
        return params

    def carried(self, model: Any, state: Any) -> PyTree:
        """The statistics after a cost has been given `model`, and has returned `state`."""
        return self.split(model)[1]

    def seeded(self, statistics: PyTree, seed: int) -> PyTree:
        return statistics

    def as_given(self, params: PyTree, statistics: PyTree) -> Any:
        return params

    def write(self, script: Script) -> None:
        """For a module, define `joined`, and `statistics_of(model, what the cost returned)`."""


@dataclass(frozen=True, eq=False)
class Module(Container):
    """Its parameters, and its statistics, are each a dict of arrays by their paths."""

    is_module = True
    #: The end of a script's `joined`, and its `statistics_of`.
    SCRIPT: ClassVar[str]
    IMPORT: ClassVar[str]
    #: The model as a pytree, in which a parameter or a statistic is just an array of its type.
    template: Any
    roles: dict[str, Role]

    @classmethod
    def of(cls, model: Any) -> Self:
        tree = cls._tree(model)
        leaves = cls._named(tree)
        roles = dict(zip(leaves, cls._roles(tree), strict=True))
        kept = [
            leaf if role == "fixed" or is_key(leaf) else np.zeros(0, jnp.result_type(leaf))
            for leaf, role in zip(leaves.values(), roles.values(), strict=True)
        ]
        return cls(jax.tree.unflatten(jax.tree.structure(tree), kept), roles)

    @staticmethod
    def _tree(model: Any) -> Any:
        return model

    @staticmethod
    def _roles(tree: Any) -> list[Role]:
        raise NotImplementedError

    @staticmethod
    def _model(tree: Any, is_training: bool) -> Any:
        raise NotImplementedError

    @staticmethod
    def _name(path: Any) -> str:
        return name_of(path)

    @classmethod
    def _named(cls, tree: Any) -> dict[str, Any]:
        return {cls._name(path): leaf for path, leaf in jax.tree.leaves_with_path(tree)}

    @property
    def _carried(self) -> list[str]:
        return [name for name, role in self.roles.items() if role == "statistic"]

    @property
    def _keys(self) -> list[str]:
        leaves = self._named(self.template)
        return [name for name in self._carried if is_key(leaves[name])]

    @property
    def has_keys(self) -> bool:
        return bool(self._keys)

    def split(self, model: Any) -> tuple[PyTree, PyTree]:
        leaves = self._named(self._tree(model))
        params, statistics = (
            {
                n: key_as_numbers(leaves[n])
                for n, r in self.roles.items()
                if r == role and n in leaves
            }
            for role in ("parameter", "statistic")
        )
        return params, statistics or None

    def joined(self, params: Any, statistics: Any, is_training: bool = True) -> Any:
        arrays, leaves = params | (statistics or {}), self._named(self.template)
        for name in self._keys:
            kind = jax.random.key_impl(leaves[name])
            arrays[name] = jax.random.wrap_key_data(arrays[name], impl=kind)
        structure = jax.tree.structure(self.template)
        return self._model(jax.tree.unflatten(structure, (leaves | arrays).values()), is_training)

    def seeded(self, statistics: Any, seed: int) -> PyTree:
        """At seed 0 its keys are its own, so that it drops what a plain loop would."""
        if not (seed and self.has_keys):
            return statistics
        draw = np.random.default_rng(seed).integers
        return statistics | {
            name: statistics[name] ^ draw(2**32, size=statistics[name].shape, dtype=np.uint32)
            for name in self._keys
        }

    def as_given(self, params: Any, statistics: Any) -> Any:
        leaves = self._named(self.template)

        def typed(arrays: dict[str, Array]) -> dict[str, Array]:
            return {
                name: jnp.asarray(array, None if is_key(leaves[name]) else leaves[name].dtype)
                for name, array in arrays.items()
            }

        with jax.enable_x64(True):
            return self.joined(typed(params), typed(statistics or {}))

    def write(self, script: Script) -> None:
        script.imports.add(self.IMPORT)
        script.add(
            "# The module without its arrays. Those are in dicts, by these names.",
            script.definition("template", self.template),
            f"names = {list(self.roles)!r}",
            f"carried_names = {self._carried!r}",
        )
        script.add(
            "def joined(params, statistics, is_training):",
            "    arrays = params | (statistics or {})",
            *(f"    arrays[{n!r}] = jax.random.wrap_key_data(arrays[{n!r}])" for n in self._keys),
            "    leaves, structure = jax.tree.flatten(template)",
            "    tree = structure.unflatten(map(arrays.get, names, leaves))",
            self.SCRIPT.strip("\n"),
        )


class EquinoxModule(Module):
    """A module, or the (module, state) that `eqx.nn.make_with_state` gives."""

    IMPORT = "import equinox as eqx"
    SCRIPT = """
    return tree if is_training else eqx.nn.inference_mode(tree)

def statistics_of(model, result):
    is_state = lambda part: isinstance(part, eqx.nn.State)
    states = list(filter(is_state, jax.tree.leaves(result, is_state)))
    return dict(zip(carried_names, jax.tree.leaves(states)))
"""

    @staticmethod
    def _roles(tree: Any) -> list[Role]:
        eqx, roles = import_module("equinox"), list[Role]()
        for part in _parts(tree, (eqx.Module, eqx.nn.State)):
            # In a module a Python float is a setting, such as dropout's rate.
            is_trained = (
                eqx.is_inexact_array if isinstance(part, eqx.Module) else eqx.is_inexact_array_like
            )
            for leaf in jax.tree.leaves(part):
                is_state = isinstance(part, eqx.nn.State)
                roles.append(
                    "statistic" if is_state else "parameter" if is_trained(leaf) else "fixed"
                )
        return roles

    @staticmethod
    def _model(tree: Any, is_training: bool) -> Any:
        return tree if is_training else import_module("equinox").nn.inference_mode(tree)

    @property
    def returns_state(self) -> bool:
        return bool(self._carried)

    def carried(self, model: Any, state: Any) -> PyTree:
        names = self._carried
        states = _parts(state, import_module("equinox").nn.State)
        leaves = [
            leaf
            for own in states
            if _holds(own, "equinox.nn", "State")
            for leaf in jax.tree.leaves(own)
        ]
        if len(leaves) != len(names):
            raise TypeError("the model has running statistics, so return (cost, the new state)")
        return dict(zip(names, map(key_as_numbers, leaves), strict=True)) or None


class FlaxModule(Module):
    """An NNX module. Whatever is no `nnx.Param` is carried, its random streams included."""

    IMPORT = "from flax import nnx"
    SCRIPT = """
    model = nnx.merge(tree[2], *tree[:2])
    for part in jax.tree.leaves(model, lambda part: isinstance(part, nnx.Module)):
        if isinstance(part, nnx.Module) and not is_training:
            part.eval()
    return model

def statistics_of(model, result):
    leaves = dict(zip(names, jax.tree.leaves(nnx.split(model, nnx.Param, ...)[1:])))
    is_key = lambda leaf: jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)
    plain = lambda leaf: jax.random.key_data(leaf) if is_key(leaf) else leaf
    return {name: plain(leaves[name]) for name in carried_names}
"""

    @staticmethod
    def _tree(model: Any) -> Any:
        nnx = import_module("flax.nnx")
        graph, params, rest = nnx.split(model, nnx.Param, ...)
        return params, rest, graph

    @staticmethod
    def _roles(tree: Any) -> list[Role]:
        params, *rest = map(jax.tree.leaves, tree)
        is_trained = [jnp.issubdtype(jnp.result_type(leaf), jnp.floating) for leaf in params]
        is_trained += [False] * sum(map(len, rest))
        return ["parameter" if own else "statistic" for own in is_trained]

    @staticmethod
    def _model(tree: Any, is_training: bool) -> Any:
        nnx = import_module("flax.nnx")
        model = nnx.merge(tree[2], *tree[:2])
        for part in [] if is_training else _parts(model, nnx.Module):
            if isinstance(part, nnx.Module):
                part.eval()
        return model

    @staticmethod
    def _name(path: Any) -> str:
        return name_of(path[1:]).removesuffix(".value")


def container_of(model: Any) -> Container:
    if _holds(model, "flax.nnx", "Module"):
        return FlaxModule.of(model)
    return EquinoxModule.of(model) if _holds(model, "equinox", "Module") else Container()


def _holds(tree: Any, library: str, name: str) -> bool:
    kind = getattr(sys.modules.get(library), name, ())
    return any(isinstance(part, kind) for part in _parts(tree, kind))


def _parts(tree: Any, kinds: Any) -> list[Any]:
    """Its leaves, with anything of these kinds left whole."""
    return jax.tree.leaves(tree, is_leaf=lambda part: isinstance(part, kinds))
