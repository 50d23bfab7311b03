"""From columns to the features of a design matrix: categories and powers."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from descentlab.support.types import Floats

MOST_FEATURES = 20_000
HIGHEST_DEGREE = 20


class Variable(NamedTuple):
    """A column that a model reads or predicts. With `levels`, its values are indices into them."""

    name: str
    levels: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Encoding:
    variables: tuple[Variable, ...]
    degree: int = 1
    intercept: bool = True

    def __post_init__(self) -> None:
        if self.degree > HIGHEST_DEGREE:
            raise ValueError(f"degree can be at most {HIGHEST_DEGREE}, not {self.degree}.")
        if self.width > MOST_FEATURES:
            raise ValueError(
                f"That makes {self.width:,} features after encoding, and the limit is "
                f"{MOST_FEATURES:,}. Choose fewer features or a lower degree."
            )
        if not self.is_identity and len(set(self.names)) < self.width:
            [(name, _)] = Counter(self.names).most_common(1)
            raise ValueError(f"Two features would both be named '{name}'. Rename that column.")

    @cached_property
    def is_identity(self) -> bool:
        return self.degree == 1 and all(variable.levels is None for variable in self.variables)

    @property
    def width(self) -> int:
        return len(self.variables) if self.is_identity else sum(map(len, self.terms))

    @cached_property
    def terms(self) -> list[range]:
        """For each variable, the powers or the levels that become features."""
        terms = []
        # With no intercept, the first categorical column takes its place by keeping every level.
        first_level = int(self.intercept)
        for variable in self.variables:
            if variable.levels is None:
                terms.append(range(1, self.degree + 1))
            else:
                terms.append(range(first_level, len(variable.levels)))
                first_level = 1
        return terms

    @cached_property
    def names(self) -> list[str]:
        return [
            f"{name}={levels[term]}" if levels else name if term == 1 else f"{name}^{term}"
            for (name, levels), terms in zip(self.variables, self.terms, strict=True)
            for term in terms
        ]

    def notes(self) -> list[str]:
        notes = []
        for (name, levels), terms in zip(self.variables, self.terms, strict=True):
            if levels and not terms:
                notes.append(
                    f"'{name}' is constant, '{levels[0]}' in every row, so it adds nothing."
                )
            elif levels:
                against = f", against '{levels[0]}'" if terms[0] else ""
                notes.append(f"Encoded '{name}' as {len(levels):,} categories{against}.")
        return notes

    def expand(self, values: Floats) -> Floats:
        """The features for rows of variables. A missing value gives missing features."""
        if self.is_identity:
            return values
        features = np.empty((len(values), self.width), order="F")
        first = 0
        for variable, column, terms in zip(self.variables, values.T, self.terms, strict=True):
            block = features[:, first : first + len(terms)]
            if variable.levels is None:
                with np.errstate(over="ignore"):
                    np.power(column[:, None], np.array(terms), out=block)
            else:
                block[:] = column[:, None] == np.array(terms)
                block[np.isnan(column)] = np.nan
            first += len(terms)
        return features
