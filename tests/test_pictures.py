import io

import numpy as np
import pytest
from conftest import ASTRONAUT, COFFEE
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from foveate import InputError
from foveate.search.borders import content_bounds
from foveate.search.pictures import load_picture, picture_size


@pytest.fixture(scope="module")
def photo():
    with Image.open(COFFEE) as image:
        return image.copy()


def difference(picture, expected):
    assert picture.pixels.mode == "RGB"
    return np.abs(np.asarray(picture.pixels, float) - np.asarray(expected.convert("RGB"))).mean()


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("RGB", "a.webp"),
        ("RGB", "a.bmp"),
        ("RGB", "a.avif"),
        ("CMYK", "a.jpg"),
        ("CMYK", "a.tif"),
        ("L", "a.jpg"),
        ("LA", "a.png"),
        ("RGBA", "a.png"),
        ("P", "a.gif"),
        ("1", "a.png"),
    ],
)
def test_formats_and_modes(photo, tmp_path, mode, name):
    photo.convert(mode).save(tmp_path / name, quality=95)
    assert difference(load_picture(tmp_path / name), photo.convert(mode)) < 3


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("factor", [257, 16, 1])
def test_sixteen_bit_grey_is_scaled_by_the_bits_in_use(photo, tmp_path, name, factor):
    grey = photo.convert("L")
    Image.fromarray(np.asarray(grey).astype(np.uint16) * factor).save(tmp_path / name)
    assert difference(load_picture(tmp_path / name), grey) == 0


def test_transparent_pixels_show_white():
    picture = load_picture(np.array([[[9, 9, 9, 0], [9, 9, 9, 255]]], np.uint8))
    assert np.asarray(picture.pixels).tolist() == [[[255, 255, 255], [9, 9, 9]]]


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [(2, "FLIP_LEFT_RIGHT"), (3, "ROTATE_180"), (5, "TRANSPOSE"), (6, "ROTATE_90"), (8, "ROTATE_270")],
)
def test_exif_orientation(photo, tmp_path, name, orientation, stored):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    photo.transpose(Image.Transpose[stored]).save(tmp_path / name, exif=exif, quality=95)
    with Image.open(tmp_path / name) as opened:
        for picture in load_picture(tmp_path / name), load_picture(opened):
            assert (picture.width, picture.height) == picture_size(tmp_path / name) == photo.size
            assert difference(picture, photo) < 4


def test_arrays_of_each_kind(photo):
    pixels = np.asarray(photo)
    for array in pixels, pixels / 255, pixels.astype(np.uint16) * 257, pixels.astype(np.int64):
        assert difference(load_picture(array), photo) == 0


@pytest.mark.parametrize(
    "source",
    [np.zeros((3, 9, 9)), np.zeros(5), np.zeros((0, 4)), np.full((4, 4), 200.0), np.full((4, 4), np.nan), 7],
)
def test_unusable_objects(source):
    with pytest.raises(InputError, match=r"^image: "):
        load_picture(source)


def test_large_picture_keeps_its_displayed_size(photo, tmp_path):
    photo.resize((6000, 4000)).save(tmp_path / "a.jpg")
    picture = load_picture(tmp_path / "a.jpg")
    assert (picture.width, picture.height) == (6000, 4000)
    assert picture.pixels.width <= 3000


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_wide_borders_cost_the_photograph_no_detail(photo, tmp_path, name):
    ImageOps.expand(photo, 1600).save(tmp_path / name)
    assert content_bounds(load_picture(tmp_path / name).pixels) == pytest.approx(
        (1600, 1600, 2200, 2000), abs=2
    )


@pytest.mark.parametrize("size", [(10_001, 10_000), (20_000, 20_000)])
def test_over_100_megapixels(tmp_path, size):
    Image.new("1", size).save(tmp_path / "a.png")
    with pytest.raises(InputError, match=r"a\.png: over the limit of 100 megapixels"):
        load_picture(tmp_path / "a.png")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP"])
@pytest.mark.parametrize("kept", [0, 0.0002, 0.5, 0.95])
def test_cut_files(photo, tmp_path, kind, kept):
    buffer = io.BytesIO()
    photo.save(buffer, kind)
    (tmp_path / "cut").write_bytes(buffer.getvalue()[: int(buffer.tell() * kept)])
    with pytest.raises(InputError, match=r"cut: .*damaged"):
        load_picture(tmp_path / "cut")


@given(st.tuples(*[st.integers(0, 300)] * 4))
def test_borders_never_change_the_photograph(border):
    with Image.open(ASTRONAUT) as bare:
        padded = ImageOps.expand(bare, border)
        assert padded.crop(content_bounds(padded)).tobytes() == bare.crop(content_bounds(bare)).tobytes()


def test_borders_are_found_through_jpeg_ringing(photo):
    buffer = io.BytesIO()
    ImageOps.expand(photo, (101, 37)).save(buffer, "JPEG", quality=75)
    assert content_bounds(Image.open(buffer)) == pytest.approx((101, 37, 701, 437), abs=2)


def test_a_dim_scene_is_not_a_border():
    night = Image.new("RGB", (200, 100), (12, 12, 20))
    night.paste("yellow", (90, 40, 100, 50))
    assert content_bounds(night) == (0, 0, 200, 100)
