"""The one page, as text: its script, its styles, and what it offers to choose from."""

import base64
import hashlib
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any

from descentlab.maths.losses import LOSSES
from descentlab.models.common.scaling import SCALES
from descentlab.optimizers.schedules import SCHEDULES
from descentlab.optimizers.table import OPTIMIZERS
from descentlab.playground import settings
from descentlab.playground.registry import ProblemRegistry
from descentlab.playground.settings import LESSONS, PageSettings
from descentlab.support.defaults import TOLERANCE
from descentlab.training.batches import SAMPLINGS
from descentlab.views.figures.canvas import COLOURS

#: They share one scope, so need no bundler. After them comes one that connects the page to Python.
SCRIPTS = ("plot", "landscape", "charts", "model", "worked", "controls", "link", "page")
#: How a file that was exported begins.
MARK = '<!doctype html>\n<meta name="generator" content="descentlab playground">'


def _static(name: str) -> str:
    return files("descentlab.playground").joinpath("static", name).read_text(encoding="utf-8")


def styles() -> str:
    return _static("page.css")


@cache
def script(connection: str) -> str:
    return "\n".join(_static(f"{name}.js") for name in (*SCRIPTS, connection))


def html(connection: str, connect_to: str = "'none'", data: str = "") -> str:
    """A whole document, which may run only its own script. `data` is base64."""
    code = script(connection)
    digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    policy = (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
        f"script-src 'sha256-{digest}'; connect-src {connect_to}"
    )
    return f"""{MARK}
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>descentlab playground</title>
<link rel="icon" href="data:,">
<style>body {{ margin: 0 }} .dl {{ --height: 100dvh }}
{styles()}</style>
<body>
<script type="text/plain" id="data">{data}</script>
<script type="module">{code}</script>
"""


def offer_of(registry: ProblemRegistry, current: PageSettings) -> dict[str, Any]:
    return {
        "opening": registry.opening.to_json(),
        "current": current.to_json(),
        "problem": registry.labels,
        "formulaProblem": settings.FORMULA,
        "optimizer": list(OPTIMIZERS),
        "schedule": list(SCHEDULES),
        "loss": list(LOSSES),
        "scale": list(SCALES),
        "batch_size": settings.BATCH_SIZES,
        "sampling": list(SAMPLINGS),
        "maxSteps": settings.MAX_STEPS,
        "tolerance": TOLERANCE,
        "colours": COLOURS,
        "lessons": {
            name: {"hint": own.hint, "settings": replace(own.settings, lesson=name).to_json()}
            for name, own in LESSONS.items()
        },
    }
