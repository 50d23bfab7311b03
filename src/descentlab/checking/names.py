"""What a learner's names say: which argument is which, and in what order the results come."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations, product

from descentlab.checking.calling import Function, code_of, last_returned

#: The roles that make a whole linear model, and those that may come beside them.
SIGNATURES = ({"X", "y", "w", "b"}, {"X", "y", "theta"}, {"points", "w", "b"})
EXTRAS = ("count", "setting", "rate")
MAX_ARGUMENTS = 6

_SUFFIX = r"(_?(in|train|data|true|vec|vector|val|vals|values|init|now|cur|curr|current|old|arr))?"
_SLOPE = r"w|ws|weights?|slope|coefs?|coeffs?|coefficients|(theta|w|b|beta|t|θ)_?1"
_INTERCEPT = r"b|bias|intercept|offset|c|(theta|w|b|beta|t|θ)_?0"
_ROLES = [
    (r"xs?|x_?b|features?|inputs?|design", ("X",)),
    (r"ys?|targets?|labels?|outputs?|actual", ("y",)),
    (r"points|pairs", ("points",)),
    (r"data", ("X", "points")),
    (r"thetas?|θ|params?|parameters", ("theta", "w")),
    (_SLOPE, ("w", "theta")),
    (_INTERCEPT, ("b",)),
    (r"m", ("w", "count")),
    (r"n|n_samples|num_\w+|size", ("count",)),
    (r"lam|lambda_?|lambd|lmbda|reg\w*|l1|l2|penalty|ridge|lasso|delta|threshold", ("setting",)),
    (r"lr|eta|learning_?rate|step_?size", ("rate",)),
    (r"alpha", ("b", "setting")),
    (r"betas?", ("theta", "w", "b")),
    (r"a|k", ("w", "b", "X")),
]
_ANY = ("X", "y", "w", "b", "theta")


def roles_of(name: str) -> tuple[str, ...] | None:
    matches = (roles for words, roles in _ROLES if re.fullmatch(f"({words}){_SUFFIX}", name, re.I))
    return next(matches, None)


def assignments(names: Sequence[str]) -> Iterator[dict[str, str]]:
    """Each way of giving the arguments roles that their names allow, likeliest first."""
    options = [roles_of(name) or _ANY for name in names]
    if "a" in names and "b" in names:
        # Both y = ax + b and y = a + bx are usual, and a, b, c, d say nothing at all.
        is_alphabet = "c" in names
        options = [
            _ANY if is_alphabet else ("b", "w") if n == "b" else o
            for n, o in zip(names, options, strict=True)
        ]
    for roles in product(*options) if len(names) <= MAX_ARGUMENTS else ():
        main = [role for role in roles if role not in EXTRAS]
        if len(set(main)) == len(main) and set(main) in SIGNATURES:
            yield dict(zip(names, roles, strict=True))


def derivative_of(name: str, roles: dict[str, str]) -> str | None:
    """'w', 'b' or 'cost', if a name such as dj_dw or b_grad says what it holds."""
    if re.fullmatch(r"(total_)?(cost|loss|mse)|j", name, re.I):
        return "cost"
    core = re.sub(
        r"^(d(j|l|e|c|cost|loss)?_?d|gradients?|grad|deriv\w*?|partial|sum|d|g)_?|_?(gradient|grad|deriv\w*|sum)$",
        "",
        name,
        flags=re.I,
    )
    core = core if core in roles or roles_of(core) else re.sub("^d", "", core)
    own = {key.lower().split("_")[0]: role for key, role in roles.items()} | roles
    role = own.get(core) or own.get(core.lower())
    if role in ("w", "b"):
        return role
    return (
        "w"
        if re.fullmatch(_SLOPE, core, re.I)
        else "b"
        if re.fullmatch(_INTERCEPT, core, re.I)
        else None
    )


def returned_orders(function: Function, roles: dict[str, str]) -> list[tuple[str, ...]]:
    """What the names in the function's last `return` say that it gives, in order.

    Without its source there are only its variables' names, so each order of those may be meant.
    """

    def said(names: Iterable[str]) -> tuple[str, ...]:
        found = (derivative_of(name, roles) for name in names if name not in roles)
        return tuple(dict.fromkeys(filter(None, found)))

    code, returned = code_of(function), last_returned(function)
    if code is None:
        return [()]
    local = code.co_varnames + code.co_cellvars
    if returned is None:
        return list(permutations(said(local)))
    names = [node for node in ast.walk(returned) if isinstance(node, ast.Name) and node.id in local]
    names.sort(key=lambda node: (node.lineno, node.col_offset))
    return [said(node.id for node in names)]


def dictionary_keys(function: Function) -> list[str]:
    """The short strings in a function, which are the keys of its parameters if those are a dict."""
    code = code_of(function)
    constants = code.co_consts if code else ()
    return [text for text in constants if isinstance(text, str) and text.isidentifier()]
