"""The result of checking a gradient."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from descentlab.checking.finding import Finding
from descentlab.views.document import Document, Section
from descentlab.views.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class GradientCheck(Result):
    name: str
    _finding: Finding

    @property
    def verdict(self) -> str:
        """ "right", "wrong", or "unchecked" with what would settle it in the message."""
        return self._finding.verdict

    @property
    def loss(self) -> str | None:
        """That of the model which the function was taken for."""
        return self._finding.loss

    @property
    def ok(self) -> bool:
        return self.verdict == "right"

    def __bool__(self) -> bool:
        return self.ok

    @property
    def mistake(self) -> str | None:
        return self._finding.mistake

    @property
    def message(self) -> str:
        """What was found, what was expected, and what was assumed."""
        return self._finding.text

    @property
    def example(self) -> pd.DataFrame | None:
        """The smallest failing example, component by component."""
        example = self._finding.example
        if example is None:
            return None
        columns = (example.components, example.got, example.expected, example.agrees)
        return pd.DataFrame(
            dict(zip(("component", "yours", "expected", "agrees"), columns, strict=True))
        )

    def summary(self) -> Document:
        finding = self._finding
        sections = [Section("", list(filter(None, [*finding.notes, finding.assumed])))]
        if finding.example:
            inputs = [f"{name} = {value}" for name, value in finding.example.inputs.items()]
            sections.append(Section("The smallest failing example", inputs, self.example, digits=8))
        return Document(f"{self.name}: {finding.headline}", finding.message, sections)

    def fields(self) -> dict[str, Any]:
        example = self._finding.example
        shown = example and {"inputs": example.inputs, "components": self.example}
        return {
            name: getattr(self, name) for name in ("verdict", "ok", "mistake", "loss", "message")
        } | {"example": shown}
