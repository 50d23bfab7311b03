"""The optimum of a regression whose cost is no quadratic."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from descentlab.maths.convex import interior_point, newton
from descentlab.maths.convex.program import Certificate, Minimum, Program
from descentlab.problems.scaling import Scaling
from descentlab.support.checks import affordable
from descentlab.support.types import Floats
from descentlab.support.words import listed, quoted

if TYPE_CHECKING:
    from descentlab.problems.regression import Regression


def program_of(problem: "Regression") -> Program:
    """The cost as it is trained: on the reduced rows, where the loss allows."""
    settings, penalised = problem.settings, problem.is_penalised
    X, y = problem.reduced if settings.loss == "squared" else problem.rows
    return Program(
        settings.loss,
        X,
        y,
        settings.ridge * penalised,
        settings.lasso * penalised,
        settings.huber_delta,
    )


def minimised(program: Program, start: Floats) -> Minimum:
    affordable(
        24 * len(start) ** 2, f"Solving for {len(start):,} parameters", "Use fewer features."
    )
    if not len(start):
        return Minimum(start, Certificate("gradient norm", 0.0, 0.0))
    return (interior_point if program.loss == "absolute" else newton).minimise(program, start)


def best_constant(problem: "Regression", program: Program) -> Floats:
    """The parameters of the best constant prediction, or of zero if there is no intercept."""
    theta, mean = problem.start, problem.factor.mean[-1]
    if not problem.encoding.intercept:
        return theta
    if program.loss == "logistic":
        theta[0] = np.log(mean / (1 - mean)) if 0 < mean < 1 else 0
    else:
        theta[0] = mean if program.loss == "squared" else np.median(program.y)
    if program.loss == "huber":
        alone = replace(program, X=program.X[:, :1], ridge=np.zeros(1), lasso=np.zeros(1))
        theta[0] = minimised(alone, theta[:1]).theta[0]
    return theta


def minimum_of(problem: "Regression") -> Minimum:
    """Solved in well-conditioned coordinates z, and returned as trained: θ = basis @ z."""
    program, has_intercept = problem.program, problem.encoding.intercept
    standard = Scaling.of(problem.factor, "standard", has_intercept)
    first = np.arange(int(has_intercept))
    if program.ridge.any() or program.lasso.any():
        # Scaling and centring keep the penalties separate, one for each weight.
        live = np.flatnonzero(standard.gain)
        size = standard.gain[live] * problem.scaling.unit[live]
        columns, size = np.append(first, live + has_intercept), np.append(first + 1.0, size)
        shift = (standard.centre - problem.scaling.centre)[live] * standard.gain[live]
        X = program.X[:, columns] * size
        X[:, has_intercept:] -= X[:, :has_intercept].sum(axis=1)[:, None] * shift
        solved = replace(
            program,
            X=X,
            ridge=program.ridge[columns] * size**2,
            lasso=program.lasso[columns] * size,
        )

        def trained(z: Floats) -> Floats:
            theta = problem.start
            theta[columns] = z * size
            theta[first] -= shift @ z[has_intercept:]
            return theta

    else:
        basis = _whitening(problem)
        zeros = np.zeros(basis.shape[1])
        solved = replace(program, X=program.X @ basis, ridge=zeros, lasso=zeros)
        trained = basis.__matmul__  # type: ignore[assignment]
    start = np.zeros(solved.X.shape[1])
    start[first] = best_constant(problem, program)[first]
    found = minimised(solved, start)
    return Minimum(
        trained(found.theta),
        found.certificate,
        None if found.escape is None else trained(found.escape),
    )


def _whitening(problem: "Regression") -> Floats:
    """A basis in which the features are uncorrelated, and those that add nothing are left out."""
    solution, scaling, has_intercept = problem.solution, problem.scaling, problem.encoding.intercept
    factor, kept = problem.factor, solution.structure.kept
    inverse = solution.inverse
    if inverse is None:
        rows = (factor.centred if has_intercept else factor.uncentred())[:, kept]
        lengths = np.linalg.norm(rows, axis=0)
        _, singular, directions = np.linalg.svd(rows / lengths, full_matrices=False)
        rank = solution.structure.rank
        inverse = (directions[:rank] / singular[:rank, None] / lengths).T
    weights = np.zeros((len(scaling.gain), inverse.shape[1]))
    weights[kept] = inverse * np.sqrt(factor.count)
    basis = weights * scaling.unit[:, None]
    if not has_intercept:
        return basis
    top = np.append(1, (scaling.centre - factor.mean[:-1]) @ weights)
    return np.vstack([top, np.column_stack([np.zeros(len(basis)), basis])])


def separation_note(problem: "Regression", escape: Floats) -> str:
    pull = (
        np.abs(escape[problem.encoding.intercept :] * problem.scaling.gain)
        * problem.factor.spread[:-1]
    )
    strongest = [index for index in np.argsort(-pull)[:3] if pull[index] > pull.max() / 5]
    by = listed(quoted(problem.encoding.names[index]) for index in strongest)
    return (
        f"The classes are separable, wholly or in part{f', mainly by {by}' * bool(by)}: larger "
        "weights always cost less, so there is no finite optimum. Add a penalty: --ridge 0.001"
    )
