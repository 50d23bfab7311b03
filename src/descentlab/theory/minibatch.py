"""The exact expected gap of gd, momentum and nesterov on least squares, under independent batches.

Along the Hessian's eigenvectors, scaled so that the gap is ‖u‖²/2, a step is

    g = u + ξ,   v ← βv + g,   u ← u − αλ·v   (Nesterov: u ← u − αλ·(g + βv))

where ξ is the batch's error. It has mean zero, and a covariance that is linear in the second
moments of (1, u). So those of (1, u, v) follow a linear recursion. The 1 is one more
coordinate, with λ = 0, which takes care of the means, the residuals and any ridge.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from descentlab.problems.problem import LeastSquares
from descentlab.support.parallel import checkpoint
from descentlab.support.types import Floats, Integers
from descentlab.theory.quadratic import QuadraticTheory
from descentlab.theory.recurrences import Method

#: The fourth moments are d⁴/4 numbers. They are gathered over the rows, and read at each step.
MAX_PARAMETERS, MAX_ROW_WORK, MAX_STEP_WORK, MAX_STEPS = 64, 1e12, 1e11, 200_000
#: Rows are to blame if at most this share of them makes this share of the noise.
MAX_BLAMED_ROWS, BLAMED_NOISE = 0.05, 0.8


def size_refusal(directions: int, n_rows: int, steps: int) -> str:
    """Which limit a run is past, if any."""
    limits = {
        "parameters": (directions, MAX_PARAMETERS),
        "rows": (n_rows, MAX_ROW_WORK // directions**4),
        "steps": (steps, min(MAX_STEP_WORK // directions**4, MAX_STEPS)),
    }
    for noun, (count, most) in limits.items():
        if count > most:
            given = "" if noun == "parameters" else f" with {directions} parameters"
            return f"it is offered for up to {most:,.0f} {noun}{given}, and this has {count:,}"
    return ""


class Blame(NamedTuple):
    """The rows behind the noise in the direction that turns unstable first."""

    #: Their positions, the worst first; none if the noise comes from many rows alike.
    rows: Integers
    share: float
    #: The parameter that has most of that direction.
    parameter: str


@dataclass(frozen=True, eq=False)
class MinibatchTheory:
    """Symmetric matrices are packed: a number for each pair j ≤ k, times √2 where j < k."""

    quadratic: QuadraticTheory
    rows: LeastSquares
    method: Method

    @cached_property
    def _pairs(self) -> tuple[Integers, Integers]:
        first, second = np.triu_indices(len(self.quadratic.eigenvalues) + 1)
        return first, second

    @cached_property
    def _weights(self) -> Floats:
        return np.where(self._pairs[0] == self._pairs[1], 1, 2**0.5)

    def _packed_squares(self, vectors: Floats) -> Floats:
        return vectors[..., self._pairs[0]] * vectors[..., self._pairs[1]] * self._weights

    @cached_property
    def _eigenvalues(self) -> Floats:
        """(λⱼ, λₖ) for each pair."""
        return np.append(0, self.quadratic.eigenvalues)[np.array(self._pairs)]

    @cached_property
    def _to_gap(self) -> Floats:
        return ((self._pairs[0] == self._pairs[1]) & (self._pairs[0] > 0)) / 2

    @cached_property
    def _of_errors(self) -> slice:
        """The pairs that leave out the 1."""
        return slice(len(self.quadratic.eigenvalues) + 1, None)

    def _whitened(self, chosen: slice) -> Floats:
        """Rows as (residual at the optimum, x): a row's error is its product with (1, u)."""
        quadratic, X, y = self.quadratic, self.rows.X[chosen], self.rows.y[chosen]
        residuals = (X @ quadratic.form.optimum - y) / quadratic.unit**0.5
        along = X @ (quadratic.spectrum.directions.T / quadratic.eigenvalues**0.5)
        return np.column_stack([residuals, along])

    @property
    def _blocks(self) -> list[slice]:
        length = max(2**18 // len(self._weights), 512)
        return [slice(first, first + length) for first in range(0, len(self.rows.y), length)]

    @cached_property
    def _noise(self) -> Floats:
        """From the second moments of (1, u) to the covariance of one row's gradient."""
        fourth, second = np.zeros((len(self._weights),) * 2), np.zeros(())
        for block in self._blocks:
            checkpoint()
            rows = self._whitened(block)
            squares = self._packed_squares(rows)
            fourth, second = fourth + squares.T @ squares, second + rows.T @ rows
        (j, k), H = self._pairs, second / len(self.rows.y)
        of_mean = H[np.ix_(j, j)] * H[np.ix_(k, k)] + H[np.ix_(j, k)] * H[np.ix_(k, j)]
        return fourth / len(self.rows.y) - of_mean * np.outer(self._weights, self._weights) / 2

    def _share(self, batch_size: int | Integers) -> Floats:
        """A batch's variance over one row's. Its rows are distinct, so all of them have none."""
        count = len(self.rows.y)
        return np.asarray((count - batch_size) / (batch_size * (count - 1)))

    def first_moments(self, runs: int) -> Floats:
        """(u or v, u or v, run, pair), where v is left out without momentum."""
        quadratic, size = self.quadratic, 2 if self.method.momentum else 1
        start = np.append(1, quadratic.errors * np.sqrt(quadratic.eigenvalues / quadratic.unit))
        moments = np.zeros((size, size, runs, len(self._weights)))
        moments[0, 0] = self._packed_squares(start)
        return moments

    def _change(self, pulls: Floats) -> Floats:
        """The matrix that gives what a step adds to (u, v), for each αλ. Its first column is also
        how the batch's error enters. With the identity in it, a tiny αλ would be lost."""
        (beta, nesterov), ones = self.method, np.ones_like(pulls)
        of_u = -pulls * (1 + beta * nesterov), -pulls * beta ** (1 + nesterov)
        return np.array([of_u, (ones, (beta - 1) * ones)])

    def transition(self, rates: Floats, batch_sizes: Integers) -> tuple[Floats, Floats]:
        """For each run, how a step carries the moments on, and how it adds the noise to them."""
        size = 2 if self.method.momentum else 1
        change = self._change(rates[:, None] * self._eigenvalues[:, None])[:size, :size]
        carry, enter = change + np.eye(size)[..., None, None, None], change[:, 0]
        noise = enter[:, None, 0] * enter[None, :, 1] * self._share(batch_sizes)[:, None]
        return carry[:, None, :, None, 0] * carry[None, :, None, :, 1], noise

    def stepped(self, moments: Floats, carry: Floats, noise: Floats) -> Floats:
        added = noise * (moments[0, 0] @ self._noise)
        return np.einsum("abcdrp,cdrp->abrp", carry, moments) + added

    def gaps(self, moments: Floats) -> Floats:
        return moments[0, 0] @ self._to_gap

    @np.errstate(over="ignore", invalid="ignore")
    def expected_gaps(self, rates: Floats, batch_size: int) -> Floats:
        """At the start and after each step."""
        moments, last = self.first_moments(1), np.nan
        gaps = [self.gaps(moments)]
        for rate in rates:
            if rate != last:
                checkpoint()
                transition, last = self.transition(np.array([rate]), np.array([batch_size])), rate
            moments = self.stepped(moments, *transition)
            gaps.append(self.gaps(moments))
        return np.nan_to_num(np.concatenate(gaps), nan=np.inf, posinf=np.inf).clip(0)

    def _response(self, rate: float, batch_size: int) -> Floats:
        """For each pair, its settled second moment for each unit of one row's noise."""
        pulls, same = rate * self._eigenvalues[:, self._of_errors], np.eye(2)[None]
        left, right = self._change(pulls).transpose(2, 3, 0, 1)
        change = sum(
            np.einsum("pac,pbd->pabcd", *sides).reshape(-1, 4, 4)
            for sides in [(left, same), (same, right), (left, right)]
        )
        noise = np.einsum("pa,pb->pab", left[..., 0], right[..., 0]).reshape(-1, 4, 1)
        return -np.linalg.solve(change, noise)[:, 0, 0] * self._share(batch_size)

    @property
    def full_batch_limit(self) -> float:
        return float(self.method.largest_stable_rate(self.quadratic.eigenvalues[0]))

    def noise_floor(self, rate: float, batch_size: int) -> float:
        """The expected gap that a constant rate settles at; infinite if it grows without end."""
        if not rate < self.full_batch_limit:
            return np.inf
        own, response = self._of_errors, self._response(rate, batch_size)
        system = np.eye(len(response)) - response[:, None] * self._noise[own, own]
        sources = np.column_stack([self._noise[own, 0], self._to_gap[own]])
        settled, probe = np.linalg.solve(system, response[:, None] * sources).T
        # It is stable just if noise in every direction would settle at a true covariance.
        is_stable = not response.any() or np.linalg.eigvalsh(self._unpacked(probe, True))[0] > 0
        return max(float(self._to_gap[own] @ settled), 0.0) if is_stable else np.inf

    def _unpacked(self, packed: Floats, as_correlations: bool = False) -> Floats:
        j, k = (index[self._of_errors] - 1 for index in self._pairs)
        matrix = np.zeros((len(self.quadratic.eigenvalues),) * 2)
        matrix[j, k] = matrix[k, j] = packed / self._weights[self._of_errors]
        sizes = np.sqrt(np.abs(np.diag(matrix))) + 1e-150
        return matrix / np.outer(sizes, sizes) if as_correlations else matrix

    def _growth(self, rate: float, batch_size: int) -> tuple[float, Floats]:
        """How many times over the noise feeds itself, and the second moments that it favours."""
        from scipy.sparse.linalg import eigs

        own = self._of_errors
        feedback = self._response(rate, batch_size)[:, None] * self._noise[own, own]
        if len(feedback) < 40:
            values, vectors = np.linalg.eig(feedback)
        else:
            values, vectors = eigs(feedback, 1, which="LR", v0=self._to_gap[own], tol=1e-12)
        return float(values.real.max()), vectors[:, values.real.argmax()].real

    def largest_stable_rate(self, batch_size: int) -> float:
        """In mean square: past it the expected gap grows, though most runs may look fine."""
        from scipy.optimize import brentq

        def excess(log_rate: float) -> float:
            return float(np.log(max(self._growth(np.exp(log_rate), batch_size)[0], 1e-300)))

        high = np.log(self.full_batch_limit) - 1e-9
        if not self._share(batch_size) or excess(high) <= 0:
            return self.full_batch_limit
        return float(np.exp(brentq(excess, high - 40, high, xtol=1e-12)))

    def blame(self, limit: float, batch_size: int) -> Blame:
        mode = self._unpacked(
            self._growth(min(limit, 0.999 * self.full_batch_limit), batch_size)[1]
        )
        blocks = (self._whitened(block)[:, 1:] for block in self._blocks)
        parts = np.concatenate([(rows @ mode * rows).sum(axis=1) ** 2 for rows in blocks])
        order = np.argsort(-parts, kind="stable")
        shares = parts[order].cumsum() / parts.sum()
        # Rows that are much like the last one needed belong with it.
        count = int((parts >= parts[order[shares.searchsorted(BLAMED_NOISE)]] / 2).sum())
        count *= count <= max(MAX_BLAMED_ROWS * len(parts), 1)
        values, vectors = np.linalg.eigh(mode)
        quadratic, along = self.quadratic, vectors[:, np.abs(values).argmax()]
        direction = along / quadratic.eigenvalues**0.5 @ quadratic.spectrum.directions
        sizes = np.abs(direction) * np.linalg.norm(self.rows.X, axis=0)
        name = quadratic.problem.parameter_names[sizes.argmax()]
        return Blame(order[:count], float(shares[count - 1]), name)
