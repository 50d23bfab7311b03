"""The playground in headless Chromium, with real clicks, drags, touches and keys."""

import re
import socket
import time
from urllib.parse import quote

import numpy as np
import pytest
from numpy.testing import assert_allclose
from playground.browsing import Tab, chromium, playing

import descentlab as dl
from descentlab.playground.settings import FORMULA, LESSONS, TWO_CLASSES

pytestmark = pytest.mark.slow

HOSTILE = "$$x$$<img src=x onerror=alert(1)>"
SIX = dl.load("six-points", scale="none")
CONTOURS, MODEL = 0, 2


@pytest.fixture(scope="module")
def address():
    with playing() as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def tab(browser, address):
    tab = Tab(browser, address).settled()
    yield tab
    tab.page.close()
    assert not tab.faults


def test_a_fast_drag_ends_on_the_engines_run_for_the_value_that_it_shows(tab, browser, address):
    other = Tab(browser, address).settled()
    untouched, rate = other.series("run0"), tab.slide("rate of optimiser 1", 0.2, moves=70)
    run = dl.train(SIX, "gd", rate)
    tab.says(" ".join(run.advice))
    assert_allclose(tab.series("run0"), run.history["gap"], rtol=1e-6)
    assert_allclose(tab.path(0), run.path, atol=1e-5)
    line = np.linspace(*tab.get("page.part('scene').table.box")[:2], 80)
    assert_allclose(tab.series("model0", "values")[-80:], run.predict(line), rtol=1e-6)
    assert_allclose(other.series("run0"), untouched)
    other.page.close()


def test_a_diverging_run_leaves_the_frame_and_the_axes_stay(tab):
    before = tab.get("page.views.slice(0, 3).map(view => view.plot.box)")
    tab.says("stable below 0.06352", ".contestant")
    assert tab.slide("rate of optimiser 1", 0.95) > 0.0636
    tab.says("diverged")
    assert tab.get("page.views.slice(0, 3).map(view => view.plot.box)") == before


def test_the_python_repeats_the_screen_and_batches_have_their_expected_curve(tab):
    tab.slide("momentum of optimiser 2", 0.3, moves=1)
    tab.choose("Schedule", "cosine")
    tab.choose("Batch size", "2")
    steps = tab.slide("Steps", 0.4, moves=1)
    tab.press("Python")
    exec(tab.control("Python").input_value(), scope := {})
    for slot, run in enumerate(scope["runs"]):
        assert (run.schedule, run.steps, run.config.batch_size) == ("cosine", steps, 2)
        assert_allclose(tab.series(f"run{slot}"), run.history["gap"], rtol=1e-6)
    why = dl.explain(SIX, "gd", 0.01, steps, "cosine", batch_size=2, sampling="independent")
    assert_allclose(tab.series("theory0"), why.history["predicted_gap"], rtol=1e-6)
    tab.press("Close")
    tab.choose("Sampling", "shuffle")
    assert tab.get("page.part('theory0').curve") is None


def test_the_contours_take_a_start_and_zoom_and_pan(tab):
    tab.page.mouse.click(*tab.pixel(CONTOURS, 3, 14))
    assert_allclose(tab.settled().path(3)[0], [3, 14], atol=0.1)
    start, home = tab.get("page.settings.start"), np.array(tab.get("page.views[0].box"))
    tab.page.mouse.click(*np.add(tab.pixel(CONTOURS, home[0], home[2]), [-30, 20]))
    tab.drag(tab.pixel(CONTOURS, 0, 5), tab.pixel(CONTOURS, 2, 5))
    assert_allclose(tab.get("page.part('grid').box"), home - [2, 2, 0, 0], atol=0.1)
    tab.press("Zoom in")
    assert np.ptp(tab.settled().get("page.part('grid').box")[:2]) == pytest.approx(
        0.6 * np.ptp(home[:2]), rel=1e-3
    )
    assert tab.get("page.settings.start") == start
    # The palest band is where the star is.
    x, y = SIX.optimum
    tab.get(f"page.views[0].look([{x - 3}, {x + 3}, {y - 1}, {y + 1}], true)")
    middle = (
        "(c => Array.from(c.getContext('2d').getImageData(c.width / 2, c.height / 2, 1, 1).data))"
    )
    assert tab.settled().get(f"{middle}(page.views[0].contours)") == [255, 251, 224, 255]


