from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose

from descentlab.playground.registry import ProblemRegistry
from descentlab.playground.script import python_for
from descentlab.playground.settings import Entry
from descentlab.playground.state import PageState


def test_rate_momentum_schedule_steps_and_start_compile_nothing(compilations):
    registry = ProblemRegistry(None, {})
    state = PageState(registry)
    first = state.frame(registry.opening)
    compilations.clear()
    settings = first.settings.with_entry(1, Entry("momentum", 0.002, {"momentum": 0.5}))
    second = state.frame(settings)
    assert second.explanations[0] is first.explanations[0]
    assert second.explanations[1].run.hyperparameters == {"momentum": 0.5}
    last = state.frame(replace(settings, schedule="wsd", steps=3210, start=(1.0, 2.0)))
    assert last.surface is first.surface
    assert not compilations


def test_moving_a_point_of_a_large_file_keeps_the_other_rows_and_the_optimum_in_sight(tmp_path):
    x = np.linspace(0, 1, 2500)
    np.savetxt(tmp_path / "t.txt", np.column_stack([x, 2 * x + 1]))
    registry = ProblemRegistry(str(tmp_path / "t.txt"), {"scale": "none"})
    state, y = PageState(registry), 2 * x + 1
    shown = state.frame(registry.opening).rows[0].ravel()
    y[0] = 5000
    frame = state.frame(
        replace(registry.opening, points=(tuple(shown.tolist()), tuple(y[::3].tolist())))
    )
    assert_allclose(frame.problem.optimum, np.polyfit(x, y, 1)[::-1])
    assert frame.surface.y[0] < frame.problem.optimum[1] < frame.surface.y[-1]
    scope = {}
    exec(python_for(frame), scope)
    assert_allclose(scope["runs"][0].params, frame.explanations[0].run.params)
