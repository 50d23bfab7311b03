"""Adding rows to a regression whose old rows are gone: only their factor is needed."""

from dataclasses import replace

import numpy as np

from descentlab.data.dataset import Dataset
from descentlab.data.encoding import Encoding, Variable
from descentlab.data.matching import respelled
from descentlab.models.common.design import factor_of
from descentlab.models.common.provenance import Provenance
from descentlab.models.linear.regression import Regression
from descentlab.models.solvers.factor import Factor
from descentlab.support.options import option
from descentlab.support.words import counted, listed, quoted


def with_rows(problem: Regression, new: Dataset, may_repeat: bool) -> Regression:
    """The regression on the old rows and the new. `new` has the same variables, in order."""
    if (batch := new.digest()) in problem.origin.batches and not may_repeat:
        raise ValueError(
            f"The model has been given the rows of {new.name} before, so it is unchanged. To count "
            f"them twice, pass {option('again', True)}."
        )
    variables, as_known, notes = [], [], list(new.notes)
    for (name, known), (_, levels) in zip(problem.encoding.variables, new.variables, strict=True):
        if known is not None and levels is not None:
            levels = tuple(respelled(levels, known))
            if added := sorted(set(levels) - set(known)):
                notes.append(f"New in '{name}': {listed(map(quoted, added))}.")
            known = tuple(sorted({*known, *levels}))
        variables.append(Variable(name, known))
        as_known.append(Variable(name, levels))
    encoding = replace(problem.encoding, variables=tuple(variables))
    new = replace(new, variables=tuple(as_known)).with_levels(variables, new.target)
    factor = _reencoded(problem.factor, problem.encoding, encoding).merged(factor_of(new, encoding))
    notes.append(f"Added {counted(new.count, 'row')} to the {problem.n_rows:,} already fitted.")
    dropped = problem.origin.rows_dropped + new.rows_dropped
    origin = Provenance(
        problem.name,
        rows_dropped=dropped,
        notes=tuple(notes),
        formats=problem.origin.formats,
        earlier_batches=(*problem.origin.batches, batch),
    )
    return replace(problem, origin=origin, encoding=encoding, factor=factor)


def _reencoded(factor: Factor, old: Encoding, new: Encoding) -> Factor:
    """The factor of the same rows under an encoding with more levels."""
    # The mean rides along as a last row, since each new column is a sum of old ones.
    rows = np.vstack([factor.centred, factor.mean])
    ones = np.append(np.zeros(len(factor.centred)), 1)
    columns, first = [], 0
    for (_, known), terms, (_, levels), wanted in zip(
        old.variables, old.terms, new.variables, new.terms, strict=True
    ):
        block = rows[:, first : first + len(terms)]
        first += len(terms)
        if known is None or levels is None:
            columns += list(block.T)
            continue
        # The level that had no column is whatever the others leave of the column of ones.
        by_level = {known[0]: ones - block.sum(axis=1)}
        by_level |= {known[term]: column for term, column in zip(terms, block.T, strict=True)}
        columns += [by_level.get(levels[term], 0 * ones) for term in wanted]
    rows = np.column_stack([*columns, rows[:, -1]])
    return Factor(factor.count, rows[-1], rows[:-1])
