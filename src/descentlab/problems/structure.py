"""Sentences on features that carry no information of their own."""

from descentlab.data.encoding import Encoding
from descentlab.maths.least_squares import Structure
from descentlab.problems.settings import Settings
from descentlab.support.words import listed, quoted

MOST_NAMED = 10


def structure_notes(
    structure: Structure, encoding: Encoding, n_rows: int, settings: Settings
) -> list[str]:
    names, notes = encoding.names, []
    size, rank = len(names) + encoding.intercept, structure.rank + encoding.intercept
    is_penalised = bool(settings.ridge or settings.lasso)
    if len(structure.constant):
        constants = listed(quoted(names[index]) for index in structure.constant)
        notes.append(f"Constant, so with coefficient 0: {constants}.")
    outcome = (
        "the penalty shares out their effect" if is_penalised else "its exact coefficient is 0"
    )
    for index, parts in list(structure.dependent.items())[:MOST_NAMED]:
        others = listed(quoted(names[part]) for part in parts) or "the intercept"
        notes.append(
            f"'{names[index]}' is collinear with {others}: it adds nothing, so {outcome}. The rank "
            f"is {rank:,} of {size:,}."
        )
    if len(structure.dependent) > MOST_NAMED:
        notes.append(f"{len(structure.dependent) - MOST_NAMED:,} more features are collinear too.")
    if encoding.degree > 1 and any("^" in names[index] for index in structure.dependent):
        notes.append(
            "Powers are collinear if a column has few values, or is far from zero as years are. In "
            "the second case, subtract a round number from it first."
        )
    if structure.is_wide:
        outcome = "the penalty decides" if is_penalised else "the exact fit is the smallest of them"
        notes.append(
            f"There are more parameters ({size:,}) than rows ({n_rows:,}), so the rank is "
            f"{rank:,}: many sets of coefficients fit equally well, and {outcome}."
        )
    return notes