def test_one_point_moves_at_a_time_and_reset_undoes_everything(tab):
    def points():
        drawn = np.array(tab.settled().get("page.views[2].points()"))
        optimum = tab.get("page.part('scene').optima[0]")
        assert_allclose(optimum, np.polyfit(*drawn.T, 1)[::-1], rtol=1e-9)
        return drawn

    first = points()
    tab.page.mouse.click(*tab.pixel(MODEL, 2, 20))
    tab.drag(tab.pixel(MODEL, 9, 89), tab.pixel(MODEL, 9, 40))
    assert_allclose(points(), [*first[:5], (9, 40)], atol=1)
    tab.page.mouse.click(*tab.pixel(MODEL, 3, 80))
    assert len(points()) == 7
    tab.choose("Schedule", "step")
    tab.choose("Optimiser 3", "lion")
    tab.press("Reset")
    assert_allclose(points(), first)
    assert tab.get("page.settings") == tab.get("page.offer.opening")


def test_pause_is_prompt_on_a_slow_computer_and_playback_asks_for_nothing(tab):
    tab.until("page.part('advice')")
    asked = tab.get("page.count")
    tab.page.context.new_cdp_session(tab.page).send("Emulation.setCPUThrottlingRate", {"rate": 4})
    tab.press("Play")
    tab.until("page.step > 20")
    tab.press("Pause")
    step = tab.get("page.step")
    time.sleep(0.3)
    assert tab.get("page.step") == int(tab.control("Step").input_value()) == step < 1000
    tab.says(f"Step {step} of gd", ".worked")
    tab.slide("Step", 0.75)
    assert 700 < tab.get("page.step") < 800 and tab.get("page.count") == asked


@pytest.mark.parametrize("name", ["gd", "momentum", "nesterov", "adagrad", "rmsprop", "adam"])
def test_the_worked_steps_arithmetic(tab, name):
    tab.choose("Schedule", "linear")
    tab.choose("Optimiser 1", name)
    path, rows = tab.path(0), SIX.rows[0]
    for step in (1, 2, 17):
        tab.get(f"page.goTo({step})")
        tab.says(f"Step {step} of {name}", ".worked")
        for at, block in enumerate(tab.page.locator(".numbers").all()):
            head, *lines = block.inner_text().replace("−", "-").splitlines()
            gradient = rows.T @ (rows @ path[step - 1] - SIX.rows[1]) / 6
            assert float(head.split("=")[1]) == pytest.approx(gradient[at], rel=1e-3, abs=1e-3)
            for line in filter(None, lines):
                _, sum_, result = re.split("[←=]", line)
                python = sum_.translate(
                    str.maketrans({"×": "*", "²": "**2", "^": "**", "√": "sqrt"})
                )
                assert eval(python, {"sqrt": np.sqrt}) == pytest.approx(
                    float(result), rel=1e-4, abs=1e-4
                )
            assert float(result) == pytest.approx(path[step, at], abs=1e-4)


def test_tune_and_a_newer_change_cancels_it(tab):
    tab.press("Tune")
    tab.until("page.settings.entries[1].rate")
    best = dl.compare(SIX, "momentum", "constant").best
    assert (tab.settled().series("run1")[best.steps_to_tolerance :] <= 1e-10).all()
    tab.choose("Lesson", "What scaling does")
    tab.choose("Scaling", "standard")
    tab.press("Tune")
    tab.says("from step 1 on")
    tab.choose("Loss", "absolute")
    assert tab.get("page.settings.entries[0].rate") is None
    tab.choose("Problem", "spirals")
    tab.press("Tune")
    tab.says("Tuning", ".working")
    tab.press("Reset")
    assert tab.settled().get("page.settings") == tab.get("page.offer.opening")


def test_each_lesson_shows_what_it_teaches(tab):
    findings = [
        "not the bottom",
        "largest stable rate is 2,",
        "momentum: Converged",
        "With standardised",
        "noise of batches of 8",
        "gd: Converged",
    ]
    for name, words in zip(LESSONS, findings, strict=True):
        tab.choose("Lesson", name)
        tab.says(words)
    pulled = tab.get("page.part('scene').optima[0][1]")
    tab.choose("Loss", "absolute")
    assert tab.get("page.part('scene').optima[0][1]") > 1.3 * pulled


