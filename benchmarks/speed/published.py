"""The computation of one published Gazeformer inference, as the baseline for speed.

The weights are random, which does not change the time of dense float32 layers. In the baseline's favour, the
target's RoBERTa embedding is taken as given, and the network runs once, where the authors' program runs the
transformer again for every sample.
"""

import copy
import sys
import warnings

import numpy as np
import torch
from PIL import Image
from transformers import ResNetConfig, ResNetModel, logging

logging.set_verbosity_error()

WIDTH, QUERIES, SIZE = 512, 7, (1024, 640)
IMAGENET_MEAN, IMAGENET_STD = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


class GazeformerCost(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.resnet50 = ResNetModel(ResNetConfig())
        self.transformer = torch.nn.Transformer(WIDTH, 8, 6, 6, dim_feedforward=WIDTH, batch_first=True)
        self.narrow, self.image, self.text, self.joint = (
            torch.nn.Linear(inputs, WIDTH) for inputs in (2048, WIDTH, 768, 2 * WIDTH)
        )
        self.heads = torch.nn.Linear(WIDTH, 8)
        self.target, self.queries = torch.randn(1, 1, 768), torch.randn(1, QUERIES, WIDTH)
        self.layout = torch.contiguous_format
        self.eval().requires_grad_(False)

    def features(self, pixels):
        batch = ((pixels / 255 - IMAGENET_MEAN) / IMAGENET_STD).permute(2, 0, 1)[None]
        return (
            self.resnet50(batch.contiguous(memory_format=self.layout), return_dict=False)[0]
            .flatten(2)
            .transpose(1, 2)
        )

    @torch.inference_mode()
    def encode(self, path):
        return self.features(torch.from_numpy(decode(path)))

    def transform(self, features):
        tokens = self.image(self.transformer.encoder(self.narrow(features)))
        joint = self.joint(torch.cat([tokens, self.text(self.target).expand_as(tokens)], dim=2)).relu()
        return self.heads(self.transformer.decoder(self.queries, joint))

    @torch.inference_mode()
    def search(self, features):
        return self.transform(features)

    def forward(self, path):
        return self.search(self.encode(path))

    def autocast(self):
        """PyTorch's own switches, as a named peer. There is none where bfloat16 is emulated, and slow."""
        if not torch.cpu._is_avx512_bf16_supported():
            return {}
        tuned = copy.deepcopy(self).to(memory_format=torch.channels_last)
        tuned.layout = torch.channels_last
        return {"bfloat16": torch.autocast("cpu", torch.bfloat16)(tuned.forward)}

    def openvino(self):
        """The fastest known tuning: all of it compiled for this processor, in bfloat16 if it has that."""
        sys.modules["openvino_telemetry"] = None  # or importing OpenVINO reports to its makers
        import openvino

        whole = copy.deepcopy(self)
        whole.forward = lambda pixels: whole.transform(whole.features(pixels))
        example = torch.zeros((*SIZE[::-1], 3), dtype=torch.uint8)
        torch.backends.mha.set_fastpath_enabled(False)  # its fused layers cannot be converted
        with warnings.catch_warnings(action="ignore"):
            model = openvino.convert_model(
                torch.jit.trace(whole, example, check_trace=False),
                input=[example.shape],
                example_input=example,
            )
        torch.backends.mha.set_fastpath_enabled(True)
        settings = {"INFERENCE_PRECISION_HINT": "bf16", "PERFORMANCE_HINT": "LATENCY"}
        compiled = openvino.compile_model(model, "CPU", settings)
        return lambda path: compiled(decode(path))


def decode(path):
    with Image.open(path) as image:
        return np.array(image.resize(SIZE, Image.Resampling.BILINEAR))
