"""From a slider's move to the redrawn plots, measured in the browser."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

import numpy as np
from command_jobs import csv_file
from harness import Job, Timing

# The clock stops when the page has been painted with the new run, its theory and its model.
STOPWATCH = """() => {
  const page = document.querySelector(".dl").page;
  let moved = null, before = null;
  window.times = [];
  page.element.addEventListener("input", (event) => {
    [moved, before] = [event.timeStamp, page.frame];
  }, true);
  page.element.addEventListener("drawn", () => {
    if (moved === null || page.frame === before || page.awaited) return;
    const began = moved;
    moved = null;
    setTimeout(() => times.push(performance.now() - began));
  });
  // For Pause: from the press until the last picture.
  page.element.addEventListener("pointerdown", (event) => (window.pressed = event.timeStamp), true);
  page.element.addEventListener("drawn", () => setTimeout(() => (window.last = performance.now())));
}"""
SETTLED = (
    "() => (page => page?.part('advice') && !page.drawing)(document.querySelector('.dl')?.page)"
)


@contextmanager
def opened(arguments):
    from playwright.sync_api import sync_playwright

    command = [sys.executable, "-m", "descentlab", "play", *map(str, arguments), "--no-browser"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(server.stdout.readline().split()[-1])
            page.wait_for_function(SETTLED)
            page.evaluate(STOPWATCH)
            yield page
        finally:
            server.terminate()


def slider_to_plot(data):
    with opened(data()) as page:
        page.get_by_label("rate of optimiser 2").focus()
        for move in range(1, 41):
            page.keyboard.press("ArrowLeft")
            page.wait_for_function(f"() => times.length >= {move}", polling=50)
        return Timing(float(np.median(page.evaluate("times"))) / 1e3)


def pause():
    with opened([]) as page:
        page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": 4})
        box, delays = page.get_by_role("button", name="Play").bounding_box(), []
        for _ in range(9):
            for wait in (800, 500):
                page.mouse.click(box["x"] + 9, box["y"] + 9)
                page.wait_for_timeout(wait)
            delays.append(page.evaluate("Math.max(last - pressed, 0)"))
        return Timing(float(np.median(delays)) / 1e3)


JOBS = [
    Job("playground, slider to plot, the sample", partial(slider_to_plot, list)),
    Job(
        "playground, slider to plot, 100,000 × 50",
        partial(slider_to_plot, lambda: [csv_file(100_000, 50)]),
    ),
    Job("playground, Pause, with the processor slowed four times", pause),
]
