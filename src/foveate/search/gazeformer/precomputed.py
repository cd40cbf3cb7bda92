"""The inputs of an imported model: the authors' image features and target vectors."""

from pathlib import Path

from foveate.errors import InputError, excerpt, require_extra
from foveate.scanpath import Floats
from foveate.search.gazeformer.design import PATCHES, Design
from foveate.search.gazeformer.model import GazeformerModel
from foveate.search.gazeformer.pickles import load_torch_file
from foveate.search.pictures import Picture

MAX_MEGABYTES = 100
NEEDS_FEATURES = (
    "its weights were trained on the authors' encoders and would give nonsense with Foveate's; import it "
    "with --features DIR and --embeddings FILE, or train a model with `foveate train`"
)


def feature_files(folder: Path) -> dict[str, Path]:
    """By image stem. An image's features do not depend on the target whose subfolder they are in."""
    files = {path.stem: path for path in sorted([*folder.glob("*.pth"), *folder.glob("*/*.pth")])}
    if not files:
        raise InputError(
            f"{folder}: holds no <target>/<image>.pth; import the model with its folder of features"
        )
    return files


def read_features(path: Path, design: Design) -> Floats:
    import torch

    tensor, shape = load_torch_file(path, MAX_MEGABYTES), (PATCHES, design.image_features)
    if (
        not isinstance(tensor, torch.Tensor)
        or tensor.squeeze(0).shape != shape
        or not tensor.isfinite().all()
    ):
        raise InputError(
            f"{path}: is no finite tensor of the shape {shape}, so these weights were not trained on it; "
            "give the features that came with them"
        )
    return tensor.detach().reshape(shape).float().numpy()


class Precomputed:
    def __init__(self, model: GazeformerModel) -> None:
        if model.features is None:
            raise InputError(f"the imported model: {NEEDS_FEATURES}")
        require_extra("train", "torch")
        self._model, self._files = model, feature_files(Path(model.features))

    def features(self, picture: Picture) -> Floats:
        if picture.path is None or (file := self._files.get(Path(picture.path).stem)) is None:
            raise InputError(
                f"{picture.label}: has no features in {self._model.features}, and imported weights run "
                "with no other encoder; for new images, train a model with `foveate train`"
            )
        return read_features(file, self._model.design)

    def embed(self, phrase: str) -> Floats:
        if phrase not in self._model.targets:
            raise InputError(
                f"target {excerpt(phrase)}: has no imported embedding, and imported weights run with no "
                f"other encoder; use one of {excerpt(sorted(self._model.targets), 300)}"
            )
        return self._model.targets[phrase]
