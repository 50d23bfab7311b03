"""Whole processes on the command line."""

import json
import os
import shutil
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

DESCRIBE_SCRIPT = """
import sys
import numpy as np
import pandas as pd

frame = pd.read_csv(sys.argv[1])
print(frame.head(), frame.dtypes, frame.isna().sum(), frame.describe(), frame.corr())
print(np.linalg.cond(frame), np.linalg.cond((frame - frame.mean()) / frame.std()))
"""
PREDICT_SCRIPT = """
import sys
import pandas as pd

frame = pd.read_csv(sys.argv[1])
frame.assign(prediction=frame.iloc[:, :-1].sum(axis=1)).to_csv(sys.stdout, index=False)
"""
REPORT_SCRIPT = """
import sys
import numpy as np
import descentlab as dl

grid = dl.sweep(dl.load(sys.argv[1]), learning_rates=np.geomspace(1e-4, 1, 8))
grid.save_report(sys.argv[2])
print(sorted(grid.table["final_cost"][::8].tolist()))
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
        "fit", csv_file(rows, columns), "--json", repeats=5 if rows < 5e6 else 1, read=read
    )


def peer_fit(rows, columns):
    arguments = ["-c", SCIKIT_LEARN_SCRIPT, csv_file(rows, columns)]
    return process(arguments, repeats=5 if rows < 5e6 else 1, read=json.loads)


def fit_job(rows, columns, target=None):
    ours, peer = (partial(side, rows, columns) for side in (our_fit, peer_fit))
    return Job(
        f"descentlab fit, {rows:,} × {columns}", ours, "pandas and scikit-learn", peer, target
    )


def with_levels(levels):
    """A fit of 50,000 rows with one category."""
    import numpy as np
    import pandas as pd

    X, y = table(50_000, 2)
    shop = np.random.default_rng(0).integers(levels, size=len(y))
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(shop=shop, y=y + np.sin(shop))
    with tempfile.TemporaryDirectory() as folder:
        frame.round(4).to_csv(file := Path(folder, "shops.csv"), index=False)
        return command("fit", file, "--category", "shop", "--json")


def our_report(rows, columns):
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["-c", REPORT_SCRIPT, csv_file(rows, columns), folder]
        return process(arguments, repeats=3, read=json.loads)


def benchopt_report(rows, columns):
    import pandas as pd

    here = Path(__file__).parent
    os.environ.update(TABLE=str(csv_file(rows, columns)), PYTHONPATH=str(here))
    with tempfile.TemporaryDirectory() as folder:
        study = shutil.copytree(here / "benchopt_peer", Path(folder, "study"))
        flags = ["--max-runs", 50, "--no-timeout", "--no-display", "--no-cache"]
        timing = process(["-m", "benchopt", "run", study, *flags])
        assert list(study.glob("outputs/**/*.html"))
        results = pd.read_parquet(next(study.glob("outputs/*.parquet")))
    last = results[
        results["solver_name"].str.contains("rate=0.0001]") & (results["stop_val"] == 50)
    ]
    return timing._replace(answer=sorted(last["objective_value"]))


def report_job(rows, columns):
    ours, peer = (partial(side, rows, columns) for side in (our_report, benchopt_report))
    return Job(f"6 × 8 rates to a report, {rows:,} × {columns}", ours, "benchopt", peer, 3)


def with_model(verb, rows, columns):
    data = csv_file(rows, columns)
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.json")
        process(["-m", "descentlab", "fit", data, "--save", model])
        return command(verb, model, data, *["--again"] * (verb == "update"), repeats=3)


def script(text, rows, columns):
    return process(["-c", text, csv_file(rows, columns)], repeats=3)


def table_jobs(rows, columns):
    size, shape = f"{rows:,} × {columns}", (rows, columns)
    return [
        Job(
            f"descentlab describe, {size}",
            lambda: command("describe", csv_file(*shape), repeats=3),
            "pandas",
            partial(script, DESCRIBE_SCRIPT, *shape),
        ),
        Job(
            f"descentlab predict, {size}",
            partial(with_model, "predict", *shape),
            "pandas",
            partial(script, PREDICT_SCRIPT, *shape),
        ),
        Job(f"descentlab update, {size}", partial(with_model, "update", *shape)),
    ]


JOBS = [
    report_job(1000, 8),
    report_job(20_000, 20),
    *table_jobs(300, 6),
    *table_jobs(400_000, 12),
    *(
        Job(f"descentlab {verb}", partial(command, verb, repeats=1))
        for verb in ("check", "explain", "learn-schedule", "suite")
    ),
    fit_job(300, 6),
    fit_job(1_000_000, 20, target=2),
    Job(
        "descentlab fit, 50,000 rows with 2,000 levels",
        partial(with_levels, 2000),
        "the same with 200",
        partial(with_levels, 200),
        1 / 3,
    ),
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
