import json
import os
import shutil
import subprocess
import sys

import pytest
from conftest import ASTRONAUT, assert_refused, run
from PIL import Image

from foveate import InputError, SetupError
from foveate.errors import require_extra
from foveate.files import atomic_output


def test_json_is_the_python_answer_and_nothing_else(predictor, tmp_path):
    options = (
        "--samples",
        3,
        "--seed",
        4,
        "--start",
        "10,20",
        "--region",
        "0,0,99,400",
        "--condition",
        "ABSENT",
    )
    files = "--plot", tmp_path / "new/out.png", "--out", tmp_path / "out.json"
    result = run("predict", ASTRONAUT, "flag", "--json", *options, *files)
    expected = predictor.predict(
        ASTRONAUT, "flag", samples=3, seed=4, start=(10, 20), regions=[(0, 0, 99, 400)], condition="absent"
    )
    answer = json.loads(result.stdout)
    assert (result.returncode, answer) == (0, expected.to_dict())
    assert list(answer) == [
        "image",
        "target",
        "width",
        "height",
        "p_present",
        "typical",
        "samples",
        "regions",
    ]
    assert list(answer["typical"][0]) == ["x", "y", "duration_ms"]
    assert (tmp_path / "out.json").read_text() == result.stdout
    with Image.open(tmp_path / "new/out.png") as plot:
        assert plot.width > 1000


def test_table_for_people(predictor):
    rows = [line.split() for line in run("predict", ASTRONAUT, "flag").stdout.splitlines()]
    for number, fixation in enumerate(predictor.predict(ASTRONAUT, "flag").typical, start=1):
        assert [str(number), *(f"{value:.0f}" for value in fixation)] in rows


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["gone.jpg", "cup"], ["gone.jpg", "no such file"]),
        (["two\nlines.jpg", "cup"], ["two\\nlines.jpg"]),
        ([".", "cup"], ["not a file"]),
        ([__file__, "cup"], ["test_cli.py", "not an image"]),
        (["a.jpg", "--condition", "absent"], ["no target"]),
        ([], ["no picture"]),
        (["a.jpg", " "], ["blank"]),
        (["a.jpg", "coffee", "mug"], ["mug", "quotes"]),
        (["a.jpg", "cup", "--start", "900,1"], ["a.jpg", "900,1", "512x512"]),
        (["a.jpg", "cup", "--start", "middle"], ["X,Y"]),
        (["a.jpg", "cup", "--samples", "many"], ["--samples"]),
        (["a.jpg", "cup", "--device", "tpu"], ["auto, cpu or cuda"]),
        (["a.jpg", "cup", "--model", "nowhere"], ["nowhere", "foveate train"]),
        (["a.jpg", "cup", "--plot", "out.doc"], ["out.doc", ".png"]),
        (["a.jpg", "cup", "--plot", "./a.jpg"], ["overwritten"]),
        (["a.jpg", "cup", "--plot", "a.jpg/out.png"], ["cannot be written"]),
        (["a.jpg", "cup", "--out", "holiday.JPG"], ["is JSON", "--plot"]),
        (["a.jpg", "cup", "--out", "/dev/stdout"], ["device"]),
        (["--trials", "t.csv"], ["--out"]),
    ],
)
def test_bad_input_gets_one_line_before_any_download(tmp_path, arguments, words):
    shutil.copy(ASTRONAUT, tmp_path / "a.jpg")
    environment = os.environ | {"FOVEATE_CACHE": str(tmp_path / "cache")}
    assert_refused(run("predict", *arguments, cwd=tmp_path, env=environment), *words)
    assert [path.name for path in tmp_path.iterdir()] == ["a.jpg"]


def test_cuda_without_a_gpu(predictor):
    pytest.importorskip("transformers")
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    assert_refused(run("predict", ASTRONAUT, "flag", "--device", "cuda", env=hidden), "no GPU")


def test_a_missing_extra_says_what_to_install():
    with pytest.raises(SetupError, match=r"pip install '\.\[train\]'"):
        require_extra("train", "no_such_module")


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "PIL"}),
        (
            ["predict", ASTRONAUT, "flag"],
            {"torch", "transformers", "matplotlib", "sklearn", "huggingface_hub"},
        ),
    ],
)
def test_heavy_libraries_stay_unloaded(predictor, arguments, unwanted):
    line = [sys.executable, "-X", "importtime", "-m", "foveate", *arguments]
    log = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    imported = {entry.rpartition("|")[2].strip() for entry in log.splitlines()}
    assert "typer" in imported
    assert not imported & unwanted


def test_telemetry_is_off_before_the_libraries_load():
    names = "ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"
    script = f"import foveate, os, sys; print(*map(os.getenv, {names}), 'onnxruntime' in sys.modules)"
    environment = {key: value for key, value in os.environ.items() if key not in names}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).split() == [
        b"1",
        b"1",
        b"False",
    ]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    def fail():
        with atomic_output(tmp_path / "out") as file:
            file.write(b"half")
            raise OSError(28, "No space left on device")

    (tmp_path / "out").write_text("old")
    with pytest.raises(InputError, match="No space"):
        fail()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "old"}
