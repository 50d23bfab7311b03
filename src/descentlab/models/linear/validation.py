"""Choosing a degree or a penalty by cross-validation."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from itertools import product

import numpy as np

from descentlab.data.encoding import Encoding
from descentlab.models.common.design import MAX_ROWS_DRAWN, factor_of
from descentlab.models.common.provenance import Provenance, Validation
from descentlab.models.common.scores import means_over
from descentlab.models.linear.model import LinearModel
from descentlab.models.linear.penalty_path import penalties
from descentlab.models.linear.regression import Regression
from descentlab.models.solvers.factor import Factor
from descentlab.models.solvers.least_squares import ridge_path
from descentlab.support.options import option
from descentlab.support.progress import tracking
from descentlab.support.types import Floats

FOLDS = 10
#: Large tables, or slower solvers, make do with this many.
FEWER_FOLDS = 5
MIN_ROWS = 5
HIGHEST_DEGREE = 10
MAX_FEATURES = 400


def validated[AnyRegression: Regression](
    problem: AnyRegression, automatic: list[str], seed: int
) -> AnyRegression:
    """`problem` with each of its `automatic` settings (degree, ridge, lasso) chosen."""
    if problem.n_rows < MIN_ROWS:
        raise ValueError(
            f"Choosing {option(automatic[0])} needs at least {MIN_ROWS} rows to cross-validate "
            f"on, and there are {problem.n_rows}. Give it a value."
        )
    is_quick = problem.settings.is_quadratic and "lasso" not in automatic
    is_small = problem.n_rows * problem.encoding.width < 1e6 and problem.encoding.width < 300
    folds = min(FOLDS if is_quick and is_small else FEWER_FOLDS, problem.n_rows)
    grids: dict[str, list[float]] = {
        "degree": _degrees(problem, folds) if "degree" in automatic else [problem.encoding.degree]
    }
    for name, count in {
        "lasso": 25 if len(automatic) == 1 else 10,
        "ridge": 53 if is_quick else 12,
    }.items():
        given = [getattr(problem.settings, name)]
        grids[name] = penalties(problem, name, count).tolist() if name in automatic else given
    # (degree, lasso, ridge, fold, training or validation)
    errors = np.zeros((*map(len, grids.values()), folds, 2))
    sample, _ = problem.sample(MAX_ROWS_DRAWN if max(grids["degree"]) > 1 else 1)
    widest = problem.encoding.at_degree(int(max(grids["degree"])), sample)
    with tracking("Cross-validating", folds * len(grids["degree"])) as advance:
        for fold, pair in enumerate(_folds(problem, widest, folds, seed)):
            for place, degree in enumerate(grids["degree"]):
                training, held = (_at_degree(side, int(degree)) for side in pair)
                errors[place, :, :, fold] = _errors(training, held, grids["lasso"], grids["ridge"])
                advance(1)

    errors = errors.clip(max=1e100)
    held_out = np.nan_to_num(errors[..., 1], nan=1e100)
    best = _chosen(held_out, floor=1e-20 * problem.factor.magnitude[-1] ** 2)
    records, measure = [], f"mean {problem.settings.loss} loss"
    if problem.settings.loss_fn.is_quadratic:
        measure = "mean squared error"
    for axis, (name, values) in enumerate(grids.items()):
        if name in automatic:
            line = tuple(slice(None) if other == axis else at for other, at in enumerate(best))
            spread = held_out[line].std(axis=1, ddof=1) / np.sqrt(folds)
            means = errors[line][..., 0].mean(axis=1), held_out[line].mean(axis=1)
            chosen = float(values[best[axis]])
            records.append(Validation(name, np.array(values), *means, spread, chosen, measure))
    degree, lasso, ridge = (values[at] for values, at in zip(grids.values(), best, strict=True))
    encoding = problem.encoding.at_degree(int(degree), sample)
    notes = [f"Chose {r.setting} {r.chosen:.4g} by {folds}-fold cross-validation." for r in records]
    origin = replace(
        problem.origin, notes=(*problem.origin.notes, *notes), validations=tuple(records)
    )
    factor = (
        problem.factor if encoding == problem.encoding else factor_of(problem.dataset, encoding)
    )
    settings = replace(problem.settings, ridge=ridge, lasso=lasso)
    return replace(problem, origin=origin, encoding=encoding, settings=settings, factor=factor)


def _chosen(held_out: Floats, floor: float) -> tuple[int, ...]:
    """The least validation error; but a lower degree if it is within a standard error of that."""
    best = np.unravel_index(held_out.mean(axis=-1).argmin(), held_out.shape[:-1])
    for degree, errors in enumerate(held_out):
        penalties = np.unravel_index(errors.mean(axis=-1).argmin(), errors.shape[:-1])
        worse_by = errors[penalties] - held_out[best]
        margin = max(worse_by.std(ddof=1), held_out[best].std(ddof=1) / 4) / np.sqrt(len(worse_by))
        if worse_by.mean() <= margin + floor:
            return (degree, *map(int, penalties))
    raise AssertionError("the best degree is within any margin of itself")


def _degrees(problem: Regression, folds: int) -> list[float]:
    encoding = problem.encoding
    numeric = [levels is None for _, levels in encoding.variables]
    room = min(problem.n_rows * (folds - 1) // folds - 2, MAX_FEATURES) - encoding.width
    highest = 1 + max(room, 0) // sum(numeric) if any(numeric) else 1
    # The powers, and their squares, must stay within float64.
    digits = np.abs(np.log10(problem.factor.magnitude[:-1].clip(1e-300))).max(initial=0) + 3
    return list(range(1, max(min(highest, HIGHEST_DEGREE, int(150 / digits)), 1) + 1))


def _folds(
    problem: Regression, encoding: Encoding, folds: int, seed: int
) -> Iterator[tuple[Regression, Regression]]:
    """(training, held out) for each fold. Scaling is learned from each training part alone."""
    fold_of = np.random.default_rng(seed).permutation(
        (np.arange(problem.n_rows) % folds).astype(np.int8)
    )
    factors = [
        factor_of(problem.dataset.subset(fold_of == fold), encoding) for fold in range(folds)
    ]

    def part(is_kept: np.ndarray, factor: Factor) -> Regression:
        rows = None if problem.settings.loss_fn.is_quadratic else problem.dataset.subset(is_kept)
        return Regression(
            Provenance(problem.name, rows), problem.target, encoding, problem.settings, factor
        )

    for fold, factor in enumerate(factors):
        rest = reduce(Factor.merged, factors[:fold] + factors[fold + 1 :])
        yield part(fold_of != fold, rest), part(fold_of == fold, factor)


def _at_degree(problem: Regression, degree: int) -> Regression:
    if degree == problem.encoding.degree:
        return problem
    encoding = replace(problem.encoding, degree=degree)
    columns = [problem.encoding.names.index(name) for name in encoding.names]
    return replace(problem, encoding=encoding, factor=problem.factor.of_columns([*columns, -1]))


def _errors(
    training: Regression, held: Regression, lassos: list[float], ridges: list[float]
) -> Floats:
    """(lasso, ridge, training or validation)"""
    errors = np.full((len(lassos), len(ridges), 2), np.inf)
    has_intercept = training.encoding.intercept
    mean = training.factor.mean * has_intercept
    path = None
    if training.settings.loss_fn.is_quadratic and lassos == [0] and len(ridges) > 1:
        path = ridge_path(training.factor, has_intercept, training.scaling.gain, np.array(ridges))
    for (row, lasso), (column, ridge) in product(enumerate(lassos), enumerate(ridges)):
        if path is not None:
            model = LinearModel.through(mean[:-1], mean[-1], path[column], training.factor)
        elif (fitted := training.with_settings(lasso=lasso, ridge=ridge)).optimum is not None:
            model = fitted.best
        else:
            continue  # separable classes
        errors[row, column] = [_error_on(rows, model) for rows in (training, held)]
    return errors


def _error_on(rows: Regression, model: LinearModel) -> float:
    """The mean squared error or, for another loss, the mean of that."""
    if (loss := rows.settings.loss_fn).is_quadratic:
        return model.squared_error(rows.factor)
    scores_at = partial(rows.scores_of, model)
    return means_over(rows.dataset, rows, scores_at, {"loss": loss.value})["loss"]
