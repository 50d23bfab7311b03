"""A table and its loss, written into a script as `Problem.write_cost` asks."""

from descentlab.models.common.design import Design
from descentlab.models.common.provenance import IN_MEMORY
from descentlab.problems.task import VALIDATION_COST
from descentlab.support.scripts import Script


def write_data(design: Design, script: Script) -> None:
    """Define `data` and, if rows are held out, `validation`."""
    ones = "a column of ones, then " if design.encoding.intercept else ""
    scaled = (
        "standardised features" if design.settings.scale == "standard" else "features as they are"
    )
    names = {"data": "rows"} | ({"validation": "held_out_rows"} if design.held_out_rows else {})
    function, arguments, _ = design.origin.call or ("", (), {})
    if function != "load" or arguments == (IN_MEMORY,):
        lines = [script.definition(name, getattr(design, own)) for name, own in names.items()]
    else:
        script.imports.add("import descentlab as dl")
        lines = [
            f"problem = {design.source}",
            *(f"{name} = problem.{own}" for name, own in names.items()),
        ]
    script.add(f"# data is (X, y). X has {ones}the {scaled}.", *lines)


def write_loss(design: Design, script: Script, scores: str, weights: str) -> None:
    """Define `cost`, or with a lasso `smooth`; and `scores`, if rows are held out.

    `scores` is the expression for the model's, and `weights` a list of its penalised arrays.
    """
    settings, loss = design.settings, design.settings.loss_fn
    formula = loss.formula or "loss(s, y, delta)"
    if not loss.formula:
        script.add(script.definition("loss", loss.value))
    opening = [
        "    X, y = data",
        f"    s = {scores}",
        f"    delta = {settings.huber_delta!r}" if loss.has_delta or not loss.formula else "",
    ]
    ridge = f" + {settings.ridge!r} / 2 * sum(jnp.sum(w**2) for w in {weights})"
    script.add(
        f"def {'smooth' if settings.lasso else 'cost'}(params, data):",
        f"    # {loss.summary}",
        *opening,
        f"    return jnp.mean({formula}){ridge if settings.ridge else ''}",
    )
    if settings.lasso:
        script.add(
            "def cost(params, data):",
            f"    size = sum(jnp.sum(w * jnp.sign(w)) for w in {weights})",
            f"    return smooth(params, data) + {settings.lasso!r} * size",
        )
    if design.held_out_rows:
        entries = [f"{VALIDATION_COST!r}: jnp.mean({formula})"]
        for name, metric in list(design.metrics.items())[1:]:
            script.add(script.definition(own := f"metric_{len(entries)}", metric))
            entries.append(f"{name!r}: jnp.mean({own}(s, y, {settings.huber_delta!r}))")
        script.add("def scores(params, data):", *opening, f"    return {{{', '.join(entries)}}}")
