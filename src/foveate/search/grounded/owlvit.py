"""The pinned OWL-ViT release: what it is, and getting an intact copy."""

import hashlib
import logging
from pathlib import Path

from foveate.errors import SetupError

REPOSITORY = "google/owlvit-base-patch32"
REVISION = "cbc355fb364588351c5d51c7f74465e8e7ec6f72"
SHA256 = {
    "config.json": "b5934e0d2933194b8a85f93674e577feaa1a1ba2dc1d143b2d5e5305ff7a9d7c",
    "merges.txt": "9fd691f7c8039210e0fced15865466c65820d09b63988b0174bfe25de299051a",
    "vocab.json": "e089ad92ba36837a0d31433e555c8f45fe601ab5c221d4f607ded32d9f7a4349",
    "model.safetensors": "4dbe0399f0b7d7c8dddf1535a98769cc30743bebc877aea681998c8d984ce52b",
}

PATCH = 32
NATIVE_GRID = 24
PIXEL_MEAN = (0.48145466, 0.4578275, 0.40821073)
PIXEL_STD = (0.26862954, 0.26130258, 0.27577711)
MAX_TOKENS = 16
START_TOKEN, END_TOKEN = 49406, 49407

log = logging.getLogger(__name__)


def download() -> Path:
    """The folder of the release in the Hugging Face cache, after fetching what is missing or damaged."""
    from huggingface_hub import try_to_load_from_cache

    for name in SHA256:
        cached = try_to_load_from_cache(REPOSITORY, name, revision=REVISION)
        if isinstance(cached, str) and _intact(path := Path(cached)):
            continue
        if not _intact(path := _fetch(name, again=isinstance(cached, str))):
            raise SetupError(f"{path}: the download has the wrong checksum; check your proxy and run again")
    return path.parent


def _fetch(name: str, again: bool) -> Path:
    import huggingface_hub as hub

    hub.constants.HF_HUB_DISABLE_TELEMETRY = True  # in case the hub was imported before Foveate
    hub_log = logging.getLogger("huggingface_hub")
    level = hub_log.level
    hub_log.setLevel(logging.ERROR)  # it logs each retry; one line below says it all
    try:
        # Fails at once without a network, where the download would retry for half a minute.
        hub.get_hf_file_metadata(hub.hf_hub_url(REPOSITORY, name, revision=REVISION), token=False)
        if name == "model.safetensors":
            log.info("Downloading %s (613 MB, once).", REPOSITORY)
        return Path(
            hub.hf_hub_download(REPOSITORY, name, revision=REVISION, token=False, force_download=again)
        )
    except Exception as error:  # the hub's errors and its HTTP client's share no base class
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise SetupError(
            f"{REPOSITORY}: could not be downloaded from huggingface.co ({cause}); "
            "the first run needs the network and 1 GB of disk, so check both and run again"
        ) from error
    finally:
        hub_log.setLevel(level)


def _intact(path: Path) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == SHA256[path.name]
