import shutil

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import descentlab as dl
from descentlab.views.figures.labels import told_apart

LONG = [
    f"Quarterly revenue of the {side} sales region, in thousands" for side in ("north", "south")
]


@pytest.fixture(scope="module")
def race():
    return dl.compare(dl.load("ravine"), {"one": "gd", "twin": "gd", "fast": "momentum"}, trials=32)


def test_every_figure_can_be_drawn_in_your_own_axes(race):
    grid = dl.sweep(race.problem, "momentum", learning_rates=[0.1, 1], momentum=[0, 0.5], steps=20)
    for result, name in [(race, name) for name in race.plots] + [(grid, "heatmap")]:
        figure, (axes, other) = plt.subplots(1, 2)
        assert result.plot(name, ax=axes) is figure
        assert all(own.has_data() for own in axes.child_axes or [axes])
        assert not (other.has_data() or figure.legends)
        plt.close(figure)
    with pytest.raises(ValueError, match="one matplotlib Axes"):
        race.plot(ax=figure)


def test_each_optimizer_has_a_panel_and_hidden_curves_are_named(race):
    panels = race.plot("optimizers").axes
    assert [axes.get_title("left") for axes in panels] == ["fast", "one", "twin"]
    labels = [text.get_text() for text in race.plot().legends[0].texts]
    assert any(label.startswith("twin") and "same curve as one" in label for label in labels)
    assert not any("same curve as fast" in label for label in labels if label[:4] != "fast")


@pytest.mark.parametrize(
    "names", [LONG, ["数学成绩", "阅读成绩"], [f"{'x' * 90}{n}{'y' * 90}" for n in "ab"]]
)
def test_names_are_legible_and_distinct(names, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 2)), columns=names)
    figure = dl.describe(frame).plot()
    figure.savefig(tmp_path / "names.png")  # a missing letter would warn, which fails the test
    assert len({axes.get_xlabel() for axes in figure.axes}) == 2


def test_a_shortened_name_keeps_the_part_that_differs():
    north, south = told_apart(LONG, 26)
    assert ("north" in north, "south" in south) == (True, True)
    assert len(north) <= 27


@pytest.mark.slow
def test_a_phone_shows_the_results_and_whole_panels(race, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": 375, "height": 700}
        )
        page.goto(race.save_report(tmp_path).as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        steps = page.get_by_role("columnheader", name="steps").bounding_box()
        assert steps["x"] + steps["width"] < 375
        assert page.get_by_alt_text("twin").first.bounding_box()["width"] > 300


def test_a_heat_maps_long_rates_do_not_run_into_each_other():
    rates = np.geomspace(1e-4, 1, 8)
    figure = dl.sweep(dl.load("six-points"), ["gd", "momentum"], learning_rates=rates).plot(
        "heatmap"
    )
    figure.draw_without_rendering()
    labels = figure.axes[0].get_xticklabels()
    places = figure.axes[0].transData.transform([label.get_position() for label in labels])[:, 0]
    tilt, apart = np.radians(labels[0].get_rotation()), np.diff(places).min()
    labels[1].set_rotation(0)
    size = labels[1].get_window_extent()
    assert labels[1].get_text() == "0.0003728"
    assert apart > size.width + 4 or apart * np.sin(tilt) > size.height


@pytest.mark.parametrize(("paper", "corner"), [("auto", 0), ("black", 255)])
def test_a_reports_figures_have_the_paper_that_savefig_gives(tmp_path, paper, corner):
    with plt.rc_context({"figure.facecolor": "none", "savefig.facecolor": paper}):
        dl.coefficient_path(dl.load("six-points")).save_report(tmp_path)
    assert 255 * plt.imread(tmp_path / "path.png")[0, 0, 3] == corner
