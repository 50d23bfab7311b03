"""The directions and curvatures of a cost's bowl."""

from dataclasses import dataclass

import numpy as np

from descentlab.support.types import Floats


@dataclass(frozen=True, eq=False)
class Spectrum:
    #: The Hessian's eigenvalues, largest first. Directions in which the cost is flat are left out.
    eigenvalues: Floats
    #: Their eigenvectors, as rows.
    directions: Floats

    @property
    def condition_number(self) -> float:
        with np.errstate(all="ignore"):
            return (
                float(self.eigenvalues[0] / self.eigenvalues[-1])
                if len(self.eigenvalues)
                else np.nan
            )

    @classmethod
    def of(cls, root: Floats, rank: int, ridge: Floats, error: Floats) -> "Spectrum":
        """That of rootᵀroot + diag(ridge), where `root` has this rank.

        With a ridge on wide data, all the directions that the rows miss curve alike, so only one is
        kept: the one along which `error`, the start's distance from the optimum, lies.
        """
        if not ridge.any():
            _, singular, directions = np.linalg.svd(root, full_matrices=False)
            return cls(singular[:rank] ** 2, directions[:rank])
        basis = np.linalg.qr(np.column_stack([root.T, ridge == 0, error]))[0]
        if basis.shape[0] == basis.shape[1]:
            basis = np.eye(len(ridge))
        stacked = np.vstack([root @ basis, np.sqrt(ridge)[:, None] * basis])
        _, singular, directions = np.linalg.svd(stacked, full_matrices=False)
        return cls(singular**2, directions @ basis.T)
