import os
import socket
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import ASTRONAUT, assert_refused, command, run

from foveate import SetupError
from foveate.search.cache import cached_folder
from foveate.search.grounded.network import owlvit

PREDICT = "predict", ASTRONAUT, "flag", "--json"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FOVEATE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def no_network(tmp_path):
    """An empty download cache, and a hub on a local port that refuses connections."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield {
            "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
        }


def build(folder):
    (folder / "weights").write_text("intact")


@pytest.mark.parametrize("name", ["weights", "manifest.json"])
@pytest.mark.parametrize("content", [None, "", "intacT", "{}", "[1]"])
def test_any_damage_is_rebuilt(cache, caplog, name, content):
    path = cached_folder("model", build) / name
    path.unlink() if content is None else path.write_text(content)
    assert (cached_folder("model", build) / "weights").read_text() == "intact"
    assert "damaged" in caplog.text


def test_an_interrupted_build_is_never_used(cache):
    def interrupted(folder):
        (folder / "half").write_text("")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached_folder("model", interrupted)
    assert {path.name for path in cached_folder("model", build).iterdir()} == {"weights", "manifest.json"}


def test_a_cache_that_cannot_be_written(cache):
    cache.write_text("a file")
    with pytest.raises(SetupError, match="set FOVEATE_CACHE"):
        cached_folder("model", build)


def test_a_damaged_download_is_fetched_again(tmp_path, monkeypatch):
    good = (owlvit.RELEASE.download() / "config.json").read_bytes()
    cached = tmp_path / "config.json"
    cached.write_bytes(good[:-5])

    def fetch(*_, force_download, **__):
        if force_download:
            cached.write_bytes(good)
        return str(cached)

    release = replace(owlvit.RELEASE, sha256={"config.json": owlvit.RELEASE.sha256["config.json"]})
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: str(cached))
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", fetch)
    assert (release.download() / "config.json").read_bytes() == good


def test_first_use_without_a_network(cache, no_network):
    assert_refused(run(*PREDICT, env=os.environ | no_network), "could not be downloaded", "network")


def test_two_first_runs_then_offline_then_damage(predictor, cache, no_network):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    both = [subprocess.Popen(command(*PREDICT), **pipes) for _ in range(2)]
    (first, first_log), (second, second_log) = (process.communicate() for process in both)
    assert [process.returncode for process in both] == [0, 0]
    assert (first_log + second_log).count("Prepared") == 1
    assert first == second == run(*PREDICT, env=os.environ | no_network).stdout

    [weights] = Path(cache).glob("*/vision.weights")
    with weights.open("r+b") as file:
        file.seek(5_000_000)
        file.write(b"damage")
    mended = run(*PREDICT, env=os.environ | {"HF_ENDPOINT": no_network["HF_ENDPOINT"]})
    assert mended.stdout == first
    assert mended.stderr.count("\n") == 1
    assert "damaged" in mended.stderr
