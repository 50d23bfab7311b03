"""Where a table ends: above totals, footnotes and empty rows."""

import re
from collections.abc import Sequence

from descentlab.data.reading.layout import Row, filled
from descentlab.data.reading.tokens import is_word, tidy

#: How many of the last rows are looked at.
TAIL_ROWS = 500

_TOTAL = re.compile(
    r"((grand|sub) ?)?totals?|sums?|summe|gesamt(summe)?|totale|somme|average|mean|avg",
    re.IGNORECASE,
)
_PROSE = re.compile(r"^[`#*(]|:| .* ")


def count_trailing(rows: Sequence[Row], width: int) -> tuple[int, list[str]]:
    """How many of the last rows are no data, and a line on each of those that is not empty."""
    notes: list[str] = []
    for count, row in enumerate(reversed(rows)):
        cells = filled(row)
        if not cells:
            continue
        # A label that other rows have too is a category, whatever it says.
        if width == 1 or sum(cells[0] in other for other in rows) > 1:
            return count, notes
        label = tidy(cells[0])
        is_set_apart = count + 1 < len(rows) and not filled(rows[-count - 2])
        is_lone_text = cells == [row[0]] and is_word(label)
        if _TOTAL.fullmatch(label.rstrip(":")):
            notes.append(f"Left out the row '{label}' at the end, which sums up the others.")
        elif is_lone_text and (is_set_apart or _PROSE.search(label)):
            notes.append(f"Left out the text below the table: '{label[:60]}'.")
        else:
            return count, notes
    return len(rows), notes
