"""Writing files without losing any."""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from descentlab.support.words import listed, quoted

MANIFEST = ".descentlab-files.json"

PathLike = str | os.PathLike[str]


def write_atomically(path: PathLike, content: bytes) -> None:
    """Replace `path` in one step, so that a failure leaves the old file whole."""
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.is_file():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise type(error)(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if draft.exists():
            draft.unlink()


def write_folder(folder: PathLike, files: Mapping[str, bytes]) -> Path:
    """Write `files` into `folder`, replacing only what an earlier call left there unchanged."""
    root = Path(folder).expanduser()
    refuse_to_overwrite(root, files)
    root.mkdir(parents=True, exist_ok=True)
    # Listing both versions first lets the next call recover from an interrupted one.
    digests = _written(root) | {_digest(content) for content in files.values()}
    write_atomically(root / MANIFEST, json.dumps(sorted(digests), indent=0).encode())
    for name, content in files.items():
        write_atomically(root / name, content)
    return root


def refuse_to_overwrite(folder: PathLike, names: Iterable[str]) -> None:
    root = Path(folder).expanduser()
    if root.exists() and not root.is_dir():
        raise ValueError(f"{root} is a file, not a folder. Choose another place for the output.")
    ours = _written(root)
    theirs = [
        path.name
        for path in (root / name for name in names)
        if path.is_symlink()
        or path.is_dir()
        or (path.exists() and _digest(path.read_bytes()) not in ours)
    ]
    if theirs:
        raise ValueError(
            f"{root} holds {listed(map(quoted, theirs))}, which descentlab did not write or which "
            "was edited since. Nothing was written: move that away or choose another folder."
        )


def _written(root: Path) -> set[str]:
    manifest = root / MANIFEST
    if not manifest.exists():
        return set()
    try:
        return set(json.loads(manifest.read_bytes()))
    except (ValueError, TypeError) as error:
        raise ValueError(f"{manifest} is damaged. Delete it, or choose another folder.") from error


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
