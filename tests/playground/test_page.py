"""The playground in headless Chromium, with real clicks and drags."""

import http.client
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import sync_playwright

import descentlab as dl
from descentlab.playground.settings import PRESETS

HOSTILE = "$$x$$<img src=x onerror=alert(1)>"
SIX = dl.load("six-points", scale="none")


@contextmanager
def playing(*arguments):
    command = [sys.executable, "-m", "descentlab", "play", *map(str, arguments), "--no-browser"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.send_signal(signal.SIGINT)
            errors = server.communicate(timeout=20)[1]
    assert server.returncode == 0
    assert "Traceback" not in errors, errors


@pytest.fixture(scope="module")
def address():
    with playing() as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    if path is None:
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


class Tab:
    def __init__(self, browser, address):
        self.page, self.faults = browser.new_page(viewport={"width": 1366, "height": 768}), []
        self.page.on("pageerror", self.faults.append)
        self.page.on("dialog", self.faults.append)
        self.page.on(
            "request", lambda r: r.url.startswith((address, "data:")) or self.faults.append(r.url)
        )
        self.page.goto(address)
        self.page.wait_for_function("window.Bokeh?.documents[0]?.is_idle")
        self.page.evaluate("window.named = name => Bokeh.documents[0].get_model_by_name(name); 0")

    def get(self, expression):
        return self.page.evaluate(expression)

    def until(self, condition):
        self.page.wait_for_function(condition, timeout=30_000)

    def series(self, name, column="y"):
        return np.array(self.get(f"Array.from(named('{name}').data_source.data.{column})"), float)

    @contextmanager
    def changing(self, name):
        """Wait, after the block, for new data in a line."""
        self.get(f"window.before = named('{name}').data_source.data; 0")
        yield
        self.until(f"named('{name}').data_source.data !== window.before")

    def pixel(self, plot, x, y):
        return self.get(
            f"""(() => {{
            const {{el, frame}} = Bokeh.index.get_one(named('{plot}'));
            const box = el.getBoundingClientRect();
            return [box.x + frame.x_scale.compute({x}), box.y + frame.y_scale.compute({y})] }})()"""
        )

    def drag(self, origin, to, moves=5):
        self.page.mouse.move(*origin)
        self.page.mouse.down()
        self.page.mouse.move(*to, steps=moves)
        self.page.mouse.up()

    def slide(self, name, pixels, moves=5):
        x, y = self.get(
            f"""(() => {{ const box = Bokeh.index.get_one(named('{name}')).shadow_el
            .querySelector('.noUi-handle').getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2] }})()"""
        )
        self.drag((x, y), (x + pixels, y), moves)

    def choose(self, label, option):
        with self.changing("gap 0"):
            self.page.get_by_label(label, exact=True).select_option(option)

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()

    def says(self, words):
        self.until(f"named('sentence').text.includes({words!r})")


@pytest.fixture
def tab(browser, address):
    tab = Tab(browser, address)
    yield tab
    tab.page.close()
    assert not tab.faults


@pytest.mark.slow
def test_a_fast_drag_ends_on_the_engines_run_for_the_last_value(tab, browser, address):
    other = Tab(browser, address)
    untouched = other.series("gap 0")
    tab.slide("rate 0", -70, moves=70)
    # Its track covers a factor of 3,000, from a thousandth of the stable rate.
    rate = float(f"{2 / SIX.eigenvalues[0] / 1e3 * 3000 ** tab.get('named(`rate 0`).value'):.4g}")
    tab.says(f"rate of {rate:.4g} it needs")
    run = dl.train(SIX, "gd", rate)
    assert_allclose(tab.series("gap 0"), run.history["gap"])
    assert_allclose(tab.series("path 0"), run.path["x"])
    assert_allclose(tab.series("model 0"), run.predict(tab.series("model 0", "x")))
    assert_allclose(other.series("gap 0"), untouched)
    other.page.close()


@pytest.mark.slow
def test_a_diverging_run_leaves_the_frame_and_the_axes_stay(tab):
    ranges = (
        "['contours', 'gaps', 'model'].map(n => [named(n).y_range.start, named(n).y_range.end])"
    )
    before = tab.get(ranges)
    assert "stable below 0.06352" in tab.get("named('rate 0').title")
    tab.slide("rate 0", 80)
    tab.says("diverged")
    assert tab.get(ranges) == before
    assert np.nanmax(np.abs(tab.series("path 0"))) > before[0][1]


@pytest.mark.slow
def test_momentum_schedule_steps_and_batches(tab):
    with tab.changing("gap 1"):
        tab.slide("beta 1 0", -40, moves=1)
    tab.choose("Schedule", "cosine")
    tab.choose("Batch size", "2")
    with tab.changing("gap 1"):
        tab.slide("steps", -15, moves=1)
    tab.press("Python")
    tab.until("named('code').value")
    scope = {}
    exec(tab.get("named('code').value"), scope)
    run = scope["runs"][1]
    assert (run.schedule, run.steps) == ("cosine", tab.get("named('steps').value"))
    assert run.hyperparameters["momentum"] < 0.9
    for slot, run in enumerate(scope["runs"]):
        assert_allclose(tab.series(f"gap {slot}"), run.history["gap"].clip(1e-19, 1e6))
    assert_allclose(
        tab.series("shares")[1:], (1 + np.cos(np.pi * np.arange(run.steps) / run.steps)) / 2
    )


@pytest.mark.slow
def test_a_click_moves_the_start(tab):
    with tab.changing("path 3"):
        tab.page.mouse.click(*tab.pixel("contours", 3, 14))
    assert_allclose([tab.series("path 3", axis)[0] for axis in "xy"], [3, 14], atol=0.1)


@pytest.mark.slow
def test_dragging_and_adding_points_moves_the_optimum(tab):
    def assert_fitted():
        slope = np.polyfit(tab.series("rows", "x"), tab.series("rows"), 1)[0]
        tab.until(f"Math.abs(named('optimum').data_source.data.y[0] - {slope}) < 1e-9")

    tab.page.mouse.move(*tab.pixel("model", 9, 89))
    tab.page.mouse.down()
    with tab.changing("optimum"):  # before the point is let go
        tab.page.mouse.move(*tab.pixel("model", 9, 40), steps=5)
    tab.page.mouse.up()
    assert tab.series("rows")[-1] == pytest.approx(40, abs=2)
    assert_fitted()
    tab.page.mouse.click(*tab.pixel("model", 3, 80))
    tab.until("named('rows').data_source.data.x.length == 7")
    assert_fitted()
    tab.press("Reset")
    tab.until("named('rows').data_source.data.x.length == 6")
    assert_fitted()


@pytest.mark.slow
def test_play_pause_and_scrub(tab):
    tab.press("Play")
    tab.until("named('step').value > 3 && named('step').value < 1000")
    tab.press("Pause")
    tab.until("named('play').label == 'Play'")
    tab.slide("step", 200)
    tab.until(
        "named('step').value > 200 && named('path 0').data_source.data.x.length == "
        "named('step').value + 1"
    )
    tab.until("named('gap 2').data_source.data.x.length == named('step').value + 1")
    assert (
        tab.series("path 0")[-1]
        == dl.train(SIX, "gd", 0.01).path["x"][tab.get("named('step').value")]
    )


@pytest.mark.slow
def test_tune(tab):
    with tab.changing("gap 0"):
        tab.press("Tune")
    best = dl.compare(SIX, ["gd", "momentum"], "constant").leaderboard.set_index("optimizer")
    for slot, name in enumerate(["gd", "momentum"]):
        tab.until(
            f"named('rate {slot}').title.startsWith('rate {best['learning_rate'][name]:.4g} ')"
        )
    tab.says("Converged")


@pytest.mark.slow
def test_each_lesson_shows_what_it_teaches(tab):
    findings = [
        "not the bottom",
        "largest stable rate is 2,",
        "momentum: Converged",
        "With standardised",
        "noise floor",
        "gd: Converged",
    ]
    for name, words in zip(PRESETS, findings, strict=True):
        tab.choose("Lesson", name)
        tab.says(words)
    pulled = tab.series("optimum")[0]
    tab.choose("Loss", "absolute")
    assert tab.series("optimum")[0] > 1.3 * pulled
    with tab.changing("optimum"):
        tab.page.get_by_label("Scaling").select_option("none")
    assert tab.series("optimum")[0] == pytest.approx(2, abs=0.1)


@pytest.mark.slow
def test_other_problems_their_planes_and_what_cannot_be_done(tab):
    label = "named('contours').below[0].axis_label.text"
    tab.choose("Problem", "students")
    assert tab.get(label) == "flattest direction"
    with tab.changing("optimum"):
        tab.page.get_by_label("Plane: across").select_option(label="reading score")
    assert tab.get(label) == "reading score"
    tab.page.get_by_label("Loss").select_option("logistic")
    tab.says("two values")
    tab.until("named('loss').value == 'squared'")
    for name in ("rosenbrock", "network"):
        tab.choose("Problem", name)
    tab.says("the cost went from")


@pytest.mark.slow
def test_the_page_cannot_name_a_file_or_a_function(tab, tmp_path):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for control in ("problem", "optimizer 1", "schedule choice"):
        tab.get(f"named('{control}').value = {str(tmp_path / 'mine.py:f')!r}")
    tab.choose("Schedule", "linear")
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_a_users_file_with_names_that_stay_text(browser, tmp_path):
    (tmp_path / "t.csv").write_text(f"{HOSTILE},y\n101,1\n102,4\n103,5\n")
    with playing(tmp_path / "t.csv", "--scale", "none") as address:
        tab = Tab(browser, address)
        assert HOSTILE in tab.page.get_by_text("gd: Not converged").inner_text()
        assert tab.get("named('model').below[0].axis_label.type") == "PlainText"
        assert not tab.faults
        tab.page.close()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}, 403),
    ],
)
def test_other_sites_are_refused(address, headers, status):
    for path in ("/", "/ws") if status == 403 else ("/",):
        connection = http.client.HTTPConnection(urlsplit(address).netloc)
        connection.request("GET", path, headers=headers)
        assert connection.getresponse().status == status
        connection.close()
    assert urlsplit(address).hostname == "127.0.0.1"


def test_a_busy_port_is_one_message():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [
            sys.executable,
            "-m",
            "descentlab",
            "play",
            "--port",
            str(taken.getsockname()[1]),
        ]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "already in use" in done.stderr


@pytest.mark.slow
def test_an_error_names_the_control_that_mends_it(browser, tmp_path):
    path = tmp_path / "exams.csv"
    path.write_text("hours,result\n1,fail\n2,pass\n3,fail\n4,fail\n5,pass\n6,pass\n")
    with playing(path, "--loss", "logistic") as address:
        tab = Tab(browser, address)
        tab.page.get_by_label("Loss", exact=True).select_option("squared")
        tab.page.get_by_text("logistic in the Loss control").wait_for()
        tab.page.close()
