"""What every search model offers."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from foveate.errors import InputError
from foveate.scanpath import Floats
from foveate.search.framings import PooledSearch, other_framings
from foveate.search.pictures import Picture, PictureSource, load_picture
from foveate.search.prediction import Prediction, Search, start_of
from foveate.search.request import Condition, Device, Request

REMEMBERED_PICTURES = 16
REMEMBERED_TARGETS = 4096


@dataclass(frozen=True, eq=False)
class EncodedImage:
    """A picture that one predictor has read, ready for any number of targets."""

    picture: Picture
    fingerprint: str = field(repr=False)
    encoding: Any = field(repr=False)


class ModelAddress(NamedTuple):
    """All that another process needs to load a model. No `folder` means the shipped one."""

    folder: Path | None
    device: Device
    checksum: str


class Predictor(ABC):
    """`fingerprint` differs between any two predictors whose answers may differ."""

    address: ModelAddress | None = None

    def __init__(self, fingerprint: str, batch_size: int = 1) -> None:
        self.fingerprint, self.batch_size = fingerprint, batch_size
        self._recent: deque[tuple[object, Any]] = deque(maxlen=REMEMBERED_PICTURES)

    def predict(
        self,
        image: PictureSource | EncodedImage,
        target: str | None = None,
        *,
        samples: int = 10,
        seed: int = 0,
        condition: Condition = "auto",
        start: Sequence[float] | None = None,
        regions: Iterable[Sequence[float]] = (),
    ) -> Prediction:
        """Predict where people look when they search `image` for `target`, or with none, view it freely.

        `image` is a path, a PIL image, an RGB array or the result of `encode`. `condition` says whether the
        target is there; "auto" goes by `p_present`. `start` is the first fixation's (x, y), by default the
        centre. Each of `regions` is (x, y, width, height). Bad input raises `InputError`.
        """
        return self.answer(image, target, Request.checked(samples, seed, condition, start, regions))

    def answer(
        self, image: PictureSource | EncodedImage, target: str | None, request: Request, framings: int = 1
    ) -> Prediction:
        """`predict`, for options that are checked already. More `framings` are slower, and steadier."""
        phrase, condition = request.task(target)
        encoded = image if isinstance(image, EncodedImage) else self._encode_beside(image, phrase)
        if encoded.fingerprint != self.fingerprint:
            raise InputError(
                f"{encoded.picture.label}: was encoded by another model; encode it with this one"
            )
        request.check_fits(encoded.picture)
        task = phrase, condition, start_of(encoded.picture, request)
        search = self._search(encoded.encoding, *task)
        if framings > 1:
            pictures, backs = zip(*other_framings(encoded.picture, framings - 1), strict=True)
            others = [self._search(encoding, *task) for encoding in self._encode_all(pictures)]
            search = PooledSearch(search, list(zip(others, backs, strict=True)))
        return Prediction(encoded.picture, target, request, search)

    def encode(self, image: PictureSource) -> EncodedImage:
        """Do the slow part of a prediction, which does not depend on the target."""
        return self.encode_all([image])[0]

    def encode_all(self, images: Iterable[PictureSource]) -> list[EncodedImage]:
        """`encode` for several, which a GPU does at once. `batch_size` of them suit the device."""
        pictures = list(map(load_picture, images))
        keys, known = list(map(self._identify, pictures)), dict(self._recent.copy())
        new = {key: picture for key, picture in zip(keys, pictures, strict=True) if key not in known}
        for key, encoding in zip(new, self._encode_all(list(new.values())), strict=True):
            known[key] = encoding
            self._recent.append((key, encoding))
        return [
            EncodedImage(each, self.fingerprint, known[key]) for key, each in zip(keys, pictures, strict=True)
        ]

    def check(self, picture: Picture) -> None:  # noqa: B027
        """Raises `InputError` if `encode` would, so that one picture cannot fail a whole batch."""

    def _encode_beside(self, image: PictureSource, phrase: str) -> EncodedImage:
        """Reading a picture takes one core, so another reads the target meanwhile."""
        with ThreadPoolExecutor(1) as helper:
            if phrase:
                helper.submit(self._remember, phrase)  # a fault in it comes up again in `_search`
            return self.encode(image)

    def _remember(self, phrase: str) -> None:  # noqa: B027
        """Work on a target that `_search` will find done."""

    def _identify(self, picture: Picture) -> Hashable:
        """By its pixels, so a file or an array that has changed is never taken for its old self."""
        return picture.width, picture.height, xxhash.xxh3_128_digest(picture.pixels.tobytes())

    @abstractmethod
    def _encode_all(self, pictures: Sequence[Picture]) -> list[Any]: ...

    @abstractmethod
    def _search(self, encoding: Any, phrase: str, condition: Condition, start: Floats) -> Search: ...
