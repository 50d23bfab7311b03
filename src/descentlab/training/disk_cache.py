"""Compiled programs kept from one command to the next.

JAX's own persistent cache still traces and lowers every program, and never replaces a damaged
entry. This one is looked up before any tracing, and checks what it reads.
"""

import hashlib
import os
import pickle
import platform
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jax
import numpy as np

from descentlab.support.files import read_checked, write_checked
from descentlab.support.trees import digest_of

MAX_ENTRIES = 1000

#: A program, and any plain values that go with it.
Entry = tuple[jax.stages.Compiled, Any]

_folder: Path | None = None
_lock = threading.Lock()


def enable() -> None:
    """Keep programs in the user's cache folder, provided that nobody else can write there."""
    from platformdirs import user_cache_path

    global _folder
    folder = user_cache_path("descentlab", appauthor=False) / "programs"
    with suppress(OSError):
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        # Loading a program runs it, so whoever can write here can run code as this user.
        if all(map(_is_private, (folder.parent, folder))):
            _folder = folder


def remembered(name: str | None, make: Callable[[], Entry]) -> Entry:
    """`make()`, or what it gave before under this name. Without a name nothing is kept."""
    if _folder is None or name is None:
        return make()
    from jax.experimental.serialize_executable import deserialize_and_load, serialize

    with _lock:  # or each thread would work the environment out
        path = _folder / digest_of((environment(), platform.node(), name), ())
    # Whatever is wrong with an entry, the remedy is to compile again and replace it.
    with suppress(Exception):
        program, inputs, outputs, device_count, facts = pickle.loads(read_checked(path))
        devices = jax.devices()[:device_count]
        return deserialize_and_load(program, inputs, outputs, execution_devices=devices), facts
    compiled, facts = make()
    with suppress(OSError):
        device_count = len(jax.tree.leaves(compiled.output_shardings)[0].device_set)
        write_checked(path, pickle.dumps((*serialize(compiled), device_count, facts)))
        entries = sorted(_folder.iterdir(), key=lambda entry: entry.stat().st_mtime)
        for oldest in entries[:-MAX_ENTRIES]:
            oldest.unlink()
    return compiled, facts


def _is_private(folder: Path) -> bool:
    if not hasattr(os, "getuid"):
        return True
    status = folder.stat()
    return status.st_uid == os.getuid() and not status.st_mode & 0o022


@cache
def environment() -> str:
    """What any result depends on: our source, the libraries and the kind of machine."""
    from importlib.metadata import version

    source = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        source.update(path.read_bytes())
    return repr(
        (
            source.hexdigest(),
            [version(library) for library in ("jax", "jaxlib", "optax")],
            np.__version__,
            [device.device_kind for device in jax.devices()],
            (platform.python_version(), platform.machine()),
            np.show_config(mode="dicts").get("SIMD Extensions"),
            os.environ.get("XLA_FLAGS"),
        )
    )
