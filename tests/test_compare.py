import json

import numpy as np
import pytest
from conftest import ASTRONAUT, COFFEE, OBJECTS, assert_refused, run
from PIL import Image, ImageOps

import foveate
from foveate.search.framings import other_framings
from foveate.search.pictures import load_picture

SHUTTLE = OBJECTS["space shuttle"]


def test_a_thing_that_is_painted_over_is_harder_to_find(predictor, tmp_path):
    with Image.open(ASTRONAUT) as picture:
        picture.paste((190, 180, 170), (345, 0, 475, 300))
        picture.resize((1024, 1024)).save(tmp_path / "$b$.png")
    result = run(
        "compare",
        ASTRONAUT,
        tmp_path / "$b$.png",
        "space shuttle",
        "--region",
        SHUTTLE,
        "--json",
        "--plot",
        tmp_path / "out.png",
    )
    record = json.loads(result.stdout)
    alone = predictor.predict(ASTRONAUT, "space shuttle", regions=[SHUTTLE]).to_dict()
    assert record["a"]["typical"] == alone["typical"]
    assert record["a"]["regions"][0]["p_within"] == pytest.approx(alone["regions"][0]["p_within"], abs=0.15)
    [a], [b], [change] = record["a"]["regions"], record["b"]["regions"], record["b_minus_a"]
    assert (b["x"], b["height"]) == (2 * SHUTTLE.x, 2 * SHUTTLE.height)
    assert change["p_within"][1] == pytest.approx(b["p_within"][1] - a["p_within"][1])
    assert change["p_within"][1] < -0.3
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_a_region_can_move_with_its_thing(predictor):
    with Image.open(ASTRONAUT) as picture:
        moved = SHUTTLE._replace(x=512 - SHUTTLE.x - SHUTTLE.width)
        result = foveate.compare(
            picture,
            ImageOps.mirror(picture),
            "space shuttle",
            regions=[SHUTTLE],
            regions_b=[moved],
            predictor=predictor,
        )
    assert abs(result.to_dict()["b_minus_a"][0]["p_fixated"]) < 0.15
    assert len(result.plot().axes) == 3


def test_a_framing_maps_back_onto_its_picture():
    pixels = np.zeros((300, 500, 3), np.uint8)
    pixels[40:50, 420:430] = 255
    for framed, (factor, offset) in other_framings(load_picture(pixels), 5):
        grey = np.asarray(framed.pixels)[..., 0].astype(float)
        y, x = (np.indices(grey.shape) * grey).sum(axis=(1, 2)) / grey.sum() + 0.5
        assert [x, y, 200] * factor + offset == pytest.approx([425, 45, 200], abs=0.1)


def test_the_same_picture_twice_shows_no_change():
    a, b = (
        line.split()[3:]
        for line in run("compare", COFFEE, COFFEE, "--region", "9,9,300,200").stdout.splitlines()[4:6]
    )
    assert (a, len(a)) == (b, 8)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([COFFEE, "--region", "1,1,9,9"], "another shape"),
        ([COFFEE, "--region-b", "1,1,9,9"], "differ in number"),
        ([COFFEE, "--region", "1,1,9,9", "--region-b", "900,1,9,9"], "coffee.jpg: region"),
        ([COFFEE, "--plot", COFFEE], "also an input"),
        ([COFFEE, *["--region", "1,1,9,9"] * 13], "limit of 12"),
        (["helmet"], "no such file"),
    ],
)
def test_bad_input_is_refused(arguments, words):
    assert_refused(run("compare", ASTRONAUT, *arguments), words)
