import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

import foveate

ROOT = Path(__file__).parent.parent
ASTRONAUT, COFFEE = ROOT / "examples/astronaut.jpg", ROOT / "examples/coffee.jpg"
# Model-labelled boxes in astronaut.jpg.
OBJECTS = {
    "helmet": foveate.Box(275, 340, 235, 172),
    "space shuttle": foveate.Box(352, 0, 115, 290),
    "flag": foveate.Box(0, 0, 98, 420),
}
FACE = foveate.Box(160, 50, 130, 150)

ROUTES = {
    "helmet": ([[320, 200, 150], [520, 300, 400]], [480, 260, 80, 80]),
    "flag": ([[320, 200, 150], [200, 140, 200], [100, 100, 400]], [60, 60, 80, 80]),
    "cat": ([[320, 200, 150], [200, 300, 200], [450, 100, 200], [330, 330, 250]], None),
}

# Tests run side by side, and the libraries' threads would spin against each other.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def predictor():
    return foveate.load_predictor()


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "data/coco-search18").is_dir():
        pytest.skip("needs the research data in ../shared, which is not part of the repository")
    return folder


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Made-up people who search four pictures: for a helmet at the right, a flag at the left, or in vain."""
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    (folder / "images").mkdir()
    records = {"present": [], "absent": []}
    for number, source in enumerate([ASTRONAUT, COFFEE] * 2):
        name = f"{number}.png"
        with Image.open(source) as image:
            image.resize((640, 400)).rotate(180 * (number // 2)).save(folder / "images" / name)
        for target, (route, box) in ROUTES.items():
            for _ in range(4):
                x, y, durations = (route + rng.normal(0, 4, np.shape(route))).round(1).T.tolist()
                condition = "present" if box else "absent"
                trial = {"name": name, "task": target, "condition": condition, "bbox": box}
                records[condition].append(trial | {"X": x, "Y": y, "T": durations})
    for condition, listed in records.items():
        (folder / f"{condition}.json").write_text(json.dumps(listed))
    return folder


def command(*arguments):
    return [sys.executable, "-m", "foveate", *map(str, arguments)]


def run(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, timeout=300, **options)


def assert_refused(result, *words):
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    [line] = result.stderr.splitlines()
    assert all(word in line for word in words), line


@pytest.fixture(scope="session")
def server():
    from serving import serving

    with serving() as running:
        yield running


@pytest.fixture(scope="session")
def real_reading(shared, tmp_path_factory):
    """One of gazeRE's recordings, of a page that scrolls, and its layout."""
    folder = tmp_path_factory.mktemp("reader")
    with tarfile.open(shared / "data/gazere/B01.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    recording = sorted(folder.rglob("*_nq_*.csv"))[0]
    return recording, shared / "data/gazere/layouts" / f"{recording.stem.split('_', 1)[1]}.json"
