"""From columns to the features of a design matrix: categories and powers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from descentlab.support.options import option
from descentlab.support.types import Floats, Integers, Mask

MAX_FEATURES = 20_000
HIGHEST_DEGREE = 20
#: From this many levels, it pays to work on a category's indices and not on its columns of 0 and 1.
MANY_LEVELS = 50
#: Encoded blocks hold at most this many numbers, however many features a row expands to.
BLOCK_SIZE = 2**22
#: A column is shifted if less than this share of its highest power would be its own.
LEAST_OWN_SHARE = 1e-11

_PLAIN_MARKS = str.maketrans("’‘‐–—", "''---")


class Variable(NamedTuple):
    """A column that a model reads or predicts. With `levels`, its values are indices into them."""

    name: str
    levels: tuple[str, ...] | None = None


def codes_of(levels: Iterable[str], known: Sequence[str]) -> Floats:
    """The index of each of `levels` in `known`; NaN for one that is not there."""
    index_of = {level: index for index, level in enumerate(known)}
    return np.array([index_of.get(level, np.nan) for level in levels], float)


def folded(level: str) -> str:
    """Male, male. and ｍａｌｅ are one category, as are 1 and 1.0; the codes AA and Aa are two."""
    level = unicodedata.normalize("NFKC", level).translate(_PLAIN_MARKS)
    level = level.rstrip(" .,;:。、") or level
    if whole := re.fullmatch(r"(-?\d+)\.0", level):
        return whole[1]
    is_word = len(level) > 2 or level.casefold() in ("no", "y", "n", "m", "f")
    return level.casefold() if is_word else level


@dataclass(frozen=True)
class Encoding:
    variables: tuple[Variable, ...]
    degree: int = 1
    intercept: bool = True
    #: (column, a round number) for those whose powers are of their distance from that number.
    shifts: tuple[tuple[str, float], ...] = ()

    def __post_init__(self) -> None:
        if self.degree > HIGHEST_DEGREE:
            raise ValueError(
                f"{option('degree')} can be at most {HIGHEST_DEGREE}, not {self.degree}."
            )
        if self.width > MAX_FEATURES:
            raise ValueError(
                f"That makes {self.width:,} features after encoding, and the limit is "
                f"{MAX_FEATURES:,}. Choose fewer features or a lower degree."
            )
        if not self.is_identity and len(set(self.names)) < self.width:
            [(name, _)] = Counter(self.names).most_common(1)
            raise ValueError(f"Two features would both be named '{name}'. Rename that column.")

    @cached_property
    def is_identity(self) -> bool:
        return (
            self.degree == 1
            and not self.shifts
            and all(variable.levels is None for variable in self.variables)
        )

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
        bases = {name: f"({name}{-shift:+.15g})" for name, shift in self.shifts}
        return [
            f"{name}={levels[term]}"
            if levels
            else bases.get(name, name) + (f"^{term}" if term > 1 else "")
            for (name, levels), terms in zip(self.variables, self.terms, strict=True)
            for term in terms
        ]

    def at_degree(self, degree: int, sample: Floats) -> "Encoding":
        """With these powers. Those of a column far from zero, such as years, would be collinear
        to rounding, so it is shifted. With an intercept, the same curves can then be fitted."""
        shifts = []
        for (name, levels), values in zip(self.variables, sample.T, strict=True):
            if levels or not (self.intercept and degree > 1):
                continue
            # By Chebyshev, a power differs from the lower ones by about (range / 4) ** degree.
            quarter, middle = np.ptp(values) / 4, (values.min() + values.max()) / 2
            if 0 < quarter < np.abs(values).max() * LEAST_OWN_SHARE ** (1 / degree):
                shifts.append((name, round(float(middle), -int(np.log10(quarter) // 1))))
        return replace(self, degree=degree, shifts=tuple(shifts))

    def notes(self) -> list[str]:
        notes = [
            f"'{name}' is far from zero, so its powers are of its distance from {shift:.15g}."
            for name, shift in self.shifts
        ]
        for (name, levels), terms in zip(self.variables, self.terms, strict=True):
            if levels and not terms:
                notes.append(
                    f"'{name}' is constant, '{levels[0]}' in every row, so it adds nothing."
                )
            elif levels:
                against = f", against '{levels[0]}'" if terms[0] else ""
                notes.append(f"Encoded '{name}' as {len(levels):,} categories{against}.")
        return notes

    @cached_property
    def is_sparse(self) -> Mask:
        """For each feature, whether it is a level of a category with many."""
        return np.repeat(self._has_many_levels, list(map(len, self.terms))).astype(bool)

    @cached_property
    def _has_many_levels(self) -> list[bool]:
        return [len(levels or ()) >= MANY_LEVELS for _, levels in self.variables]

    @property
    def has_sparse(self) -> bool:
        return not self.is_identity and any(self._has_many_levels)

    def expand(self, values: Floats, leaves_sparse_out: bool = False) -> Floats:
        """The features for rows of variables. A missing value gives missing features."""
        if self.is_identity:
            return values
        chosen = [
            i for i, many in enumerate(self._has_many_levels) if not (many and leaves_sparse_out)
        ]
        features = np.empty((len(values), sum(len(self.terms[i]) for i in chosen)), order="F")
        first = 0
        for position in chosen:
            column, terms = values[:, position], self.terms[position]
            block = features[:, first : first + len(terms)]
            if self.variables[position].levels is None:
                with np.errstate(over="ignore"):
                    shift = dict(self.shifts).get(self.variables[position].name, 0)
                    np.power(column[:, None] - shift, np.array(terms), out=block)
            else:
                block[:] = column[:, None] == np.array(terms)
                block[np.isnan(column)] = np.nan
            first += len(terms)
        return features

    def sparse_ones(self, values: Floats) -> Integers:
        """For each row and each category with many levels, which sparse feature is 1; or −1."""
        ones, first = np.empty((len(values), sum(self._has_many_levels)), int), 0
        for place, position in enumerate(
            np.flatnonzero(self._has_many_levels) if ones.size else ()
        ):
            column, terms = values[:, position], self.terms[position]
            ones[:, place] = np.where(column >= terms[0], column - terms[0] + first, -1)
            first += len(terms)
        return ones

    def product(self, values: Floats, centre: Floats, weights: Floats) -> Floats:
        """(features − centre) @ weights, without a column for each of many levels."""
        if not self.has_sparse:
            return (self.expand(values) - centre) @ weights
        dense, sparse = ~self.is_sparse, self.is_sparse
        products = (self.expand(values, leaves_sparse_out=True) - centre[dense]) @ weights[dense]
        products += np.append(weights[sparse], 0)[self.sparse_ones(values)].sum(axis=1)
        return np.where(
            np.isnan(values).any(axis=1), np.nan, products - centre[sparse] @ weights[sparse]
        )

    @property
    def rows_at_once(self) -> int:
        """So many rows keep a block's dense features to a few megabytes."""
        return max(BLOCK_SIZE // max(self.width - int(self.is_sparse.sum()), 1), 1)
