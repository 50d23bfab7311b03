"""The playground in Firefox, over WebDriver BiDi."""

import asyncio
import json
import shutil
import subprocess

import pytest
from numpy.testing import assert_allclose
from playground.browsing import PAGE, playing
from tornado.websocket import websocket_connect

import descentlab as dl

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


async def drive(control, address):
    socket = await websocket_connect(f"{control}/session")

    async def ask(method, **params):
        await socket.write_message(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(await socket.read_message())
        assert reply["type"] == "success", reply
        return reply["result"]

    async def settled(expression):
        code = f"""(async () => {{
            const isSettled = page => page?.frame && !page.awaited && !page.drawing;
            while (!isSettled(document.querySelector('.dl')?.page))
                await new Promise(go => setTimeout(go, 50));
            const page = {PAGE};
            return JSON.stringify({expression}) }})()"""
        found = await ask("script.evaluate", expression=code, target=tab, awaitPromise=True)
        return json.loads(found["result"]["value"])

    await ask("session.new", capabilities={})
    tab = {"context": (await ask("browsingContext.create", type="tab"))["context"]}
    await ask("browsingContext.navigate", url=address, wait="complete", **tab)
    box = await settled("page.controls.contestants[0].sliders[0].input.getBoundingClientRect()")
    click = [
        {"type": "pointerMove", "x": int(box["x"] + box["width"] / 4), "y": int(box["y"] + 10)},
        *({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")),
    ]
    await ask(
        "input.performActions",
        actions=[{"type": "pointer", "id": "mouse", "actions": click}],
        **tab,
    )
    middle = "(c => c.getContext('2d').getImageData(9, 9, 1, 1).data[3])(page.views[0].contours)"
    found = await settled(
        f"[page.settings.entries[0].rate, Array.from(page.part('run0').curve), {middle}]"
    )
    socket.close()
    return found


@pytest.mark.slow
@pytest.mark.skipif(FIREFOX is None, reason="no Firefox on PATH")
def test_a_slider_draws_the_engines_run(tmp_path):
    command = [FIREFOX, "--headless", "--profile", tmp_path, "--remote-debugging-port", "0"]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with playing() as address, subprocess.Popen(command, **pipes) as firefox:
        try:
            control = next(line.split()[-1] for line in firefox.stderr if "BiDi listening" in line)
            rate, gaps, opacity = asyncio.run(asyncio.wait_for(drive(control, address), 120))
        finally:
            firefox.terminate()
    run = dl.train(dl.load("six-points", scale="none"), "gd", rate)
    assert rate < 0.01 and opacity == 255
    assert_allclose(gaps, run.history["gap"], rtol=1e-6)
