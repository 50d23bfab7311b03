import json
import os
import tempfile
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import jax
import pytest
from hypothesis import settings

from descentlab import cli

os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(prefix="descentlab-test-cache-")
os.environ["MPLBACKEND"] = "agg"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # several processes may share a GPU
settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)  # before -m chooses
def pytest_collection_modifyitems(items):
    seen = Counter()
    for item in items:
        if sampled := item.get_closest_marker("sampled"):
            if seen[item.function] % sampled.args[0]:
                item.add_marker(pytest.mark.slow)
            seen[item.function] += 1


@pytest.fixture
def reference():
    """The folder of public data files, which are not part of the project."""
    if "DESCENTLAB_REFERENCE_DATA" not in os.environ:
        pytest.skip("DESCENTLAB_REFERENCE_DATA is not set")
    return Path(os.environ["DESCENTLAB_REFERENCE_DATA"])


@pytest.fixture
def float64():
    with jax.enable_x64(True), jax.numpy_rank_promotion("raise"):
        yield


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Run the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("descentlab.cli.keywords.keep_programs", lambda: None)

    def run(*arguments):
        capsys.readouterr()
        status = cli.run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        data = (
            json.loads(out, parse_constant=pytest.fail) if "--json" in arguments and out else None
        )
        return SimpleNamespace(status=status, out=out, err=err, json=data)

    return run


@pytest.fixture
def compilations():
    """A list that grows by one whenever XLA compiles anything."""
    seen = []

    def listen(event, _seconds, **_):
        if event.endswith("backend_compile_duration"):
            seen.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield seen
    jax.monitoring.unregister_event_duration_listener(listen)
