"""What a frozen encoder makes of training images, kept on disk for later epochs and runs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray
from safetensors.numpy import load, save

from foveate.errors import InputError, SetupError
from foveate.files import atomic_output
from foveate.search.cache import cache_root

DIGEST_BYTES = 16

Arrays = dict[str, NDArray[Any]]


def cached_features(
    encoder: str, checksums: Sequence[str], compute: Callable[[Sequence[int]], Sequence[Arrays]]
) -> list[Arrays]:
    """`encoder` is a versioned name. `compute` gets the indices of the images that are missing or damaged."""
    paths = [cache_root() / "features" / encoder / checksum for checksum in checksums]
    contents = list(map(_intact_content, paths))
    if missing := [index for index, content in enumerate(contents) if not content]:
        for index, arrays in zip(missing, compute(missing), strict=True):
            contents[index] = save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
            try:
                with atomic_output(paths[index]) as file:
                    file.write(xxhash.xxh3_128_digest(contents[index]) + contents[index])
            except InputError as error:
                raise SetupError(f"{error} with FOVEATE_CACHE") from None
    return list(map(load, contents))


def _intact_content(path: Path) -> bytes:
    stored = path.read_bytes() if path.is_file() else b""
    content = stored[DIGEST_BYTES:]
    return content if stored[:DIGEST_BYTES] == xxhash.xxh3_128_digest(content) else b""
