"""The options of a training run, checked once for every interface."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

from foveate.errors import InputError, one_of, require_extra, within
from foveate.search.request import MAX_SEED, Device, whole_number
from foveate.search.runtimes import require_torch_device

ARCHITECTURES = ("grounded", "gazeformer")
VARIANTS = ("no-duration", "patch-classification", "random-targets")
MAX_EPOCHS = 10_000
MAX_WIDTH, MAX_LAYERS, MAX_BATCH = 1024, 24, 4096
WIDTH_STEP = 8
# With its noise and weight decay, the grounded policy does best on all the data and a fixed schedule.
DEFAULTS = {
    "grounded": {"epochs": 12, "batch_size": 64, "validation_share": 0.0},
    "gazeformer": {"epochs": 200, "batch_size": 32, "validation_share": 0.1},
}


@dataclass(frozen=True)
class TrainingOptions:
    architecture: str
    epochs: int
    patience: int
    batch_size: int
    validation_share: float
    seed: int
    variants: tuple[str, ...]
    width: int | None
    layers: int | None
    torch_device: str | None

    @classmethod
    def checked(
        cls,
        architecture: str = "grounded",
        *,
        epochs: int | None = None,
        patience: int = 10,
        batch_size: int | None = None,
        validation_share: float | None = None,
        seed: int = 0,
        variants: Iterable[str] | None = None,
        width: int | None = None,
        layers: int | None = None,
        device: str = "auto",
    ) -> "TrainingOptions":
        architecture = one_of("architecture", architecture, ARCHITECTURES)
        defaults = DEFAULTS[architecture]
        on_gpu = one_of("device", device, get_args(Device)) == "cuda"
        listed = [variants] if isinstance(variants, str) else list(variants or ())
        if architecture == "grounded" and (listed or width is not None or layers is not None):
            raise InputError(
                "architecture 'grounded': takes no variant, width or layers; leave them out, or use "
                "gazeformer"
            )
        share = defaults["validation_share"] if validation_share is None else validation_share
        if width is not None and whole_number("width", width, WIDTH_STEP, MAX_WIDTH) % WIDTH_STEP:
            raise InputError(
                f"width {width}: does not divide among the heads; give a multiple of {WIDTH_STEP}"
            )

        def count(name: str, value: int | None, most: int) -> int:
            return whole_number(name, int(defaults[name]) if value is None else value, 1, most)

        options = cls(
            architecture,
            count("epochs", epochs, MAX_EPOCHS),
            whole_number("patience", patience, 1, MAX_EPOCHS),
            count("batch_size", batch_size, MAX_BATCH),
            within("validation share", share, 0, 0.5),
            whole_number("seed", seed, 0, MAX_SEED),
            tuple(sorted({one_of("variant", variant, VARIANTS) for variant in listed})),
            width,
            None if layers is None else whole_number("layers", layers, 1, MAX_LAYERS),
            "cuda" if on_gpu else None,
        )
        require_extra("train", "torch")
        if on_gpu:
            require_torch_device("cuda")
        return options
