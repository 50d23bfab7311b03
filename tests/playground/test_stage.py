from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose

from descentlab.playground.script import python_for
from descentlab.playground.settings import Entry
from descentlab.playground.shelf import Shelf
from descentlab.playground.stage import Stage


def test_rate_momentum_schedule_steps_and_start_compile_nothing(compilations):
    shelf = Shelf(None, {})
    stage = Stage(shelf)
    first = stage.frame(shelf.opening)
    compilations.clear()
    settings = first.settings.with_entry(1, Entry("momentum", 0.002, {"momentum": 0.5}))
    second = stage.frame(settings)
    assert second.explanations[0] is first.explanations[0]
    assert second.explanations[1].run.hyperparameters == {"momentum": 0.5}
    last = stage.frame(replace(settings, schedule="wsd", steps=3210, start=(1.0, 2.0)))
    assert last.ground is first.ground
    assert not compilations


def test_moving_a_point_of_a_large_file_keeps_the_other_rows_and_the_optimum_in_sight(tmp_path):
    x = np.linspace(0, 1, 2500)
    np.savetxt(tmp_path / "t.txt", np.column_stack([x, 2 * x + 1]))
    shelf = Shelf(str(tmp_path / "t.txt"), {"scale": "none"})
    stage, y = Stage(shelf), 2 * x + 1
    shown = stage.frame(shelf.opening).rows[0].ravel()
    y[0] = 5000
    frame = stage.frame(
        replace(shelf.opening, points=(tuple(shown.tolist()), tuple(y[::3].tolist())))
    )
    assert_allclose(frame.problem.optimum, np.polyfit(x, y, 1)[::-1])
    assert frame.ground.y[0] < frame.problem.optimum[1] < frame.ground.y[-1]
    scope = {}
    exec(python_for(frame), scope)
    assert_allclose(scope["runs"][0].params, frame.explanations[0].run.params)
