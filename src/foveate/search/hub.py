"""Pinned releases of pretrained models, and getting intact copies of them."""

import hashlib
import logging
from dataclasses import dataclass
from pathlib import Path

from foveate.errors import SetupError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Release:
    repository: str
    revision: str
    megabytes: int
    sha256: dict[str, str]

    def __str__(self) -> str:
        return f"{self.repository}@{self.revision}"

    def download(self) -> Path:
        """Its folder in the Hugging Face cache, after fetching what is missing or damaged."""
        from huggingface_hub import try_to_load_from_cache

        for name in self.sha256:
            cached = try_to_load_from_cache(self.repository, name, revision=self.revision)
            if isinstance(cached, str) and self._intact(path := Path(cached)):
                continue
            if not self._intact(path := self._fetch(name, again=isinstance(cached, str))):
                raise SetupError(
                    f"{path}: the download has the wrong checksum; check your proxy and run again"
                )
        return path.parent

    def _fetch(self, name: str, again: bool) -> Path:
        import huggingface_hub as hub

        hub.constants.HF_HUB_DISABLE_TELEMETRY = True  # in case the hub was imported before Foveate
        hub_log = logging.getLogger("huggingface_hub")
        level = hub_log.level
        hub_log.setLevel(logging.ERROR)  # it logs each retry; one line below says it all
        repository, revision = self.repository, self.revision
        try:
            # Fails at once without a network, where the download would retry for half a minute.
            hub.get_hf_file_metadata(hub.hf_hub_url(repository, name, revision=revision), token=False)
            if name == "model.safetensors":
                log.info("Downloading %s (%d MB, once).", repository, self.megabytes)
            return Path(
                hub.hf_hub_download(repository, name, revision=revision, token=False, force_download=again)
            )
        except Exception as error:  # the hub's errors and its HTTP client's share no base class
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise SetupError(
                f"{repository}: could not be downloaded from huggingface.co ({cause}); "
                "the first run needs the network and 1 GB of disk, so check both and run again"
            ) from error
        finally:
            hub_log.setLevel(level)

    def _intact(self, path: Path) -> bool:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256[path.name]
