"""A saved model on disk: its JSON file, and a private file beside it, changed as one.

The private file holds what updating needs under the checksum of the model that it belongs to. A
save first adds the new model's part, then replaces the JSON file, then drops the old model's part.
Wherever it stops, the JSON file is one model or the other, and that model's part is there.
"""

import hashlib
import io
import json
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.npyio import NpzFile

from descentlab.problems.problem import Problem
from descentlab.support.files import (
    PathLike,
    cannot_write,
    remove_drafts,
    sync_folder,
    write_atomically,
)
from descentlab.support.types import Floats

FORMAT = "descentlab-model"


VERSION = 3


Record = dict[str, Any]


class Private(NamedTuple):
    """What updating needs, and predicting does not. It can give rows away."""

    mean: Floats
    factor: Floats
    #: A digest of each file that has been fitted.
    batches: np.ndarray


def checksum(record: Record) -> str:
    """Of its values, so that it survives a change of layout, or 2.0 written as 2."""
    text = json.dumps({key: value for key, value in record.items() if key != "checksum"})
    values = json.loads(text, parse_int=float)
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


_OPENING = re.compile(rb'\s*\{\s*"format":\s*"%b"' % FORMAT.encode())
_AGAIN = "Fit the model again, and save it."

#: The checksum that a model, or the one that it was updated from, last had in its file.
Revisions = dict[Path, str]


class UnknownFeature(Exception):
    """A whole model, which needs something that this version lacks."""


def private_path(path: PathLike) -> Path:
    file = _resolved(path)
    return file.with_name(f"{file.name}.private")


def restore[Restored](
    path: PathLike, decode: Callable[[Record, Private | None], Restored]
) -> tuple[Restored, Revisions]:
    file = _resolved(path)
    record = _read(file, path)
    # A save that ends between the two reads takes the first one's private part with it.
    while (private := _parts(file).get(checksum(record))) is None and record != (
        newer := _read(file, path)
    ):
        record = newer
    try:
        return decode(record, private), {file: checksum(record)}
    except UnknownFeature as error:
        raise ValueError(f"{file.name} cannot be used: {error}. Upgrade descentlab.") from error
    except KeyError as error:
        raise ValueError(f"{file.name} is damaged: it has no {error}. {_AGAIN}") from error
    except (TypeError, ValueError, AttributeError) as error:
        raise ValueError(f"{file.name} is damaged: {str(error).rstrip('.')}. {_AGAIN}") from error


def save(
    path: PathLike, record: Record, private: Private | None, known: Revisions, is_fresh: bool
) -> None:
    """Refused if the model came from this file, and someone else has saved there since."""
    if (status := record["status"]) in ("diverged", "error"):
        raise ValueError(f"The run's status is '{status}', so there is no model worth saving.")
    file = _resolved(path)
    lines = (f" {json.dumps(k)}: {json.dumps(v, allow_nan=False)}" for k, v in record.items())
    content = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
    with locked(path):
        current = _checksum_of(file)
        # A fit that has its rows starts afresh. Any other continues what was in the file.
        expected = current if is_fresh else known.get(file, current)
        if current and current not in (expected, record["checksum"]):
            raise ValueError(
                f"{path} has changed since this model was loaded from it, and saving would lose "
                "that. Load it again, or save to another file."
            )
        before = _parts(file)
        after = {record["checksum"]: private} if private else {}
        after = after or {key: part for key, part in before.items() if key == record["checksum"]}
        kept = {key: part for key, part in before.items() if key == current}
        _write_parts(file, kept | after)
        try:
            write_atomically(file, content)
        except OSError:
            with suppress(OSError):
                _write_parts(file, kept)
            raise
        known[file] = record["checksum"]
        with suppress(OSError):  # the model is saved, and the next save tidies up
            sync_folder(file.parent)
            if kept.keys() - after.keys():
                _write_parts(file, after)
            remove_drafts(file)
            remove_drafts(private_path(file))


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """No other process or thread saves to `path` meanwhile. Only a model may be there."""
    from filelock import FileLock

    file = _resolved(path)
    check_replaceable(path)
    name = file.with_name(f".{file.name}.lock")
    lock = FileLock(name, mode=0o600, is_singleton=True)
    try:
        lock.acquire()
    except OSError as error:
        raise cannot_write(path, error) from error
    try:
        yield
    finally:
        lock.release()


def check_saveable(problem: Problem) -> None:
    if not problem.has_model:
        raise ValueError(
            f"'{problem.name}' is a function, not a table, so there is no model to save. The "
            "run's result has its parameters."
        )


def check_replaceable(path: PathLike) -> None:
    file, private = _resolved(path), private_path(path)
    if not file.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder '{Path(path).parent}'.")
    if file.exists() and not (file.is_file() and _is_model_or_empty(file)):
        raise ValueError(f"{path} exists and is not a saved model. Save under another name.")
    if private.exists() and not _is_private_part(private):
        raise ValueError(f"{private} is in the way, and is not a model's. Save under another name.")


def _resolved(path: PathLike) -> Path:
    return Path(path).expanduser().resolve()


def _is_model_or_empty(file: Path) -> bool:
    """A model that is cut short counts too, so that it can be fitted again."""
    with file.open("rb") as stream:
        opening = stream.read(2**12)
    is_json = b"{" in opening[:100]
    return not opening or bool(_OPENING.match(opening)) or (is_json and bool(_checksum_of(file)))


def _is_private_part(file: Path) -> bool:
    with file.open("rb") as stream:
        opening = stream.read(100)
    return not opening or (opening.startswith(b"PK") and f"{FORMAT}.npy".encode() in opening)


def _checksum_of(file: Path) -> str:
    """Empty where there is no model that can be read."""
    try:
        return checksum(_read(file, file))
    except (OSError, ValueError):
        return ""


def _read(file: Path, path: PathLike) -> Record:
    if not file.is_file():
        raise FileNotFoundError(f"There is no model file '{path}'. Fit a model, and save it.")
    try:
        record = json.loads(file.read_bytes(), parse_constant=str)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{file.name} is damaged, or is not a model's JSON: {error}. {_AGAIN}"
        ) from error
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise ValueError(f"{file.name} is not a model saved by descentlab. {_AGAIN}")
    version = record.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"{file.name} has format version {version}, which is newer than this descentlab's "
            f"{VERSION}. Upgrade descentlab."
        )
    return record


def _parts(file: Path) -> dict[str, Private]:
    """Each model's private part, by its checksum. Predicting works without them."""
    try:
        with private_path(file).open("rb") as stream, NpzFile(stream) as archive:
            keys = archive[FORMAT].tolist()
            return {k: Private(*(archive[f"{k}-{name}"] for name in Private._fields)) for k in keys}
    except (OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile):
        return {}


def _write_parts(file: Path, parts: Mapping[str, Private]) -> None:
    if not parts:
        private_path(file).unlink(missing_ok=True)
        return
    arrays: dict[str, Any] = {FORMAT: np.array(list(parts))}
    arrays |= {f"{k}-{name}": v for k, part in parts.items() for name, v in part._asdict().items()}
    content = io.BytesIO()
    np.savez(content, **arrays)
    write_atomically(private_path(file), content.getvalue(), is_private=True)
    sync_folder(file.parent)
