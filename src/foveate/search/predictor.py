"""What every search model offers."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import xxhash

from foveate.errors import InputError
from foveate.scanpath import Floats
from foveate.search.framings import PooledSearch, other_framings
from foveate.search.pictures import Picture, PictureSource, load_picture
from foveate.search.prediction import Prediction, Search, start_of
from foveate.search.request import Condition, Request

REMEMBERED_PICTURES = 16
REMEMBERED_TARGETS = 4096


@dataclass(frozen=True, eq=False)
class EncodedImage:
    """A picture that one predictor has read, ready for any number of targets."""

    picture: Picture
    fingerprint: str = field(repr=False)
    encoding: Any = field(repr=False)


class Predictor(ABC):
    """`fingerprint` differs between any two predictors whose answers may differ."""

    def __init__(self, fingerprint: str) -> None:
        self.fingerprint = fingerprint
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
        encoded = image if isinstance(image, EncodedImage) else self.encode(image)
        if encoded.fingerprint != self.fingerprint:
            raise InputError(
                f"{encoded.picture.label}: was encoded by another model; encode it with this one"
            )
        request.check_fits(encoded.picture)
        task = phrase, condition, start_of(encoded.picture, request)
        search = self._search(encoded.encoding, *task)
        if framings > 1:
            others = other_framings(encoded.picture, framings - 1)
            search = PooledSearch(
                search, [(self._search(self._encode(each), *task), back) for each, back in others]
            )
        return Prediction(encoded.picture, target, request, search)

    def encode(self, image: PictureSource) -> EncodedImage:
        """Do the slow part of a prediction, which does not depend on the target."""
        picture = load_picture(image)
        key = self._identify(picture)
        encoding = dict(self._recent.copy()).get(key)
        if encoding is None:
            encoding = self._encode(picture)
            self._recent.append((key, encoding))
        return EncodedImage(picture, self.fingerprint, encoding)

    def _identify(self, picture: Picture) -> Hashable:
        """By its pixels, so a file or an array that has changed is never taken for its old self."""
        return picture.width, picture.height, xxhash.xxh3_128_digest(picture.pixels.tobytes())

    @abstractmethod
    def _encode(self, picture: Picture) -> Any: ...

    @abstractmethod
    def _search(self, encoding: Any, phrase: str, condition: Condition, start: Floats) -> Search: ...
