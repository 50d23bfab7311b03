"""Users' names in a figure: short, told apart, and in a font that has their letters."""

from collections.abc import Sequence
from functools import cache
from itertools import takewhile
from typing import TYPE_CHECKING

from descentlab.support.words import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

USUAL_FONT = "DejaVu Sans"


def literal(text: object, most: int = 60) -> str:
    """A user's text on one line, with no dollar sign left to be read as the start of a formula."""
    return literals([text], most)[0]


def literals(texts: Sequence[object], most: int) -> list[str]:
    return [line.replace("$", r"\$") for line in told_apart(texts, most)]


def told_apart(texts: Sequence[object], most: int) -> list[str]:
    """Each cut to about `most` characters, in such a way that those that differed still do."""
    given = list(map(str, texts))
    lines = [_drawable(" ".join(printable(text).split())) for text in given]
    short = [_shortened(line, lines, most) for line in lines]
    sources = {
        own: list(dict.fromkeys(t for t, s in zip(given, short, strict=True) if s == own))
        for own in short
    }
    return [
        f"{own} ({sources[own].index(text) + 1})" if len(sources[own]) > 1 else own
        for text, own in zip(given, short, strict=True)
    ]


def _shortened(line: str, among: list[str], most: int) -> str:
    """Its opening, and the part where it leaves the name that is most like it, or else its end."""
    if len(line) <= most:
        return line
    head, rest = most // 3, most - most // 3 - 1
    shared = max((_shared(line, other) for other in among if other != line), default=0)
    if shared < head or shared - rest // 3 + rest >= len(line):
        return (
            f"{line[:head]}…{line[-rest:]}"
            if shared >= head
            else f"{line[: most - head - 1]}…{line[-head:]}"
        )
    first = max(shared - rest // 3, head)
    return f"{line[:head]}{'…' if first > head else ''}{line[first : first + rest - 1]}…"


def _shared(one: str, other: str) -> int:
    """How many characters they open with in common."""
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _drawable(line: str) -> str:
    """Letters that no installed font has would be boxes, so they are spelled in Latin ones."""
    if line.isascii() or all(map(_font_with, line)):
        return line
    from anyascii import anyascii

    return "".join(own if _font_with(own) else anyascii(own) or ascii(own)[1:-1] for own in line)


@cache
def _font_with(character: str) -> str | None:
    from matplotlib.font_manager import fontManager, get_font

    fonts = sorted(fontManager.ttflist, key=lambda font: font.name != USUAL_FONT)
    for font in fonts:
        is_plain = font.style == "normal" and "Last Resort" not in font.name
        if (
            is_plain
            and (face := get_font(font.fname)).scalable
            and face.get_char_index(ord(character))
        ):
            return font.name
    return None


def legible(figure: "Figure") -> "Figure":
    """With other fonts behind the usual one, for whatever letters it lacks."""
    from matplotlib.text import Text

    if not _font_with.cache_info().currsize:  # every name has been ASCII
        return figure
    for text in figure.findobj(Text):
        others = {_font_with(own) for own in text.get_text() if not own.isascii()} - {
            USUAL_FONT,
            None,
        }
        if others:
            text.set_fontfamily([*text.get_fontfamily(), *sorted(map(str, others))])
    return figure
