"""Finished contestants, kept in a folder, each under its fingerprint.

An entry is a checksum, and then a NumPy archive of arrays and JSON. Nothing in it is code.
"""

__lazy_modules__ = ["descentlab.comparing.fingerprints"]

import io
import json
import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from descentlab.comparing.fingerprints import config_fingerprint, job_fingerprint
from descentlab.comparing.scoring import Scored
from descentlab.comparing.tuning_job import Record, TuningJob
from descentlab.support.files import PathLike, cannot_write, read_checked, write_checked
from descentlab.support.options import option

#: In the JSON, an array is {ARRAY: [its name in the archive, whether it holds text]}.
ARRAY = "\x00array"


class ResultCache:
    def __init__(self, folder: PathLike | None, jobs: list[TuningJob]) -> None:
        """With no folder, nothing is kept."""
        self._paths: dict[TuningJob, Path] = {}
        #: The optimisers that cannot be kept.
        self.unkept: list[str] = []
        if folder is None:
            return
        root = _made(folder)
        seeds = {job.config: job.seeds for job in jobs}
        of_configs = {config: config_fingerprint(config, own) for config, own in seeds.items()}
        for job in jobs:
            if name := job_fingerprint(job, of_configs[job.config]):
                self._paths[job] = root / f"{name}.contestant"
            elif not job.contestant.optimizer.error:
                self.unkept.append(job.contestant.optimizer.name)

    def get(self, job: TuningJob) -> Scored | None:
        # Whatever is wrong with an entry, the remedy is to run the contestant again.
        with suppress(Exception):
            return job.result_of(_decoded(read_checked(self._paths[job])))
        return None

    def put(self, job: TuningJob, result: Scored) -> None:
        """An error is not kept, since it may be the machine's."""
        if result.run.error or not (path := self._paths.get(job)):
            return
        try:
            write_checked(path, _encoded(job.record_of(result)))
        except OSError as error:  # the race itself is still good
            logging.getLogger("descentlab").warning(f"{result.label} was not cached. {error}")


def _made(folder: Any) -> Path:
    if not isinstance(folder, str | os.PathLike):
        raise ValueError(f"{option('cache')} must be the path of a folder, not {folder!r}.")
    root = Path(folder).expanduser()
    if root.exists() and not root.is_dir():
        raise ValueError(f"{option('cache')} must be a folder, and {root} is a file.")
    try:
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise cannot_write(root, error) from error
    return root


def _encoded(record: Record) -> bytes:
    arrays: dict[str, Any] = {}

    def reference(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        name, is_text = str(len(arrays)), value.dtype == object
        arrays[name] = value.astype(str) if is_text else value
        return {ARRAY: [name, bool(is_text)]}

    text = json.dumps(record, default=reference).encode()
    np.savez(content := io.BytesIO(), record=np.frombuffer(text, np.uint8), **arrays)
    return content.getvalue()


def _decoded(content: bytes) -> Record:
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:

        def resolved(own: dict[str, Any]) -> Any:
            if ARRAY not in own:
                return own
            name, is_text = own[ARRAY]
            return archive[name].astype(object) if is_text else archive[name]

        return json.loads(archive["record"].tobytes(), object_hook=resolved)
