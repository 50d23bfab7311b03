"""The odds against a row of data holding, by chance, a statistic of other rows."""

import numpy as np

from descentlab.support.types import Floats

#: A total may miss the sum of its parts by their rounding, but not by more than this share.
LARGEST_MISS = 0.01
#: What the odds lose for each cell of a total that is no sum: a price is often averaged instead.
AVERAGED_CELL, OTHER_CELL = 10, 100
#: The most that one column's sum counts for, with no second to bear it out.
ONE_COLUMN = 100


def odds_against_chance(row: Floats, expected: Floats, others: Floats, is_sum: bool) -> float:
    """0 if `row` is not the `expected` statistic. `others` are some of the rows that it is of."""
    odds, heights, seen, matches, is_whole = 1.0, [], set(), 0, True
    for value, wanted, values in zip(row, expected, others.T, strict=True):
        values = values[np.isfinite(values)]
        if not (np.isfinite(value) and len(values)):
            continue
        miss, digit = abs(value - wanted), _last_digit(np.append(values, value))
        # The value may be rounded or cut short, and so may the parts of a sum.
        shown, step = _last_digit(np.array([value])), _common_step(np.append(values, value), digit)
        slack = min(
            max(shown * 0.99, is_sum * step * len(values) ** 0.5), LARGEST_MISS * abs(value)
        )
        slack = slack if is_sum else max(slack, shown / 2)
        if not miss <= slack + 1e-9 * abs(value):
            if not is_sum:
                return 0.0
            is_whole = False
            odds /= AVERAGED_CELL if values.min() <= value <= values.max() else OTHER_CELL
            continue
        matches += 1
        # Columns in proportion are one piece of evidence, and values that double are none.
        is_doubling = len(values) > 2 and np.allclose(values[-2:] * [4, 2], value, atol=0)
        if (shape := tuple((values / step).round())) in seen or (is_sum and is_doubling):
            continue
        seen.add(shape)
        width = max(step, 2 * miss)
        alike = np.mean(np.abs(values - value) <= width / 2) if len(values) > 1 else 0.0
        odds /= max(alike, width / max(np.ptp(values), abs(value) * is_sum, width))
        heights.append(abs(value) / (np.abs(values).max() or 1))
    if not heights or not is_sum:
        return odds if heights else 0.0
    # A sum of many stands far above its parts. One that does not, as of values of either sign, has
    # had as many chances to be met as there are rows.
    height = max(heights)
    odds = odds * min(height, 10) ** 3 if height > 1 else odds / len(others)
    if len(heights) < 2 and not (is_whole and matches > 1):
        odds = min(odds, ONE_COLUMN if height > 1 else 1)
    return max(odds, 1.0) if is_whole else odds


def _common_step(values: Floats, digit: float) -> float:
    """What the values are all multiples of: on a grid, sums meet values as a matter of course."""
    step = np.diff(np.unique(np.append(values, 0))).min(initial=np.inf)
    multiples = values / step
    if 0 < np.abs(multiples).max() < 1000 and np.abs(multiples - multiples.round()).max() < 0.01:
        return float(step)
    return float(np.gcd.reduce((values / digit).round().astype(np.int64)) or 1) * digit


def _last_digit(values: Floats) -> float:
    """The unit of the last decimal that the values need: 1, 0.1, 0.01 and so on."""
    finest = 1e-13 * (np.abs(values).max() or 1)
    digit = 1.0
    while digit > finest and np.abs(values - (values / digit).round() * digit).max() > finest:
        digit /= 10
    return max(digit, finest)
