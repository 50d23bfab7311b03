"""Sums of products to about 32 digits, from float64 operations alone (double-double arithmetic).

`numpy.longdouble` would be simpler, but it is no wider than float64 on Windows or Apple silicon.
"""

import numpy as np

from descentlab.support.types import Floats

#: A value as (rounded, the error of that rounding).
Pair = tuple[Floats, Floats]


def exact_sum(a: Floats, b: Floats) -> Pair:
    """Knuth's two-sum."""
    total = a + b
    part_of_b = total - a
    return total, (a - (total - part_of_b)) + (b - part_of_b)


def exact_product(a: Floats, b: Floats) -> Pair:
    """Dekker's product: halves of 26 bits multiply without rounding."""
    product = a * b
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


def _halves(a: Floats) -> Pair:
    spread = (2**27 + 1) * a
    high = spread - (spread - a)
    return high, a - high


def weighted_sum(rows: Floats, weights: Pair) -> Pair:
    """Σ weights[i] · rows[i], added pairwise with every rounding error carried along."""
    terms, errors = exact_product(rows, weights[0][:, None])
    error = errors.sum(axis=0) + weights[1] @ rows
    while len(terms) > 1:
        half = len(terms) // 2
        sums, errors = exact_sum(terms[:half], terms[half : 2 * half])
        terms, error = np.concatenate([sums, terms[2 * half :]]), error + errors.sum(axis=0)
    return exact_sum(terms[0], error)
