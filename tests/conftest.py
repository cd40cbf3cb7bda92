import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import foveate

ROOT = Path(__file__).parent.parent
ASTRONAUT, COFFEE = ROOT / "examples/astronaut.jpg", ROOT / "examples/coffee.jpg"
# Model-labelled boxes in astronaut.jpg.
OBJECTS = {
    "helmet": foveate.Box(275, 340, 235, 172),
    "space shuttle": foveate.Box(352, 0, 115, 290),
    "flag": foveate.Box(0, 0, 98, 420),
}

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


def command(*arguments):
    return [sys.executable, "-m", "foveate", *map(str, arguments)]


def run(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, timeout=300, **options)


def assert_refused(result, *words):
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    [line] = result.stderr.splitlines()
    assert all(word in line for word in words), line
