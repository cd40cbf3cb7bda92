"""What the workers do. Each answer is bytes, ready to send."""

import io
import tempfile
from base64 import b64encode
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from PIL.Image import Image
from pydantic_core import to_json

from foveate.errors import InputError
from foveate.search.models import load_once
from foveate.search.pictures import Picture, Upload, load_picture
from foveate.search.predictor import ModelAddress
from foveate.search.request import Request

MAX_REPLAYED_SAMPLES = 4_000_000

Answer = Literal["json", "scene", "png"]


@lru_cache(1)
def _picture(upload: Upload) -> Picture:
    """The search page sends its picture again with each change."""
    return load_picture(upload)


def load(model: ModelAddress) -> None:
    load_once(model)


def predict(
    model: ModelAddress, upload: Upload, target: str | None, request: Request, answer: Answer
) -> bytes:
    picture = _picture(upload)
    request.check_fits(picture)
    prediction = load_once(model).answer(picture, target, request)
    if answer == "png":
        return prediction.to_png()
    if answer == "json":
        return to_json(prediction.to_dict())
    pixels, heat = prediction.layers()
    return to_json(
        {"prediction": prediction.to_dict(), "picture": _url(pixels, "jpeg"), "heat": _url(heat, "png")}
    )


def _url(image: Image, kind: str) -> str:
    buffer = io.BytesIO()
    image.save(buffer, kind, quality=90, compress_level=1)
    return f"data:image/{kind};base64,{b64encode(buffer.getvalue()).decode()}"


def read_for_replay(recording: Upload, layout: Upload, trial: str | None, options: dict[str, Any]) -> bytes:
    from foveate.reading.sessions import single_session

    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "recording"), Path(folder, "layout")
        for path, upload in zip(paths, (recording, layout), strict=True):
            path.write_bytes(upload.content)
        try:
            session = single_session(*paths, trial, options)
            chosen = session.only_trial()
        except InputError as error:
            message = str(error).replace(str(paths[0]), recording.name).replace(str(paths[1]), layout.name)
            raise InputError(message) from None
    if chosen.calibration:
        raise InputError(f"{recording.name}: that trial is a calibration, not reading; choose another")
    if chosen.samples > MAX_REPLAYED_SAMPLES:
        raise InputError(f"{recording.name}: has over {MAX_REPLAYED_SAMPLES:,} samples; use `relevance live`")
    samples = {
        name: column.tolist() for name, column in chosen.part()._asdict().items() if column is not None
    }
    record = {"layout": session.layout.to_dict(), "screen": chosen.screen.pixels, "samples": samples}
    return to_json(record, inf_nan_mode="null")
