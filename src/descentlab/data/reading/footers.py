"""Where a table ends: above totals, footnotes and empty rows."""

import re
from collections.abc import Sequence

from descentlab.data.reading.layout import Row, filled
from descentlab.data.reading.tokens import is_word, tidy

#: How many of the last rows are looked at.
TAIL_ROWS = 500

TOTAL = re.compile(r"((grand|sub) ?)?totals?( \w+)?:?|summe|gesamt(summe)?|totale", re.IGNORECASE)
_SUMMARY = re.compile(
    r"(sum|all|overall|average|mean|avg|median|max(imum)?|min(imum)?|count|sd|std|stdev|variance)"
    r"[.:]?( dev\w*\.?)?",
    re.IGNORECASE,
)
_PROSE = re.compile(r"^[`#*(]|:| .* ")


def count_trailing(rows: Sequence[Row], width: int, keeps_rows: bool) -> tuple[int, list[str]]:
    """How many of the last rows are no data, and a line on each of those that is not empty.

    With `keeps_rows`, only lines that lack the table's fields count as no data.
    """
    notes: list[str] = []
    firsts = [row[0] for row in rows if filled(row)]
    # Among categories, "average" is just another.
    are_labels = len(set(firsts)) == len(firsts) or not is_word(tidy(firsts[0]))
    are_labels |= (
        sum(bool(_SUMMARY.fullmatch(f) or TOTAL.fullmatch(f)) for f in set(firsts[-3:])) > 1
    )
    for count, row in enumerate(reversed(rows)):
        cells = filled(row)
        if keeps_rows and len(row) >= width > 1:
            return count, notes
        if not cells:
            continue
        if width == 1 or sum(cells[0] in other for other in rows) > 1:
            return count, notes
        label = tidy(cells[0])
        is_set_apart = count + 1 < len(rows) and not filled(rows[-count - 2])
        is_summary = (
            cells[0] == row[0] and _SUMMARY.fullmatch(label) and (are_labels or is_set_apart)
        )
        if TOTAL.fullmatch(label) or is_summary:
            notes.append(f"Left out the row '{label}' at the end, which sums up the others.")
        elif cells == [row[0]] and is_word(label) and (is_set_apart or _PROSE.search(label)):
            notes.append(f"Left out the text below the table: '{label[:60]}'.")
        else:
            return count, notes
    return len(rows), notes
