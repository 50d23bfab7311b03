"""Making a regression from its rows."""

from typing import Any

from descentlab.data.dataset import Dataset
from descentlab.data.encoding import Encoding
from descentlab.models.common.design import MAX_ROWS_DRAWN, factor_of
from descentlab.models.common.provenance import Provenance
from descentlab.models.common.settings import Settings
from descentlab.models.common.targets import with_checked_target
from descentlab.models.linear.huber_delta import with_default_delta
from descentlab.models.linear.problem import LinearProblem
from descentlab.support.checks import check_int, check_positive
from descentlab.support.options import option

#: What `auto` starts from.
_BEFORE_CHOOSING = {"degree": 1, "ridge": 0.0, "lasso": 0.0}


def on_rows(
    dataset: Dataset,
    made_by: tuple[str, tuple[str, ...], dict[str, Any]],
    *,
    scale: str = "standard",
    intercept: bool = True,
    degree: int | str = 1,
    loss: str = "squared",
    ridge: float | str = 0.0,
    lasso: float | str = 0.0,
    huber_delta: float | None = None,
    test_size: float | None = None,
    seed: int = 0,
) -> LinearProblem:
    given: dict[str, Any] = {"degree": degree, "ridge": ridge, "lasso": lasso}
    automatic = [
        name for name, value in given.items() if isinstance(value, str) and value == "auto"
    ]
    given |= {name: _BEFORE_CHOOSING[name] for name in automatic}
    if intercept not in (True, False):
        raise ValueError(f"{option('intercept')} must be True or False, not {intercept!r}.")
    settings = Settings(scale, loss, given["ridge"], given["lasso"], huber_delta)
    dataset = with_checked_target(dataset, settings)
    seed, source, test = check_int("seed", seed, least=0), dataset, None
    if test_size is not None and (share := check_positive("test_size", test_size, or_zero=True)):
        dataset, test = dataset.split(share, seed, settings.loss_fn.has_score_per_class)
    encoding = Encoding(dataset.variables, check_int("degree", given["degree"]), bool(intercept))
    if encoding.degree > 1:
        encoding = encoding.at_degree(encoding.degree, dataset.sample(MAX_ROWS_DRAWN)[0])
    origin = Provenance(
        dataset.name,
        dataset,
        test,
        dataset.rows_dropped,
        dataset.notes,
        dataset.formats,
        call=made_by,
        source=source,
    )
    problem = LinearProblem(
        origin, dataset.target, encoding, settings, factor_of(dataset, encoding)
    )
    escape, mean = settings.loss_fn.escape, problem.factor.mean
    if escape and not problem.factor.spread[-1] and escape.side(mean[-1:]).any():
        every = (
            "have one class" if settings.loss_fn.classifies else f"have a target of {mean[-1]:g}"
        )
        fix = "" if test is None else " Hold out fewer, or use another seed."
        raise ValueError(f"The training rows all {every}, so there is no finite optimum.{fix}")
    if settings.loss_fn.has_delta and huber_delta is None:
        problem = with_default_delta(problem)
    if not automatic:
        return problem
    from descentlab.models.linear.validation import validated

    return validated(problem, automatic, seed)
