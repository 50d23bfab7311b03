"""Whole processes on the command line."""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import Job, process, table

SCIKIT_LEARN_SCRIPT = """
import sys
import pandas as pd
from sklearn.linear_model import LinearRegression

frame = pd.read_csv(sys.argv[1])
X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
model = LinearRegression().fit(X, y)
print([*model.coef_.tolist(), model.score(X, y)])
"""

IMPORT = 'python -c "import jax, optax, pandas"'


def bare_import():
    return process(["-c", "import jax, optax, pandas"], repeats=5)


def command(*arguments, repeats=5, read=None):
    """The time of a command that has been run before."""
    process(["-m", "descentlab", *arguments])
    return process(["-m", "descentlab", *arguments], repeats, read)


def csv_file(rows, columns):
    """A table in a temporary folder. Another process writes it, to keep this one small."""
    path = Path(tempfile.gettempdir()) / f"descentlab-benchmark-{rows}x{columns}.csv"
    if not path.exists():
        process([__file__, rows, columns, path])
    return path


def write_csv(rows, columns, path):
    import pyarrow as pa
    from pyarrow import csv

    X, y = table(rows, columns)
    named = {f"x{number}": x.round(6) for number, x in enumerate(X.T)} | {"y": y.round(6)}
    csv.write_csv(pa.table(named), f"{path}.part")
    Path(f"{path}.part").replace(path)


def our_fit(rows, columns):
    def read(output):
        fit = json.loads(output)
        return [*fit["coefficients"].values(), fit["r2"]]

    return command(
        "fit", csv_file(rows, columns), "--json", repeats=3 if rows < 5e6 else 1, read=read
    )


def peer_fit(rows, columns):
    arguments = ["-c", SCIKIT_LEARN_SCRIPT, csv_file(rows, columns)]
    return process(arguments, repeats=3 if rows < 5e6 else 1, read=json.loads)


def fit_job(rows, columns, target=None):
    ours, peer = (partial(side, rows, columns) for side in (our_fit, peer_fit))
    return Job(
        f"descentlab fit, {rows:,} × {columns}", ours, "pandas and scikit-learn", peer, target
    )


JOBS = [
    fit_job(300, 6),
    fit_job(1_000_000, 20, target=1.5),
    fit_job(1_000_000, 10),
    fit_job(10_000_000, 10),
    Job(
        "descentlab compare, 10,000,000 × 10",
        lambda: command("compare", csv_file(10_000_000, 10), repeats=1),
    ),
    Job("descentlab --help", lambda: command("--help"), IMPORT, bare_import, 1 / 0.3),
    Job("descentlab compare, again", lambda: command("compare"), IMPORT, bare_import, 1 / 1.5),
]

if __name__ == "__main__":
    write_csv(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
