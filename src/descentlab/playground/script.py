"""The Python that repeats what is on screen."""

from descentlab.playground.frames import Frame
from descentlab.playground.registry import class_values
from descentlab.support.words import call


def python_for(frame: Frame) -> str:
    settings, table = frame.settings, frame.scene.table
    lines = ["import descentlab as dl", *frame.playground.registry.source(settings)]
    if settings.edits and table:
        drawn, values = table.drawn, list(class_values(table.view))
        as_in_file = f"[{values}[int(k)] for k in y]" if values else "list(y)"
        lines += [
            "columns, y = problem.sample(problem.n_rows)",
            f"x, y = list(columns[:, 0]), {as_in_file}",
        ]
        for at, x, y in settings.edits:
            is_moved = at < len(drawn)
            lines += [
                f"x[{drawn[at]}], y[{drawn[at]}] = {x}, {y}"
                if is_moved
                else f"x, y = [*x, {x}], [*y, {y}]"
            ]
        lines.append(f"problem = {call('regression', 'x', 'y', **table.view.options)}")
    lines.append("runs = [")
    for entry in map(frame.entry, frame.slots):
        keywords = {"learning_rate": entry.rate, **entry.settings, "schedule": settings.schedule}
        lines.append(
            f"    {call('train', 'problem', repr(entry.optimizer), **keywords, **frame.keywords)},"
        )
    return "\n".join([*lines, "]", "for run in runs:", "    print(run.optimizer, run.verdict)"])
