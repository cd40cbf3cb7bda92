"""Finding each trial's image."""

import logging
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from foveate.errors import InputError
from foveate.files import as_paths
from foveate.frames import Mapping, Size
from foveate.search.cache import checksum
from foveate.search.datasets.reading import TABLES, read_framed_trials
from foveate.search.datasets.trial import HumanTrial, Key, Located
from foveate.search.pictures import picture_size
from foveate.search.targets import normalise_target

log = logging.getLogger(__name__)


def trials_with_images(
    files: Iterable[Path], folders: Path | Sequence[Path], frame: Size | None = None
) -> list[Located]:
    located, missing = locate_trials(files, folders, frame)
    if missing:
        log.info("%d of %d trials have an image.", len(located), len(located) + missing)
    return located


def locate_trials(
    files: Iterable[Path], folders: Path | Sequence[Path], frame: Size | None
) -> tuple[list[Located], int]:
    """The trials whose image is in a folder or its subfolder for the target, and how many have none."""
    subfolders = {folder: _subfolders(folder) for folder in as_paths(folders)}
    paths: dict[Key, Path] = {}
    size_of, checksum_of = cache(picture_size), cache(checksum)

    def find(trial: HumanTrial, file: Path) -> Size | None:
        beside = [file.parent] if file.suffix.lower() in TABLES else []

        def first(places: Iterable[Path]) -> list[Path]:
            return [path for place in places if os.path.isfile(path := place / trial.image)][:1]

        found = [
            path for top, inner in subfolders.items() for path in first([top, *inner.get(trial.target, [])])
        ]
        for path in (found := found or first(beside)):
            if checksum_of(paths.setdefault(trial.key, path)) != checksum_of(path):
                raise InputError(f"{path}: differs from {paths[trial.key]}; give each image its own name")
        return size_of(found[0]) if found else None

    lacking = f"images is in {' or '.join(map(str, subfolders))}; check the folder and the names"
    framed, missing = read_framed_trials(files, frame, find, lacking)
    located = []
    for trial, own in framed:
        path = paths[trial.key]
        in_pixels = trial.mapped(Mapping.fitting(size_of(path), own).inverse())
        located.append(Located(in_pixels, path, checksum_of(path), size_of(path), own))
    return located, missing


def _subfolders(folder: Path) -> dict[str, list[Path]]:
    """By the target that each is named for."""
    if not os.path.isdir(folder):
        raise InputError(f"{folder}: no such folder; give the folder that holds the images")
    named: dict[str, list[Path]] = {}
    for subfolder in sorted(filter(os.path.isdir, folder.iterdir())):
        with suppress(InputError):
            named.setdefault(normalise_target(subfolder.name), []).append(subfolder)
    return named
