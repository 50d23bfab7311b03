"""Writing files without losing any."""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from descentlab.support.words import listed, quoted

MANIFEST = ".descentlab-files.json"

PathLike = str | os.PathLike[str]


def write_atomically(path: PathLike, content: bytes, is_private: bool = False) -> None:
    """Replace `path` in one step, so that a failure leaves the old file whole."""
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f"{_draft_prefix(target)}{secrets.token_hex(4)}.tmp")
    try:
        with open(
            draft, "xb", opener=partial(os.open, mode=0o600 if is_private else 0o666)
        ) as file:
            if target.is_file() and not is_private:
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        if draft.exists():
            draft.unlink()


def write_checked(path: Path, content: bytes) -> None:
    """With a checksum of it and its name, so that one copied over another is not taken for it."""
    write_atomically(path, _checksum(path, content) + content)


def read_checked(path: Path) -> bytes:
    stored = path.read_bytes()
    if stored[:32] != _checksum(path, stored[32:]):
        raise ValueError(f"{path} is damaged.")
    return stored[32:]


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def cannot_write(path: PathLike, error: OSError) -> OSError:
    return type(error)(f"Cannot write {path}: {error.strerror or error}.")


def remove_drafts(target: Path) -> None:
    """Those of writes that were killed. Nobody else may be writing `target`."""
    for draft in target.parent.glob(f"{_draft_prefix(target)}*.tmp"):
        draft.unlink()


def sync_folder(folder: Path) -> None:
    """Have the renames so far outlive a power cut, where the system allows."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _draft_prefix(target: Path) -> str:
    return f".{_digest(os.fsencode(target.name))[:8]}-"


def write_folder(folder: PathLike, files: Mapping[str, bytes]) -> Path:
    """Write `files` into `folder`. What an earlier call left there is replaced or removed, unless
    it was edited or renamed since."""
    root = Path(folder).expanduser()
    refuse_to_overwrite(root, files)
    root.mkdir(parents=True, exist_ok=True)
    earlier, entries = _written(root), {_entry(name, content) for name, content in files.items()}
    # Listing both versions first lets the next call recover from an interrupted one.
    write_atomically(root / MANIFEST, json.dumps(sorted(earlier | entries), indent=0).encode())
    for name, content in files.items():
        write_atomically(root / name, content)
    leftovers = {entry.partition(" ")[2] for entry in earlier} - set(files)
    for path in root.iterdir():
        is_left = path.name in leftovers and path.is_file() and not path.is_symlink()
        if is_left and _entry(path.name, path.read_bytes()) in earlier:
            path.unlink()
    write_atomically(root / MANIFEST, json.dumps(sorted(entries), indent=0).encode())
    return root


def refuse_to_overwrite(folder: PathLike, names: Iterable[str]) -> None:
    root = Path(folder).expanduser()
    if root.exists() and not root.is_dir():
        raise ValueError(f"{root} is a file, not a folder. Choose another place for the output.")
    ours = {entry.partition(" ")[0] for entry in _written(root)}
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
        return set(map(str, json.loads(manifest.read_bytes())))
    except (ValueError, TypeError) as error:
        raise ValueError(f"{manifest} is damaged. Delete it, or choose another folder.") from error


def _entry(name: str, content: bytes) -> str:
    return f"{_digest(content)} {name}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
