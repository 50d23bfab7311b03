"""Sentences on what keeps a model with no hidden layer from having one finite optimum."""

import numpy as np

from descentlab.data.encoding import Encoding
from descentlab.models.common.design import Design
from descentlab.models.common.settings import Settings
from descentlab.models.solvers.least_squares import Structure
from descentlab.support.options import option
from descentlab.support.types import Floats
from descentlab.support.words import listed, quoted

MAX_NAMED = 10


def structure_notes(
    structure: Structure, encoding: Encoding, n_rows: int, settings: Settings
) -> list[str]:
    names, notes = encoding.names, []
    size, rank = len(names) + encoding.intercept, structure.rank + encoding.intercept
    is_penalised = settings.is_penalised
    if len(structure.constant):
        constants = listed(quoted(names[index]) for index in structure.constant)
        notes.append(f"Constant, so with coefficient 0: {constants}.")
    outcome = (
        "the penalty shares out their effect" if is_penalised else "its exact coefficient is 0"
    )
    for index, parts in list(structure.dependent.items())[:MAX_NAMED]:
        others = listed(quoted(names[part]) for part in parts) or "the intercept"
        notes.append(
            f"'{names[index]}' is collinear with {others}: it adds nothing, so {outcome}. The rank "
            f"is {rank:,} of {size:,}."
        )
    if len(structure.dependent) > MAX_NAMED:
        notes.append(f"{len(structure.dependent) - MAX_NAMED:,} more features are collinear too.")
    if structure.is_wide:
        outcome = "the penalty decides" if is_penalised else "the exact fit is the smallest of them"
        notes.append(
            f"There are more parameters ({size:,}) than rows ({n_rows:,}), so the rank is "
            f"{rank:,}: many sets of coefficients fit equally well, and {outcome}."
        )
    return notes


def separation_note(cause: str, direction: Floats, design: Design) -> str:
    """`direction` is that of the weights in which the cost falls for ever."""
    encoding, pulls, first = design.encoding, dict[str, float](), 0
    for (name, levels), terms in zip(encoding.variables, encoding.terms, strict=True):
        own = slice(first, first := first + len(terms))
        names, moves, spreads = encoding.names[own], direction[own], design.factor.spread[own]
        if levels and terms and terms[0]:
            # The level with no column of its own may be the one that moves, against all the rest.
            share = design.factor.mean[own].sum()
            names, moves = [f"{name}={levels[0]}", *names], np.append(0, moves)
            moves = moves - moves[np.abs(moves[:, None] - moves).sum(axis=1).argmin()]
            spreads = np.append(np.sqrt(abs(share * (1 - share))), spreads)
        pulls |= zip(names, np.abs(moves) * spreads, strict=True)
    strongest = sorted(pulls, key=lambda name: -pulls[name])[:3]
    by = listed(quoted(name) for name in strongest if pulls[name] > pulls[strongest[0]] / 5)
    return (
        f"{cause}{f', mainly by {by}' if by else ''}: larger weights always cost "
        f"less, so there is no finite optimum. Add a penalty: {option('ridge', 0.001)}"
    )
