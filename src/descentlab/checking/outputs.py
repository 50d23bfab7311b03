"""Ways of reading what a function gives back as a gradient, or as new parameters."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from descentlab.checking.conventions import Convention
from descentlab.checking.names import held_by
from descentlab.checking.probes import Probe
from descentlab.checking.subject import Call, Subject
from descentlab.checking.syntax import code_of, last_returned, names_in
from descentlab.support.types import Floats
from descentlab.support.words import listed


class Part(NamedTuple):
    #: "w", "b" or "cost", if its name says so.
    label: str | None
    values: Floats


def _numbers(value: Any) -> Floats | None:
    with suppress(ValueError, TypeError):
        if (found := np.asarray(value)).dtype.kind in "fiu":
            return found.astype(float)
    return None


def _split(value: Any, label: str | None, roles: dict[str, str], is_top: bool) -> Iterator[Part]:
    value = value._asdict() if hasattr(value, "_asdict") else value
    is_several = isinstance(value, tuple) or (is_top and isinstance(value, list))
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _split(item, held_by(str(key), roles), roles, False)
    elif not is_several and (numbers := _numbers(value)) is not None:
        yield Part(label, numbers)
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _split(item, None, roles, False)


@lru_cache(maxsize=64)
def _returned_labels(
    subject: Subject, roles: tuple[tuple[str, str], ...], is_step: bool
) -> list[str | None]:
    """What the names in each part of the last `return` say. In w − α·dw, the first speaks."""
    returned, known = last_returned(subject.function), dict(roles)
    elements = returned.elts if isinstance(returned, ast.Tuple | ast.List) else [returned]

    def label(element: ast.expr) -> str | None:
        used = names_in(element)
        own = [name for name in used if is_step or len(used) == 1 or name not in known]
        said = (held_by(name, known) for name in own)
        return next(
            (role for role in said if role in ("w", "b") or (role and len(used) == 1)), None
        )

    return [label(element) for element in elements if element]


def parts_of(convention: Convention, call: Call, is_left: bool) -> list[Part]:
    """What was returned; or with `is_left`, what was left in the parameters or the attributes."""
    roles = {slot.name: role for slot, role in convention.roles.items()}
    is_step = convention.form != "gradient"
    if is_left and is_step:
        left = [(role, call.after[slot]) for slot, role in convention.roles.items()]
        chosen = [(role, value) for role, value in left if role in ("w", "b", "theta")]
        return [
            p
            for role, own in chosen
            for p in _split(own, role if role != "theta" else None, roles, False)
        ]
    if is_left:
        own = {
            n: v
            for n, v in call.attributes.items()
            if n not in roles and (held_by(n, roles) or "grad" in n)
        }
        return list(_split(own, None, roles, False))
    output = call.output
    labels = _returned_labels(convention.subject, tuple(roles.items()), is_step)
    if (
        isinstance(output, tuple | list)
        and len(labels) == len(output) > 1
        and not hasattr(output, "_asdict")
    ):
        return [
            p
            for own, label in zip(output, labels, strict=True)
            for p in _split(own, label, roles, False)
        ]
    return list(_split(output, labels[0] if len(labels) == 1 else None, roles, True))


class OutputConvention(NamedTuple):
    #: "whole" is θ as it was handed over, and "turned" has its intercept at the other end. The
    #: others are "pair", "w" and "b".
    kind: str
    #: The parts that hold it; none for all that are no cost, which are as many as θ has numbers.
    places: tuple[int, ...]
    #: The part that is a cost, if one may be.
    cost: int | None = None
    is_left: bool = False
    #: Whether it goes against the order of the parameters, or against the parts' own names.
    is_swapped: bool = False
    #: Whether a loop gives every θ on the way, of which the last counts.
    is_history: bool = False

    def words(self, convention: Convention) -> str:
        verb = "leaves" if self.is_left else "returns"
        prefix = "d" if convention.form == "gradient" else ""
        if self.kind == "pair":
            order = "wb" if (self.places[0] < self.places[1]) != self.is_swapped else "bw"
            return f"it {verb} ({prefix}{order[0]}, {prefix}{order[1]})"
        return f"it {verb} only {prefix}{self.kind}" if self.kind in ("w", "b") else ""


def _default_order(convention: Convention) -> str | None:
    """That of a pair whose parts have no names; None if either will do."""
    given = "".join(role for role in convention.roles.values() if role in ("w", "b"))
    function, packing = convention.subject.function, convention.layout.packing
    code = code_of(function)
    if code and last_returned(function) is None:
        # With no source, there are only its variables' names, in no order.
        roles = {slot.name: role for slot, role in convention.roles.items()}
        if {held_by(name, roles) for name in code.co_varnames if name not in roles} >= {"w", "b"}:
            return None
    if "theta" not in convention.slots:
        return (
            given if all(slot.kind == "argument" for slot in convention.roles) and given else None
        )
    return "wb" if packing.is_pair or packing.is_last else "bw"


def readings(convention: Convention, call: Call, probe: Probe) -> list[OutputConvention]:
    """Those that the sizes allow, likeliest first."""
    for is_left in (False, True):
        if found := list(_readings(convention, parts_of(convention, call, is_left), probe)):
            return sorted(
                (own._replace(is_left=is_left) for own in found), key=lambda r: r.is_swapped
            )
    return []


def _readings(
    convention: Convention, parts: list[Part], probe: Probe
) -> Iterator[OutputConvention]:
    sizes, packing = [part.values.size for part in parts], convention.layout.packing
    whole, intercept = probe.theta.size, probe.theta[0].size * packing.has_intercept
    usable = [at for at, part in enumerate(parts) if part.label != "cost" or sizes[at] > 1]
    order = _default_order(convention) if len(parts) > 1 or packing.is_pair else None

    def reading(kind: str, *places: int, **options: Any) -> Iterator[OutputConvention]:
        others = [at for at in range(len(parts)) if at not in places]
        # One-feature code gives several parts of this size when it is handed a matrix.
        if any(sizes[at] == sizes[places[0]] > 1 and sizes[at] != probe.steps for at in others):
            return
        # Beside its own b, a w is not all the parameters, though a column of ones makes it seem so.
        labels = parts[places[0]].label, *(parts[at].label for at in others)
        is_apart = labels[0] == "w" or not convention.slots.keys() & {"w", "theta"}
        if kind in ("whole", "turned") and is_apart and "b" in labels[1:]:
            return
        costs = [at for at in others if sizes[at] == 1 and parts[at].label in ("cost", None)]
        costs.sort(key=lambda at: parts[at].label is None)
        has_cost = costs and convention.form == "gradient"
        yield OutputConvention(kind, places, costs[0] if has_cost else None, **options)

    for w, b in permutations(usable, 2) if len(parts) < 6 else ():
        if (sizes[w], sizes[b]) == (whole - intercept, intercept):
            labels = parts[w].label, parts[b].label
            by_names = labels[0] == "b" or labels[1] == "w" if any(labels) else None
            is_plain = packing.is_pair or whole == 2
            by_order = is_plain and order is not None and (w < b) != (order == "wb")
            yield from reading("pair", w, b, is_swapped=by_order if by_names is None else by_names)
    for at in usable:
        if sizes[at] == whole:
            yield from reading("whole", at)
            if whole == 2 or packing.is_pair:
                yield from reading(
                    "turned", at, is_swapped=order is not None or not packing.is_pair
                )
        elif (
            convention.form == "loop"
            and parts[at].values.ndim > 1
            and parts[at].values[-1:].size == whole
        ):
            yield from reading("whole", at, is_history=True)
    if len(usable) > 2 and len({sizes[at] for at in usable}) == 1:
        if sum(sizes[at] for at in usable) == whole:
            yield OutputConvention("whole", ())
        elif convention.form == "loop" and sizes[-1] == whole:
            yield OutputConvention("whole", (-1,))
    if len(usable) == 1 and convention.form != "loop" and intercept:
        [at], wanted = usable, {"w": whole - intercept, "b": intercept}
        if convention.form == "gradient":
            kinds = ["w", "b"] if packing.is_pair else [named_part(convention, parts[at])]
        else:  # a step may have forgotten the other, so only the function's name counts
            kinds = [named_part(convention, Part(None, parts[at].values))] * packing.is_pair
        for kind in (kind for kind, size in wanted.items() if kind in kinds and sizes[at] == size):
            yield from reading(kind, at)


def named_part(convention: Convention, part: Part) -> str | None:
    """Which derivative a lone value is said to be, by the function's name or its own."""
    roles = {slot.name: role for slot, role in convention.roles.items()}
    name = convention.subject.name.rpartition(".")[2]
    words = [name, *(word for word in reversed(name.split("_")) if len(name) > len(word))]
    said = (held_by(word, roles) for word in words)
    return next((own for own in said if own in ("w", "b")), part.label)


