"""`dl.play` in a real JupyterLab, and the notebooks that come with the project."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from playground.browsing import Tab, chromium

pytestmark = pytest.mark.slow

NOTEBOOKS = sorted((Path(__file__).parents[2] / "docs/notebooks").glob("*.ipynb"))
KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}


@pytest.fixture
def environment(tmp_path):
    own = ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    return os.environ | {name: str(tmp_path / name) for name in own}


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs(notebook, tmp_path, environment):
    (tmp_path / notebook.name).write_bytes(notebook.read_bytes())
    command = [sys.executable, "-c", "from nbclient.cli import main; main()", notebook.name]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_page_in_a_cell_and_its_runs_in_python(tmp_path, environment):
    sources = [
        "import descentlab as dl\npage = dl.play(dl.load('ravine'))\npage",
        "print('The rate is', page.runs[0].learning_rate, 'under', page.runs[0].schedule)",
    ]
    blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [blank | {"source": source, "id": str(at)} for at, source in enumerate(sources)]
    notebook = {"cells": cells, "metadata": KERNEL, "nbformat": 4, "nbformat_minor": 5}
    (tmp_path / "own.ipynb").write_text(json.dumps(notebook))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    options += [
        "--IdentityProvider.token=test",
        "--LabApp.news_url=",
        "--LabApp.extension_manager=readonly",
    ]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command = [sys.executable, "-m", "jupyterlab", *options]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with (
        subprocess.Popen(command, cwd=tmp_path, env=environment, **quiet) as lab,
        chromium() as browser,
    ):
        try:
            for _ in range(300):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            address = f"http://127.0.0.1:{port}/lab/tree/own.ipynb?token=test"
            tab = Tab(browser, address, viewport={"width": 1500, "height": 1300})
            tab.page.get_by_text("| Idle").wait_for(timeout=60_000)

            def run_cell(at):
                tab.page.locator(".jp-Cell .cm-content").nth(at).click()
                tab.page.keyboard.press("Control+Enter")

            run_cell(0)
            tab.settled().choose("Schedule", "cosine")
            tab.slide("rate of optimiser 1", 0.3)
            tab.page.keyboard.press("ArrowRight")
            rate = tab.settled().control("rate of optimiser 1").get_attribute("aria-valuetext")
            tab.says("gd: Not converged")
            tab.page.screenshot(path=tmp_path / "lab.png")
            run_cell(1)
            tab.page.get_by_text(f"The rate is {rate} under cosine").wait_for()
            tab.page.get_by_title("Restart the kernel", exact=False).first.click()
            tab.page.get_by_role("button", name="Confirm Kernel Restart").click()
            tab.page.get_by_text("| Idle").wait_for(timeout=60_000)
            tab.page.wait_for_timeout(2000)
            tab.control("Schedule").select_option("constant")
            tab.page.get_by_text("Run the cell again").wait_for()
        finally:
            lab.terminate()
