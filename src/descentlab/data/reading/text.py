"""A text file as chunks of whole lines in UTF-8, whatever its own encoding."""

import codecs
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import IO

from descentlab.support.options import option

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
ENCODINGS += ["cp1252", "cp1251", "gb18030", "cp932", "cp949"]
LONGEST_LINE = 16_000_000


@dataclass
class Text:
    name: str
    open_bytes: Callable[[], IO[bytes]]
    #: If it is not given, it is detected from the first block that is not plain ASCII.
    encoding: str | None
    notes: list[str] = field(default_factory=list)

    def chunks(self, size: int) -> Generator[bytes]:
        decoder, rest = None, b""
        with self.open_bytes() as file:
            while (block := file.read(size)) or rest:
                is_last = len(block) < size
                if decoder or not block.isascii() or b"\0" in block[:99]:
                    decoder = decoder or self._decoder(block)
                    block = decoder.decode(block, is_last).encode(errors="surrogateescape")
                end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
                if is_last or len(rest) > LONGEST_LINE:
                    yield (rest + block).rstrip(b"\r\n") + b"\n"
                    rest = b""
                elif end:
                    yield b"".join([rest, memoryview(block)[:end]])
                    rest = block[end:]
                else:
                    rest += block

    def line(self, number: int, content: bytes) -> str:
        try:
            if len(content) <= LONGEST_LINE:
                return content.decode().rstrip("\r\n") + "\n"
            fault = f"is over the limit of {LONGEST_LINE:,} bytes"
        except UnicodeError:
            fault = (
                f"is not in {self.encoding}. Name the file's encoding with "
                f"{option('encoding', ...)}"
            )
        raise ValueError(f"{self.name}, line {number:,}: it {fault}.")

    def _decoder(self, block: bytes) -> codecs.IncrementalDecoder:
        self.encoding = self.encoding or _detected(block)
        note = (
            f"Read the text as {self.encoding}. If names look wrong, pass "
            f"{option('encoding', ...)}."
        )
        if not codecs.lookup(self.encoding).name.startswith("utf-8") and note not in self.notes:
            self.notes.insert(0, note)
        return codecs.getincrementaldecoder(self.encoding)("surrogateescape")


def _detected(block: bytes) -> str:
    import chardet

    guesses = chardet.detect_all(
        block, ignore_threshold=True, max_bytes=len(block), include_encodings=ENCODINGS
    )
    # A table has few words to go by, so the commonest of the older encodings has a head start.
    best = max(
        guesses, key=lambda g: (g["confidence"] + 0.03) * (1 + (g["encoding"] == "Windows-1252"))
    )
    return best["encoding"] or "utf-8"
