"""The odds against a row of data holding, by chance, a statistic of other rows."""

import numpy as np

from descentlab.support.types import Floats

#: A total may miss the sum of its parts by their rounding, but not by more than this share.
LARGEST_MISS = 0.01
#: What the odds lose for each cell of a total that is no sum: a price is often averaged instead.
AVERAGED_CELL, OTHER_CELL = 10, 100


def odds_against_chance(row: Floats, expected: Floats, others: Floats, is_sum: bool) -> float:
    """0 if `row` is not the `expected` statistic. `others` are some of the rows that it is of."""
    odds, heights, seen = 1.0, [], set()
    for value, wanted, values in zip(row, expected, others.T, strict=True):
        values = values[np.isfinite(values)]
        if not (np.isfinite(value) and len(values)):
            continue
        miss, digit = abs(value - wanted), _last_digit(np.append(values, value))
        # The value may be rounded or cut short, and so may the parts of a sum.
        shown = _last_digit(np.array([value]))
        slack = min(
            max(shown * 0.99, is_sum * digit * len(values) ** 0.5), LARGEST_MISS * abs(value)
        )
        slack = slack if is_sum else max(slack, shown / 2)
        if not miss <= slack + 1e-9 * abs(value):
            if not is_sum:
                return 0.0
            odds /= AVERAGED_CELL if values.min() <= value <= values.max() else OTHER_CELL
            continue
        steps = (np.append(values, value) / digit).round().astype(np.int64)
        step = np.gcd.reduce(steps) or 1
        # Columns in proportion are one piece of evidence, and values that double are none.
        is_doubling = len(values) > 2 and np.allclose(values[-2:] * [4, 2], value, atol=0)
        if (shape := tuple(steps // step)) in seen or (is_sum and is_doubling):
            continue
        seen.add(shape)
        width = max(step * digit, 2 * miss)
        alike = np.mean(np.abs(values - value) <= width / 2) if len(values) > 1 else 0.0
        odds /= max(alike, width / max(np.ptp(values), abs(value) * is_sum, width))
        heights.append(abs(value) / (np.abs(values).max() or 1))
    if not heights or not is_sum:
        return odds if heights else 0.0
    # A sum of many stands far above its parts. One that does not, as of values of either sign, has
    # had as many chances to be met as there are rows.
    height = max(heights)
    return odds * min(height, 10) ** 3 if height > 1 else odds / len(others)


def _last_digit(values: Floats) -> float:
    """The unit of the last decimal that the values need: 1, 0.1, 0.01 and so on."""
    finest = 1e-13 * (np.abs(values).max() or 1)
    digit = 1.0
    while digit > finest and np.abs(values - (values / digit).round() * digit).max() > finest:
        digit /= 10
    return max(digit, finest)
