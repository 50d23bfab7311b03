"""Time descentlab beside its peers, and print a Markdown table of ratios and peak memory."""

import argparse
import compileall
import json
from pathlib import Path

import command_jobs
import fitting_jobs
import grading_jobs
import network_jobs
import playground_jobs
import race_jobs
import training_jobs
from harness import report_line

import descentlab

JOBS = {
    job.name: job
    for module in (
        training_jobs,
        race_jobs,
        network_jobs,
        fitting_jobs,
        command_jobs,
        grading_jobs,
        playground_jobs,
    )
    for job in module.JOBS
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("words", nargs="*", help="run only the jobs whose names hold one of these")
parser.add_argument("--rounds", type=int, default=1, help="report the median of this many")
parser.add_argument("--side", help=argparse.SUPPRESS)
arguments = parser.parse_args()

if arguments.side:
    print(json.dumps(getattr(JOBS[arguments.words[0]], arguments.side)()))
else:
    # An installed package has its bytecode; a checkout may not.
    compileall.compile_dir(Path(descentlab.__file__).parent, quiet=1)
    print("| Work | descentlab | Peak memory | Peer | Peer's time | Ratio | Target |")
    print("|---|--:|--:|---|--:|--:|--:|")
    for name, job in JOBS.items():
        if not arguments.words or any(word in name for word in arguments.words):
            print("|", " | ".join(report_line(job, arguments.rounds)), "|", flush=True)
