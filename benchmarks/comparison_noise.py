"""How far regions' chances move when a picture is changed in a way that should not matter.

python benchmarks/comparison_noise.py IMAGES      IMAGES is a folder of photographs
"""

import argparse
import io
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

import foveate

PICTURES = 12


def changed_copies(picture):
    dotted, saved = picture.copy(), io.BytesIO()
    dotted.putpixel((picture.width // 3, picture.height // 3), (255, 0, 0))
    picture.save(saved, "JPEG", quality=90)
    return dotted, Image.open(saved), picture.resize((2 * picture.width, 2 * picture.height))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    predictor, changes = foveate.load_predictor(), defaultdict(list)
    for path in sorted(parser.parse_args().images.iterdir())[:PICTURES]:
        picture = Image.open(path).convert("RGB")
        tiles = [
            np.multiply((x / 4, y / 3, 1 / 4, 1 / 3), picture.size * 2) for x in range(4) for y in range(3)
        ]
        for target in None, "bottle":
            alone = predictor.predict(picture, target, regions=tiles).regions
            for copy in changed_copies(picture):
                pooled = foveate.compare(picture, copy, target, regions=tiles, predictor=predictor)
                again = predictor.predict(
                    copy, target, regions=[each.box for each in pooled.b.regions]
                ).regions
                for name, pair in (
                    ("predict", (alone, again)),
                    ("compare", (pooled.a.regions, pooled.b.regions)),
                ):
                    changes[name] += [abs(a.p_fixated - b.p_fixated) for a, b in zip(*pair, strict=True)]
    print("| change of p_fixated | median | 95th percentile | 99th | most |\n" + "|---" * 5 + "|")
    for name, values in changes.items():
        print(f"| {name} |", *(f"{value:.3f} |" for value in np.quantile(values, [0.5, 0.95, 0.99, 1])))


if __name__ == "__main__":
    main()
