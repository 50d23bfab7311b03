"""Grading a class, against one `descentlab check` for each file."""

import json
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

from harness import Job, process, timed

FILES, SAMPLED = 200, 25
HEAD = """import numpy as np
import pandas as pd
import matplotlib.pyplot as plt
data = pd.read_csv("data.csv")
def sigmoid(z):
    return 1 / (1 + np.exp(-z))
"""
WORK = [
    "def gradient(X, y, theta):\n    return X.T @ ({link}(X @ theta) - y) / {rows}",
    """def gradient(x, y, w, b):
    dw = db = 0
    for i in range(len(y)):
        dw += ({link}(w * x[i] + b) - y[i]) * x[i]
        db += {link}(w * x[i] + b) - y[i]
    return dw / {rows}, db / {rows}""",
    """def gradient(X, y, w, b, lam):
    error = {link}(X @ w + b) - y
    return (X.T @ error + lam * w) / {rows}, error.sum() / {rows}""",
    """def gradient(X, y, theta, alpha, epochs):
    for _ in range(epochs):
        theta = theta - alpha * X.T @ ({link}(X @ theta) - y) / {rows}
    return theta""",
    "def gradient(X, y, theta):\n    return X.T @ np.tanh({link}(X @ theta) - y) / {rows}",
]


def write_class(folder):
    """Right, wrong and unchecked work, of which a third is in notebooks."""
    kinds = zip(range(FILES), cycle(WORK), cycle(["", "sigmoid"]), cycle(["len(y)"] * 6 + ["1"]))
    for number, work, link, rows in kinds:
        cells = [HEAD, work.format(link=link, rows=rows), "plt.plot(data)"]
        if number % 3:
            Path(folder, f"{number:03}.py").write_text("\n".join(cells))
        else:
            notebook = {"cells": [{"cell_type": "code", "source": cell} for cell in cells]}
            Path(folder, f"{number:03}.ipynb").write_text(json.dumps(notebook))
    return sorted(Path(folder).iterdir())


def grade():
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as out:
        write_class(folder)
        return process(["-m", "descentlab", "grade", folder, "--out", out])


def check_each():
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "descentlab", "check"]
        files = write_class(folder)[:SAMPLED]
        timing = timed(
            lambda: [
                subprocess.run([*command, f"{f}:gradient"], capture_output=True) for f in files
            ]
        )
    return timing._replace(
        seconds=timing.seconds * FILES / SAMPLED, remark=f"scaled from {SAMPLED}"
    )


JOBS = [Job("descentlab grade, 200 files", grade, "a check for each", check_each, 5)]
