"""The computation of one published Gazeformer inference, as the baseline for speed.

The weights are random, which does not change the time of dense float32 layers. In the baseline's favour, the
target's RoBERTa embedding is taken as given, and the network runs once, where the authors' program runs the
transformer again for every sample.
"""

import numpy as np
import torch
from PIL import Image
from transformers import ResNetConfig, ResNetModel

WIDTH, QUERIES = 512, 7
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
        self.eval().requires_grad_(False)

    @torch.inference_mode()
    def encode(self, path, memory_format=torch.contiguous_format):
        with Image.open(path) as image:
            pixels = np.array(image.resize((1024, 640), Image.Resampling.BILINEAR))
        batch = ((torch.from_numpy(pixels) / 255 - IMAGENET_MEAN) / IMAGENET_STD).permute(2, 0, 1)[None]
        return self.resnet50(batch.contiguous(memory_format=memory_format)).last_hidden_state.flatten(2).mT

    @torch.inference_mode()
    def search(self, features):
        tokens = self.image(self.transformer.encoder(self.narrow(features)))
        joint = self.joint(torch.cat([tokens, self.text(self.target).expand_as(tokens)], dim=2)).relu()
        return self.heads(self.transformer.decoder(self.queries, joint))

    def forward(self, path):
        return self.search(self.encode(path))

    def tuned(self, path):
        """What a user gets from PyTorch's own switches: channels last and bfloat16."""
        with torch.autocast("cpu", torch.bfloat16):
            return self.search(self.encode(path, torch.channels_last))
