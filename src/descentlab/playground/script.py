"""The Python that repeats what is on screen."""

from descentlab.playground.state import Frame, one_row_in, run_options
from descentlab.support.words import call, script


def python_for(frame: Frame) -> str:
    settings, source, lines = frame.settings, frame.unedited.source, []
    if settings.points:
        x, y = map(list, settings.points)
        options = frame.problem.table_view.options
        lines = [f"x = {x}", f"y = {y}", f"problem = {call('regression', 'x', 'y', **options)}"]
        if (every := one_row_in(frame.unedited)) > 1:
            lines[2:2] = [
                "for row, (value, target) in enumerate(zip(*problem.sample(problem.n_rows))):",
                f"    if row % {every}:  # the rows that were not drawn",
                "        x.append(value.item())",
                "        y.append(target)",
            ]
    shared = {"steps": settings.steps, "schedule": settings.schedule}
    shared |= run_options(frame.problem, settings)
    runs = [
        call(
            "train",
            "problem",
            repr(entry.optimizer),
            learning_rate=entry.rate,
            **entry.hyperparameters,
            **shared,
        )
        for entry in settings.entries
        if entry
    ]
    runs = [f"    {run}," for run in runs]
    return script(
        source,
        *lines,
        "runs = [",
        *runs,
        "]",
        "for run in runs:",
        "    print(run.optimizer, run.verdict)",
    )
