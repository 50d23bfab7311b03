"""Serving the playground, and driving it in a real browser."""

import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

PAGE = "document.querySelector('.dl').page"


@contextmanager
def playing(*arguments):
    command = [sys.executable, "-m", "descentlab", "play", *map(str, arguments), "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.send_signal(signal.SIGINT)
            errors = server.communicate(timeout=20)[1]
    assert server.returncode == 0
    assert "Traceback" not in errors, errors


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    if path is None:
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


class Tab:
    def __init__(self, browser, address, **options):
        options = {"viewport": {"width": 1366, "height": 768}} | options
        self.page, self.faults = browser.new_page(**options), []
        own = (address.partition("#")[0], "data:", "blob:")
        self.page.on("pageerror", self.faults.append)
        self.page.on("dialog", self.faults.append)
        self.page.on("request", lambda r: r.url.startswith(own) or self.faults.append(r.url))
        self.page.goto(address)

    def get(self, expression):
        return self.page.evaluate(f"() => {{ const page = {PAGE}; return {expression} }}")

    def until(self, condition):
        page = PAGE.replace(".page", "?.page")
        code = f"() => {{ const page = {page}; return page && ({condition}) }}"
        self.page.wait_for_function(code, timeout=120_000)

    def settled(self):
        self.until("page.frame && !page.awaited && !page.drawing")
        return self

    def series(self, part, name="curve"):
        return np.array(self.get(f"Array.from(page.part('{part}').{name})"), float)

    def path(self, slot):
        steps = np.column_stack([self.series(f"run{slot}", axis) for axis in "xy"])
        return steps + self.get(f"page.part('run{slot}').origin")

    def pixel(self, view, x, y):
        return self.get(
            f"""(({{plot}}) => {{
                const [box, [x, y]] = [plot.canvas.getBoundingClientRect(), plot.pixel({x}, {y})];
                return [box.x + x, box.y + y] }})(page.views[{view}])"""
        )

    def drag(self, origin, to, moves=5):
        self.page.mouse.move(*origin)
        self.page.mouse.down()
        self.page.mouse.move(*to, steps=moves)
        self.page.mouse.up()
        self.settled()

    def control(self, label):
        return self.page.get_by_label(label, exact=True)

    def slide(self, label, share, moves=5):
        self.control(label).scroll_into_view_if_needed()
        box = self.control(label).bounding_box()
        height = box["y"] + box["height"] / 2
        self.drag(
            (box["x"] + box["width"] / 2, height), (box["x"] + share * box["width"], height), moves
        )
        return float(self.control(label).get_attribute("aria-valuetext") or "nan")

    def choose(self, label, option):
        self.control(label).select_option(option)
        self.settled()

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()

    def says(self, words, where=".sentence"):
        self.page.locator(f".dl {where}").filter(has_text=words).wait_for(timeout=60_000)
