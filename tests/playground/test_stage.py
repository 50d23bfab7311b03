from dataclasses import replace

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