def test_other_problems_their_planes_and_what_cannot_be_done(tab):
    tab.choose("Problem", "students")
    assert tab.get("page.part('scene').names[0]") == "flattest direction"
    tab.choose("Across", "reading score")
    assert tab.get("page.part('scene').names[0]") == "reading score"
    tab.choose("Loss", "logistic")
    tab.says("two values", ".alert")
    assert tab.control("Loss").input_value() == "squared"
    tab.choose("Problem", TWO_CLASSES)
    tab.says("Decision regions of gd", ".model")


def test_a_formula_and_the_place_of_its_fault(tab):
    tab.choose("Problem", FORMULA)
    tab.control("Formula").fill("(x - 3)^2 + 2y")
    tab.page.keyboard.press("Enter")
    tab.says("At character 14: an operator is missing", ".alert")
    assert tab.control("Formula").evaluate("box => box.selectionStart") == 13
    tab.control("Formula").fill("(x - 3)^2 + 2*y^2 - 5")
    tab.page.keyboard.press("Enter")
    tab.says("to -5")
    left, right, *_ = tab.settled().get("page.views[0].box")
    assert_allclose(tab.path(0)[-1], [3, 0], atol=1e-6)
    assert left < 1 and right > 3 and not tab.get("page.views[1].plot.isLog")
    tab.until("location.hash.includes('formula=')")
    tab.control("Formula").fill("x +")
    tab.page.keyboard.press("Enter")
    tab.says("At the end", ".alert")
    tab.settled().page.go_back()
    tab.until("page.controls.formula.value.includes('sin') && !page.alert.textContent")


def test_the_address_holds_the_screen(tab, browser, address):
    tab.choose("Schedule", "cosine")
    tab.until("location.hash.includes('cosine')")
    tab.drag(tab.pixel(MODEL, 9, 89), tab.pixel(MODEL, 9, 40))
    tab.until("location.hash.includes('edits')")
    settings, gaps = tab.get("page.settings"), tab.series("run1")
    tab.page.reload()
    assert tab.settled().get("page.settings") == settings
    assert_allclose(tab.series("run1"), gaps)
    tab.page.go_back()
    tab.until("page.settings.schedule == 'cosine' && !page.settings.edits.length")
    for link in ("problem=" + quote("/etc/mine.py:f"), "entries=7", "steps=1e9", "start=[1"):
        other = Tab(browser, f"{address}#{link}").settled()
        other.says("That link", ".alert")
        assert other.get("page.settings") == other.get("page.offer.opening") and not other.faults
        other.page.close()


def test_the_page_comes_back_as_it_was_when_its_server_does(browser):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with playing("--port", port) as address:
        tab = Tab(browser, address).settled()
        tab.choose("Problem", "spirals")
        tab.press("Tune")  # which Ctrl-C must stop
        tab.says("Tuning", ".working")
    tab.says("Reconnecting", ".working")
    with playing("--port", port):
        tab.until("!page.isLost")
        tab.settled().choose("Schedule", "linear")
        assert tab.get("[page.settings.problem, page.part('run0').shares.length]") == [
            "spirals",
            1000,
        ]
    tab.page.close()


def test_with_the_keyboard_alone(tab):
    keyboard, reached = tab.page.keyboard, []
    for _ in range(32):
        keyboard.press("Tab")
        name = tab.get(
            "(e => e.getAttribute('aria-label') ?? e.textContent)(document.activeElement)"
        )
        reached.append(name)
        if name == "rate of optimiser 1":
            keyboard.press("ArrowRight")
        elif name.startswith("The paths over"):
            keyboard.press("ArrowUp")
        elif name.startswith("The model over"):
            keyboard.press("Space")
            keyboard.press("ArrowUp")
        elif name == "Play":
            keyboard.press("Enter")
            tab.until("page.step > 2")
            keyboard.press("Enter")
            assert tab.get("[document.activeElement.textContent, page.playing]") == ["Play", 0]
            break
        tab.settled()
    settings = tab.settled().get("page.settings")
    assert all(reached) and reached[-1] == "Play"
    assert 0.01 < settings["entries"][0]["rate"] < 0.011
    assert settings["start"][1] > 0 and settings["edits"][0][2] > 20