def as_theta(
    convention: Convention, reading: OutputConvention, parts: list[Part], probe: Probe
) -> Floats:
    """Shaped like our θ, with NaN for what it does not give. ValueError if it has other sizes."""
    usable = [at for at, part in enumerate(parts) if part.label != "cost"]
    chosen = [
        parts[at].values[-1] if reading.is_history else parts[at].values
        for at in reading.places or usable
    ]
    # Where each number of ours lands, when θ is handed over.
    places = convention.shaped(np.arange(probe.theta.size).reshape(probe.theta.shape))
    packing, kind = convention.layout.packing, reading.kind
    if kind in ("whole", "turned"):
        order = _default_order(convention) or "wb" if packing.is_pair else None
        wanted = [places[role] for role in order] if order else [places["theta"]]
        wanted = [np.concatenate([own.ravel() for own in wanted])] if order else wanted
        if kind == "turned":
            wanted = [np.roll(wanted[0].ravel(), -1 if order == "bw" else 1)]
        chosen = chosen if len(chosen) == 1 else [np.array(chosen).reshape(np.shape(wanted[0]))]
    else:
        wanted = [places[role] for role in ("wb" if kind == "pair" else kind)]
    theta = np.full(probe.theta.size, np.nan)
    for values, at in zip(chosen, wanted, strict=True):
        if np.squeeze(values).shape != np.squeeze(at).shape:
            raise ValueError("it has another shape")
        theta[np.ravel(at)] = np.where(np.isfinite(values), values, np.inf).ravel()
    return theta.reshape(probe.theta.shape)


def is_reshaped(
    convention: Convention, reading: OutputConvention, parts: list[Part], probe: Probe
) -> bool:
    """Whether a flat vector went in and a column came out, which an update would broadcast."""
    values = parts[(*reading.places, 0)[0]].values
    is_flat = (
        convention.style.weights == "flat" and probe.theta.ndim == 1 and not reading.is_history
    )
    return is_flat and values.ndim == 2 and len(values) > 1


def shapes_of(output: Any) -> str:
    if isinstance(output, tuple | list):
        return f"{len(output)} values ({listed(map(shapes_of, output), most=4)})"
    if isinstance(output, float | int) or hasattr(output, "shape"):
        return f"shape {np.shape(output)}"
    return "nothing" if output is None else f"a {type(output).__name__}"
