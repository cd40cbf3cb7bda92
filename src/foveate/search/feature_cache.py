"""What a frozen encoder makes of training images, kept on disk for later epochs and runs."""

from collections.abc import Callable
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


def cached_features(encoder: str, image_checksum: str, compute: Callable[[], Arrays]) -> Arrays:
    """`encoder` is a versioned name. An entry that is missing or damaged is computed again."""
    path = cache_root() / "features" / encoder / image_checksum
    stored = path.read_bytes() if path.is_file() else b""
    content = stored[DIGEST_BYTES:]
    if stored[:DIGEST_BYTES] != xxhash.xxh3_128_digest(content):
        content = save({name: np.ascontiguousarray(array) for name, array in compute().items()})
        try:
            with atomic_output(path) as file:
                file.write(xxhash.xxh3_128_digest(content) + content)
        except InputError as error:
            raise SetupError(f"{error} with FOVEATE_CACHE") from None
    return load(content)
