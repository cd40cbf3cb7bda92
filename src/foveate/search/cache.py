"""Folders that are built once, checked on every use, and rebuilt when damaged."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import xxhash
from platformdirs import user_cache_path

from foveate.errors import SetupError

MANIFEST = "manifest.json"

log = logging.getLogger(__name__)


def cache_root() -> Path:
    return Path(os.environ.get("FOVEATE_CACHE") or user_cache_path("foveate", appauthor=False)).expanduser()


def cached_folder(name: str, build: Callable[[Path], None]) -> Path:
    """The intact folder `name`, which `build` fills if need be. Safe for several processes at once."""
    root = cache_root()
    folder = root / name
    if _intact(folder):
        return folder

    from filelock import FileLock

    draft = root / f"{name}.draft"
    try:
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / f"{name}.lock"):
            if _intact(folder):
                return folder
            if damaged := folder.exists():
                log.warning("%s: the cache is damaged; rebuilding it.", folder)
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            build(draft)
            (draft / MANIFEST).write_text(json.dumps(_checksums(draft)))
            shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)
            if not damaged:
                log.info("Prepared %s; later runs start at once and work offline.", folder)
    except OSError as error:
        raise SetupError(
            f"{root}: cannot write the model cache ({error.strerror}); set FOVEATE_CACHE to another folder"
        ) from error
    return folder


def _intact(folder: Path) -> bool:
    try:
        expected = json.loads((folder / MANIFEST).read_bytes())
        return bool(expected) and all(checksum(folder / name) == value for name, value in expected.items())
    except (OSError, ValueError, AttributeError):
        return False


def _checksums(folder: Path) -> dict[str, str]:
    return {path.name: checksum(path) for path in folder.iterdir()}


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return str(hashlib.file_digest(file, cast(Any, xxhash.xxh3_128)).hexdigest())
