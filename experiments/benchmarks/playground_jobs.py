"""From a slider's move to the redrawn plots, measured in the browser."""

import shutil
import subprocess
import sys
from functools import partial

import numpy as np
from command_jobs import csv_file
from harness import Job, Timing

# The clock stops when both large plots have been painted with the new run.
STOPWATCH = """() => {
  const named = name => Bokeh.documents[0].get_model_by_name(name);
  let moved = null, waiting = new Set(), painted = new Set();
  window.times = [];
  named("rate 1").properties.value.change.connect(() => { moved ??= performance.now() });
  for (const [line, plot] of [["path 1", "contours"], ["gap 1", "gaps"]]) {
    named(line).data_source.properties.data.change.connect(() => waiting.add(plot));
    Bokeh.index.get_one(named(plot)).repainted.connect(() => {
      if (!waiting.delete(plot) || painted.add(plot).size < 2) return;
      painted.clear();
      times.push(performance.now() - moved);
      moved = null;
    });
  }
}"""


def slider_to_plot(data):
    from playwright.sync_api import sync_playwright

    command = [sys.executable, "-m", "descentlab", "play", *map(str, data()), "--no-browser"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(server.stdout.readline().split()[-1])
            page.wait_for_function("window.Bokeh?.documents[0]?.is_idle")
            page.evaluate(STOPWATCH)
            handle = page.locator(".noUi-handle:visible").nth(2).bounding_box()
            x, y = handle["x"] + handle["width"] / 2, handle["y"] + handle["height"] / 2
            page.mouse.move(x, y)
            page.mouse.down()
            for move in range(1, 41):
                page.mouse.move(x - 2 * move, y)
                page.wait_for_function(f"times.length >= {move}", polling=50)
            return Timing(float(np.median(page.evaluate("times"))) / 1e3)
        finally:
            server.terminate()


JOBS = [
    Job("playground, slider to plot, the sample", partial(slider_to_plot, list)),
    Job(
        "playground, slider to plot, 100,000 × 50",
        partial(slider_to_plot, lambda: [csv_file(100_000, 50)]),
    ),
]
