"""What a learner's names say: which argument is which, and what a returned value holds."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import product
from math import prod

from descentlab.checking.subject import Slot, Subject

#: The roles that make a whole model. With no parameters, a loop has its own start.
SIGNATURES = [
    {*data, *parameters}
    for data in (("X", "y"), ("points",))
    for parameters in (("w", "b"), ("theta",), (), ("prediction",))
]
#: Those that may come beside them, even twice.
SIZES = ("rows", "width", "columns", "classes")
EXTRAS = (*SIZES, "penalty", "inverse", "switch", "rate", "steps", "index", "setting")
HELPERS = {"gradient_fn": r"grad", "cost_fn": r"cost|loss"}
MAX_ASSIGNMENTS = 50_000

_PREFIX = (
    r"((new|old|init|initial|start|starting|current|cur|curr|updated|final|next|train|batch)_?)?"
)
_SUFFIX = (
    r"(_?(in|train|data|true|vec|vector|mat|matrix|val|vals|values|init|start|now|cur|curr|current"
    r"|old|new|next|arr|list|batch))?"
)
_SLOPE = r"w|ws|weights?|slope|coefs?|coeffs?|coefficients|(theta|w|b|beta|t|a|θ)_?1"
_INTERCEPT = r"b|bias|biases|intercept|offset|c|(theta|w|b|beta|t|a|θ)_?0"
_COUNT = r"(n|num|nb|no|number|max|total)_?(of_)?"
_ROLES = [
    (r"xs?|x_?(b|bias|aug|ones|scaled|norm)|t_?x|features?|inputs?|design|phi", ("X",)),
    (r"ys?|y_?one_?hot|y_?oh|one_?hot|targets?|labels?|outputs?|actual", ("y",)),
    (r"y_?(hat|pred|predicted)|preds?|predictions?|probs|probabilities", ("prediction",)),
    (r"points|pairs", ("points",)),
    (r"data|dataset", ("X", "points")),
    (r"thetas?|θ|params?|parameters", ("theta", "w")),
    (r"(?-i:C)", ("inverse", "b", "classes")),
    (r"c", ("b", "classes")),
    (_SLOPE, ("w", "theta")),
    (_INTERCEPT, ("b",)),
    (r"m", ("w", "rows")),
    (rf"({_COUNT})?(it|iters?|iterations?|epochs?|steps|rounds|loops)", ("steps",)),
    (rf"{_COUNT}(features?|params|dims?|inputs)|d|dim", ("width",)),
    (rf"{_COUNT}(classes|labels|outputs)", ("classes",)),
    (rf"{_COUNT}(samples|rows|examples|points|obs|train)|size", ("rows",)),
    (r"n", ("rows", "steps", "width")),
    (
        r"(reg_?|l2_?|ridge_?)?(lam|lamb|lambda|lambd|lamda|lmbda?|lmb|lbd|λ)(_?(reg|param|l2))?"
        r"|reg(ulari[sz]ation)?(_?(param\w*|strength|rate|coef\w*|term))?|l[12](_?(reg|penalty))?"
        r"|penalty|ridge|lasso|weight_?decay|wd",
        ("penalty",),
    ),
    (r"lr|eta0?|η|learn(ing)?_?rate|l_?rate|rate|step_?size", ("rate", "penalty")),
    (r"alpha|α", ("rate", "penalty", "b")),
    (r"gamma|step", ("rate", "penalty")),
    (r"l", ("rate", "penalty")),
    (r"delta|threshold", ("setting",)),
    (r"betas?", ("theta", "w", "b")),
    (r"[ij]|idx|index", ("index",)),
    (r"a", ("w", "b", "X", "rate")),
    (r"k", ("w", "classes", "index", "steps")),
    (r"grad\w*_(fn|func|function)", ("gradient_fn",)),
    (r"(cost|loss)_(fn|func|function)", ("cost_fn",)),
]
_ANY = ("X", "y", "w", "b", "theta", "penalty", "rate", "steps")
#: A flag that turns the penalty on.
SWITCH = re.compile(
    r"((use|with|add|apply|is)_?)?(reg|l2|ridge|penal)(?!.*(bias|intercept|_b$))", re.I
)
#: Settings that have no bearing on whether a gradient is right.
INERT = re.compile(r"tol|eps|verbos|print|seed|random|debug|log|show|plot|history|every", re.I)


@cache
def roles_of(name: str) -> tuple[str, ...] | None:
    name = name.strip("_")
    for prefix, suffix in (("", ""), (_PREFIX, _SUFFIX)):
        for words, roles in _ROLES:
            if re.fullmatch(f"{prefix}({words}){suffix}", name, re.I):
                return roles
    return None


def _options(slot: Slot, names: set[str]) -> tuple[str | None, ...]:
    """None leaves a slot as it is."""
    roles = roles_of(slot.name)
    if slot.is_second_size and set(roles or ()) & set(SIZES) - {"classes"}:
        return ("columns",)  # the file has said what it is, whatever its name suggests
    has_penalty = any("penalty" in (roles_of(name) or ()) for name in names - {slot.name})
    if slot.default is False and has_penalty and SWITCH.match(slot.name):
        return ("switch",)
    if {"a", "b"} <= names and slot.is_required:
        # Both y = ax + b and y = a + bx are usual, and a, b, c, d say nothing at all.
        roles = None if "c" in names else ("b", "w") if slot.name == "b" else roles
    if roles and slot.name in ("alpha", "α") and not names & {"beta", "β"}:
        roles = roles[:-1]  # it is an intercept only in y = α + βx
    if slot.is_required:
        return roles or _ANY
    if roles is None:
        return (None, "penalty") if slot.is_knob else (None,)
    if isinstance(slot.default, bool):
        return (None,)
    own = tuple(role for role in roles if role != "setting")
    # Left out, an intercept would pass for one among the weights, on a column of ones.
    is_needed = set(own) <= set(EXTRAS) or (own == ("b",) and slot.kind != "global")
    return own if own and is_needed else (*own, None)


@lru_cache(maxsize=16)
def assignments(subject: Subject) -> list[dict[Slot, str]]:
    """Each way of giving its slots roles that their names allow, likeliest first."""
    slots = subject.slots
    options = [_options(slot, {own.name for own in slots}) for slot in slots]
    found = list(_whole(slots, options)) if prod(map(len, options)) <= MAX_ASSIGNMENTS else []
    # An argument whose name says nothing is likelier a parameter than a setting.
    found.sort(
        key=lambda own: sum(
            s.is_required and r in EXTRAS and not roles_of(s.name) for s, r in own.items()
        )
    )
    # A function that has parameters is not read as one that has none.
    return [own for own in found if {"w", "theta"} & set(own.values())] or found


def _whole(
    slots: Sequence[Slot], options: list[tuple[str | None, ...]]
) -> Iterator[dict[Slot, str]]:
    for roles in product(*options):
        main = [role for role in roles if role and role not in (*EXTRAS, *HELPERS)]
        given = {slot: role for slot, role in zip(slots, roles, strict=True) if role}
        arguments = [role for slot, role in given.items() if slot.kind == "argument"]
        # A method may keep its data under the same role as it was given them.
        # But a global in place of an argument is a slip, which must not be made good.
        outer = {role for slot, role in given.items() if slot.kind == "global" and role in main}
        is_repeated = len(set(arguments)) < len(arguments) or bool(outer & set(arguments))
        is_repeated |= any(main.count(role) > 1 for role in ("w", "b", "theta"))
        if is_repeated or set(main) not in SIGNATURES or ("steps" in roles and "rate" not in roles):
            continue
        if {"w", "theta", "prediction"} & set(main) or "steps" in roles:
            yield given


def held_by(name: str, roles: dict[str, str]) -> str | None:
    """'w', 'b' or 'cost', if a name such as dj_dw, b_grad or new_w says what it holds."""
    return _held_by(name.strip("_"), tuple(roles.items()))


@lru_cache(maxsize=1024)
def _held_by(name: str, given: tuple[tuple[str, str], ...]) -> str | None:
    roles = dict(given)
    if re.fullmatch(r"((total|reg|mean|avg)_?)?(cost|loss|mse|nll)|(?-i:J)", name, re.I):
        return "cost"
    core = re.sub(
        r"^(d(j|l|e|c|cost|loss)?_?d|gradients?|grad|deriv\w*?|partial|sum|temp|tmp|d|g)_?"
        r"|_?(gradient|grad|deriv\w*|sum|only)$",
        "",
        name,
        flags=re.I,
    )
    own = {key.strip("_").lower().split("_")[0]: role for key, role in roles.items()} | roles
    for word in (name, core, re.sub("^d", "", core)):
        word = re.sub(f"^{_PREFIX}|{_SUFFIX}$", "", word, flags=re.I) if word not in own else word
        role = own.get(word) or own.get(word.lower())
        if role in ("w", "b"):
            return role
        if role is None and re.fullmatch(_SLOPE, word, re.I):
            return "w"
        if role is None and re.fullmatch(_INTERCEPT, word, re.I):
            return "b"
    return None
