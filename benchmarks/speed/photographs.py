"""Pictures and phrases that nothing has seen before, so that no cache and no tuning can help."""

import itertools
import random
import tempfile
from pathlib import Path

from PIL import Image

from foveate.search.grounded.vocabulary import vocabulary

SMALL, USUAL, LARGE = (320, 240), (1680, 1050), (6000, 4000)
LOOKS = "red", "white", "small", "old", "black", "large", "blue", "new", "green", "shiny"


def new_pictures(data, size, count):
    """Random crops of OSIE's photographs, as JPEG files."""
    folder, paths = Path(tempfile.mkdtemp(dir=".")), []
    for index, source in enumerate(random.choices(sorted((data / "osie/images").glob("*.jpg")), k=count)):
        with Image.open(source) as image:
            near = [side * random.uniform(0, 0.15) for side in image.size]
            far = [side * random.uniform(0.85, 1) for side in image.size]
            paths.append(folder / f"{index}.jpg")
            image.convert("RGB").resize(size, Image.Resampling.BICUBIC, (*near, *far)).save(
                paths[-1], quality=90
            )
    return paths


def new_phrases():
    phrases = list(map(" ".join, itertools.product(LOOKS, vocabulary())))
    return iter(random.sample(phrases, len(phrases)))
