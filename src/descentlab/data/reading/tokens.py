"""What one cell says: a number however people write it, a missing value, a date, or a word."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

#: Missing in any column.
BLANKS = frozenset({"", "?", "NaN", "nan", "#N/A", "<NA>", "\\N", "NULL"})
#: In lower case, missing among numbers. Among words, "None" and "NA" can be real categories.
NOT_NUMBERS = frozenset(
    {blank.lower() for blank in BLANKS}
    | {"na", "n/a", "n.a.", "none", "nil", "missing", "-nan", ".", "..", "-", "--", "---", "–", "—"}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv", "#wert!"}
)
CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽]|(?:USD|EUR|GBP|CHF|JPY|INR|Rs\.?)(?![A-Za-z]))"
UNIT = (
    r"%|°[CF]?|[kcmµμn]?m[23²³]?|[kmµμ]?g|[mµμn]?s|m?[lL]|[kM]?Wh?|[kMG]?Hz|[kMGT]B|k?Pa|k?J|m[VA]"
    r"|lbs?|oz|ft[2²]?|in|mi|mph|mpg|km/h|m/s|min|hrs?|h|yrs?|kcal|ppm|dB|sq ?ft"
)

#: Labels that summaries often have, in the syntax that Python and Arrow share. They prove nothing.
TOTAL = (
    r"(?i)(^|[^a-z])((sub|grand)?totals?e?|sum(me|ma)?|gesamt[a-z]*|итого|всего)($|[^a-z])"
    "|[合总總小][计計]"
)
STATISTIC = r"(?i)^ *(average|mean|avg|median|(max|min)(imum)?|count|sd|std|st\w*\W*dev\w*)\W? *$"

_NUMBER = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?P<before>{CURRENCY})? ?(?P<sign2>[-+(])?"
    r"(?P<digits>[.,]?\d(?:[\d.,]|[ '](?=\d{3}))*)(?P<power>[eE][-+]?\d+|D[-+]\d+)?(?P<after>-)?"
    rf"(?: ?(?P<unit>{UNIT}|{CURRENCY})| (?P<word>[^\W\d][\w/²³.]{{0,11}}))?(?P<close>\))?"
)
_ACCOUNTING_ZERO = re.compile(rf"({CURRENCY}) ?-|- ?({CURRENCY})")
_TYPOGRAPHY = str.maketrans("−–－＋．，’０１２３４５６７８９", "---+.,'0123456789")
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DATE = re.compile(
    r"(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d{4}|\d\d)|\d{4}-(?:0\d|1[012])"
    rf"|{_MONTH}(?:[ -]\d{{4}}|-\d\d)|(?:0?[1-9]|1[012])/(?:19|20)\d\d|\d{{4}}年\d\d?月(?:\d\d?日)?"
    rf"|(?:\w+, )?(?:\d\d?\.?[ -]{_MONTH}|{_MONTH} \d\d?),?[ -]\d{{2,4}}|\d\d?:\d\d(?::[\d.]+)?)"
    r"(?:[ T,].*)?|\d+ days? \d\d:.*",
    re.IGNORECASE,
)


def digits_pattern(decimal: str) -> str:
    """Digits with this decimal mark, and perhaps thousands separators (Indian ones too)."""
    mark, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{group} '][0-9]{{3}})+"
    if decimal == ".":
        whole += "|[1-9][0-9]?(?:,[0-9][0-9])+,[0-9]{3}"
    return rf"(?:(?:{whole})(?:{mark}[0-9]*)?|{mark}[0-9]+)"


_DIGITS = {decimal: re.compile(digits_pattern(decimal)) for decimal in ".,"}


class Number(NamedTuple):
    is_negative: bool
    digits: str
    power: str
    unit: str
    #: The decimal marks under which the digits make sense.
    marks: str

    def value(self, decimal: str) -> float | None:
        if decimal not in self.marks:
            return None
        plain = re.sub(rf"[^0-9{decimal}]", "", self.digits).replace(",", ".")
        return float(("-" if self.is_negative else "") + plain + self.power)


def tidy(cell: str) -> str:
    """A cell without the differences that nobody can see."""
    if not (cell.isascii() and cell.isprintable()):
        cell = unicodedata.normalize("NFC", re.sub("[\0\u200b\ufeff]", "", cell))
    return " ".join(cell.split())


@lru_cache(maxsize=2**14)
def number_in(cell: str) -> Number | None:
    """The number in a tidy cell: 1.234,5 or (12) or 12- or $5 or 3 kg."""
    cell = cell.translate(_TYPOGRAPHY) if len(cell) < 1000 else ""
    if zero := _ACCOUNTING_ZERO.fullmatch(cell):
        return Number(False, "0", "", zero[1] or zero[2], ".,")
    match = _NUMBER.fullmatch(cell)
    if not match or bool(match["open"] or match["sign2"] == "(") != bool(match["close"]):
        return None
    is_negative = bool(match["close"]) or "-" in match.group("sign", "sign2", "after")
    unit = (match["before"] or "") + (match["unit"] or match["word"] or "")
    marks = "".join(mark for mark, form in _DIGITS.items() if form.fullmatch(match["digits"]))
    return (
        Number(is_negative, match["digits"], (match["power"] or "").replace("D", "e"), unit, marks)
        if marks
        else None
    )


def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(CURRENCY, unit))


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def is_word(cell: str) -> bool:
    """Neither a number nor a way of saying that one is missing."""
    return cell.lower() not in NOT_NUMBERS and number_in(cell) is None


def spelled(value: object) -> str:
    """A spreadsheet's or a DataFrame's value as the cell of a text file."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    return "" if value is None else str(value)
