import json

import numpy as np
import pytest
from conftest import ASTRONAUT, FACE, OBJECTS, ROOT
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import save_file

import foveate
from foveate.search.grounded.consensus import consensus
from foveate.search.grounded.history import Observation
from foveate.search.grounded.model import SHIPPED, GroundedModel
from foveate.search.grounded.policy import LAYERS, Focus, Policy
from foveate.search.grounded.simulation import draw_saccades
from foveate.search.model_file import FILE_NAME, ModelFile


@pytest.fixture(scope="module")
def model():
    return GroundedModel.read(ModelFile.load(SHIPPED))


@pytest.fixture(scope="module")
def seen():
    rng = np.random.default_rng(0)
    widths = LAYERS["candidate"][0], 2, 2, LAYERS["relation"][0]
    parts = [rng.uniform(0, 1, (1, 5, width)) for width in widths] + [
        rng.uniform(0, 1, (1, LAYERS["state"][0]))
    ]
    parts[2] = parts[2] * 20 - 10
    return Observation(*(part.astype(np.float32) for part in parts))


def test_density_sums_to_one_and_is_what_sampling_draws(model, seen):
    policy = Policy(model.weights)
    mixture, _ = policy.decide(seen)
    step = 0.2
    grid = np.mgrid[-30:30:step, -30:30:step].reshape(2, -1).T
    mass = np.exp(policy.log_density(mixture, grid)) * step**2
    assert mass.sum() == pytest.approx(1, abs=0.005)

    rng, count = np.random.default_rng(0), 400_000
    log_weights, out, stop = policy.weigh(seen)
    policy.weigh = lambda _: (log_weights, np.broadcast_to(out, (count, *out.shape[1:])), stop)
    many = seen._replace(offsets=np.broadcast_to(seen.offsets, (count, *seen.offsets.shape[1:])))
    drawn, _ = draw_saccades(policy, many, Focus(), rng.random(count), rng.standard_normal((count, 3)))
    np.testing.assert_allclose(drawn.mean(axis=0), mass @ grid, atol=0.06)
    np.testing.assert_allclose(np.cov(drawn.T), np.cov(grid.T, aweights=mass), rtol=0.03, atol=0.15)


def test_numpy_and_torch_compute_the_same_policy(model, seen):
    torch = pytest.importorskip("torch")
    mixture, stop = Policy(model.weights).decide(seen)
    tensors = {name: torch.tensor(weight) for name, weight in model.weights.items()}
    torch_mixture, torch_stop = Policy(tensors, torch).decide(Observation(*map(torch.tensor, seen)))
    for ours, theirs in zip([*mixture, stop], [*torch_mixture, torch_stop], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_consensus_follows_the_majority_and_never_averages_two_routes():
    rng = np.random.default_rng(0)
    left, right = np.array([[0, 0, 200], [-15, 0, 300]]), np.array([[0, 0, 200], [10, 5, 150], [15, 8, 400]])
    searches = [route + rng.normal(0, 0.4, route.shape) for route in [left] * 20 + [right] * 44]
    np.testing.assert_allclose(consensus(searches), right, atol=0.3)


@given(
    st.lists(
        st.tuples(st.integers(-25, 25), st.integers(-15, 15), st.integers(50, 900)), min_size=1, max_size=9
    )
)
def test_consensus_of_one_search_is_that_search(rows):
    np.testing.assert_allclose(consensus([np.array(rows, float)] * 5), rows, atol=1e-3)


def test_shipped_weights_are_small():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 5e6


def test_a_model_of_a_later_format_is_refused(model, tmp_path):
    with safe_open(SHIPPED / FILE_NAME, "numpy") as file:
        header = json.loads(file.metadata()["foveate"]) | {"format_version": 4}
    save_file(model.weights, tmp_path / FILE_NAME, {"foveate": json.dumps(header)})
    with pytest.raises(foveate.InputError, match=r"format_version is 4.*upgrade"):
        foveate.load_predictor(tmp_path)


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b[:-4] + b"abcd", lambda b: b"", lambda b: b[9:]]
)
def test_a_damaged_model_is_refused(tmp_path, damage):
    (tmp_path / FILE_NAME).write_bytes(damage((SHIPPED / FILE_NAME).read_bytes()))
    with pytest.raises(foveate.InputError, match="is damaged"):
        foveate.load_predictor(tmp_path)


def test_a_model_stored_in_format_1_still_means_the_same():
    """Never replace this file: it stands for the models that users have trained."""
    prediction = foveate.load_predictor(ROOT / "tests/stored/grounded-v1").predict(ASTRONAUT, "helmet")
    assert prediction.p_present > 0.8
    assert OBJECTS["helmet"].contains(prediction.typical.points[1:]).all()


def test_what_format_1_did_not_know_has_no_weight(seen):
    file = ModelFile.load(ROOT / "tests/stored/grounded-v1")
    migrated, then = GroundedModel.read(file), Policy(file.weights)
    now, known = (
        Policy(migrated.weights),
        seen._replace(features=seen.features[..., :15], state=seen.state[:, :11]),
    )
    saccade, stops = np.ones((1, 2)), np.zeros(1)
    ours, theirs = (
        [*policy.decide(shown)[0], policy.decide(shown)[1], *policy.duration(shown.state, saccade, stops)]
        for policy, shown in ((now, seen), (then, known))
    )
    for new, old in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(new, old, atol=1e-4)
    assert migrated.focus == Focus()


@pytest.mark.parametrize(("version", "slim"), [(2, False), (3, True)])
def test_a_model_stored_in_a_later_format_still_means_the_same(version, slim):
    predictor = foveate.load_predictor(ROOT / f"tests/stored/grounded-v{version}")
    assert ("slim" in predictor.fingerprint) == slim
    assert OBJECTS["helmet"].contains(predictor.predict(ASTRONAUT, "helmet").typical.points)[-1]
    assert predictor.predict(ASTRONAUT, regions=[FACE]).regions[0].p_fixated > 0.8


@given(st.floats(0.3, 1))
def test_focus_keeps_a_density_and_never_weakens_the_best_candidate(model, seen, temperature):
    mixture, _ = Policy(model.weights).decide(seen)
    before, after = (
        weights.reshape(-1, 2)
        for weights in (np.exp(mixture.log_weights), Focus(temperature).sharpen(mixture.log_weights))
    )
    assert after.sum() == pytest.approx(1, abs=1e-5)
    assert after.sum(axis=1).max() >= before.sum(axis=1).max() - 1e-5
    np.testing.assert_allclose(after[:, 0] / after[:, 1], before[:, 0] / before[:, 1], rtol=1e-3)
