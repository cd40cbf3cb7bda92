"""The pinned OWL-ViT release."""

from foveate.search.hub import Release

RELEASE = Release(
    "google/owlvit-base-patch32",
    "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    613,
    {
        "config.json": "b5934e0d2933194b8a85f93674e577feaa1a1ba2dc1d143b2d5e5305ff7a9d7c",
        "merges.txt": "9fd691f7c8039210e0fced15865466c65820d09b63988b0174bfe25de299051a",
        "vocab.json": "e089ad92ba36837a0d31433e555c8f45fe601ab5c221d4f607ded32d9f7a4349",
        "model.safetensors": "4dbe0399f0b7d7c8dddf1535a98769cc30743bebc877aea681998c8d984ce52b",
    },
)

PATCH = 32
EMBEDDING = 512
NATIVE_GRID = 24
PIXEL_MEAN = (0.48145466, 0.4578275, 0.40821073)
PIXEL_STD = (0.26862954, 0.26130258, 0.27577711)
MAX_TOKENS = 16
START_TOKEN, END_TOKEN = 49406, 49407
LAYERS = 12
HEAD_WIDTH = 64
QUICK_GELU = 1.702