def test_with_touch_on_a_tablet(browser, address):
    tab = Tab(browser, address, has_touch=True, viewport={"width": 820, "height": 1100}).settled()
    session = tab.page.context.new_cdp_session(tab.page)

    def swipe(*fingers):
        for kind, share in [("touchStart", 0), ("touchMove", 0.5), ("touchMove", 1)]:
            places = [np.add(start, share * np.array(way)) for start, way in fingers]
            points = [{"x": x, "y": y, "id": at} for at, (x, y) in enumerate(places)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        tab.settled()

    tab.page.touchscreen.tap(*tab.pixel(CONTOURS, 3, 14))
    tab.until("page.settings.start")
    assert_allclose(tab.settled().path(0)[0], [3, 14], atol=0.2)
    swipe((tab.pixel(MODEL, 9, 89), (0, 60)))
    assert tab.get("page.settings.edits")[0][::2] < [5, 70]
    width = np.ptp(tab.get("page.views[0].box")[:2])
    swipe((tab.pixel(CONTOURS, -2, 8), (-50, 0)), (tab.pixel(CONTOURS, 2, 8), (50, 0)))
    assert np.ptp(tab.get("page.views[0].box")[:2]) < 0.7 * width
    tab.until("page.part('advice') && !page.drawing")
    is_cut = "[document.documentElement, ...page.element.querySelectorAll('.words, .worked')]"
    assert not tab.get(f"{is_cut}.some(e => e.scrollWidth > e.clientWidth)") and not tab.faults
    tab.page.close()


@pytest.mark.parametrize("width", [400, 820, 1366])
def test_no_plot_moves_under_a_finger_as_the_words_change(browser, address, width):
    tab = Tab(browser, address, has_touch=True, viewport={"width": width, "height": 1100})
    tab.settled().until("page.part('advice') && !page.drawing")
    places = "page.views.slice(0, 3).map(view => view.plot.canvas.getBoundingClientRect().y).join()"
    tab.get(f"page.places = new Set([{places}])")
    tab.get(f"page.element.addEventListener('drawn', () => page.places.add({places}))")
    tab.page.touchscreen.tap(*tab.pixel(CONTOURS, 3, 14))
    tab.until("page.settings.start")
    tab.get("page.views[2].put(5, 9, 40, true)")
    tab.settled().until("page.part('advice') && !page.drawing")
    assert tab.get("page.places.size") == 1
    tab.page.close()


def test_a_users_file_with_names_that_stay_text(browser, tmp_path):
    (tmp_path / "t.csv").write_text(f"{HOSTILE},y\n101,fail\n102,pass\n103,fail\n104,pass\n,pass\n")
    with playing(tmp_path / "t.csv", "--loss", "logistic") as address:
        tab = Tab(browser, address).settled()
        tab.says(HOSTILE, ".worked")
        for words in ("Dropped 1 row", "positive class is 'pass'", "standardised"):
            tab.says(words, ".notes")
        tab.choose("Loss", "squared")
        tab.says("logistic in the Loss control", ".alert")
        assert not tab.faults
        tab.page.close()


def test_the_button_writes_a_page_that_needs_no_network(tab, browser, tmp_path):
    tab.choose("Lesson", "Momentum in a ravine")
    tab.press("Export")
    tab.says("rows that are drawn", "dialog")
    with tab.page.expect_download(timeout=120_000) as download:
        tab.press("Write the file")
    download.value.save_as(path := tmp_path / "lesson.html")
    assert path.stat().st_size < 10e6
    file = Tab(browser, path.as_uri(), offline=True).settled()
    rate, momentum = (
        file.slide("rate of optimiser 2", 0.6),
        file.slide("momentum of optimiser 2", 0.97),
    )
    why = dl.explain(dl.load("ravine"), "momentum", rate, 300, momentum=momentum)
    file.says(why.sentence)
    assert_allclose(file.series("run1"), why.history["gap"], rtol=0.005)
    assert_allclose(file.series("theory1"), why.history["predicted_gap"], rtol=0.005)
    assert_allclose(file.path(1), why.run.path, atol=1e-3)
    file.press("Play")
    file.until("page.step > 2")
    file.press("Pause")
    file.get("page.goTo(3)")
    file.says("Step 3 of momentum", ".worked")
    file.until("location.hash.includes('entries')")
    file.page.reload()
    assert file.settled().get("page.settings.entries[1].rate") == rate and not file.faults
    file.page.close()
