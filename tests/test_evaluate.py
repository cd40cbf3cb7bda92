import csv
import gzip
import json

import numpy as np
import pytest
from conftest import assert_refused, run
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask

import foveate
from foveate.frames import Size
from foveate.metrics.conditional import ConditionalScorer
from foveate.metrics.scoring import Case, Protocol
from foveate.search.evaluation.coco_annotations import maps_from_annotations
from foveate.search.evaluation.label_maps import labeller
from foveate.search.grounded.model import SHIPPED, GroundedModel
from foveate.search.grounded.policy import Focus
from foveate.search.model_file import ModelFile

START, LEFT, CUP = [840, 525, 100], [300, 525, 200], [1300, 300, 300]


def person(*rows, name="1.jpg", task="cup", **more):
    x, y, t = np.array(rows).T.tolist()
    return {
        "name": name,
        "task": task,
        "condition": "present",
        "bbox": [1250, 250, 100, 100],
        "X": x,
        "Y": y,
        "T": t,
    } | more


def line(*rows, image="1.jpg", target="cup", scale=1.0):
    path = [{"x": x * scale, "y": y * scale, "duration_ms": ms} for x, y, ms in rows]
    size = {"width": round(1680 * scale), "height": round(1050 * scale)}
    return {"image": image, "target": target, **size, "typical": path, "samples": [path, path]}


PEOPLE = [person(START, CUP, LEFT), person(START, LEFT, CUP, correct=0)]


@pytest.fixture
def score(tmp_path):
    def score(lines, people=PEOPLE, **options):
        (tmp_path / "h.json").write_text(json.dumps(people))
        (tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, lines)))
        return foveate.evaluate(tmp_path / "p.jsonl", human=tmp_path / "h.json", **options)

    return score


def pick(row, names):
    return [row[name] for name in names.split()]


def test_a_worked_example(score):
    full = score([line(START, CUP)])
    assert pick(full["human"], "ss fed tfp_1 tfp_2") == pytest.approx([2 / 3, 2, 0.5, 1], abs=1e-6)
    assert pick(full["typical"], "ss fed ss_duration fed_duration") == pytest.approx(
        [2 / 3, 1, 2 / 3, 4], abs=1e-6
    )
    assert full["samples"] == full["typical"]
    assert full["minus_human"]["typical"]["fed"] == -1
    cut = score([line(START, CUP, LEFT, LEFT)], cut_at_target=True)
    assert pick(cut["typical"], "fed fixations mm_share_padded") == [0.5, 2, 1]
    assert score([line(START, CUP, LEFT)], correct_only=True, min_people=1)["typical"]["ss"] == 1


@pytest.mark.parametrize("scale", [512 / 1680, 2])
def test_predictions_in_another_frame_score_the_same(score, scale):
    assert score([line(START, LEFT, scale=scale)])["typical"] == score([line(START, LEFT)])["typical"]


def test_every_trial_and_line_is_accounted_for(score):
    people = PEOPLE + [person(START, CUP, name=name) for name in ("2.jpg", "3.jpg")]
    lines = [line(START, image=f"C:\\study\\{number}.jpg", target="The CUP") for number in (1, 2, 9)]
    result = score([*lines, {"image": "", "target": "", "error": "blank"}], people)
    assert result["trials"] == {
        "kept": 1,
        "images": 1,
        "scanpaths": 2,
        "dropped": {"no_prediction": 1, "too_few_people": 1},
    }
    assert pick(result["protocol"], "predictions_without_people failed_predictions") == [1, 1]


paths = st.lists(st.sampled_from([START, LEFT, CUP, [0, 1050, 0], [840, 525, 20]]), max_size=8)


@given(paths, paths, paths)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
def test_no_scanpath_gives_a_silent_nan(score, a, b, predicted):
    steady = [person(START, CUP, name="2.jpg")] * 40
    result = score(
        [line(START, *predicted), line(START, CUP, image="2.jpg")],
        [person(START, *a), person(START, *b), *steady],
    )
    json.dumps(result.to_dict(), allow_nan=False)
    assert pick(result["counts"]["typical"], "ss ss_duration mm_padded") == [2, 2, 2]
    assert (result["counts"]["typical"]["mm"] == 1) == (result["typical"]["mm_share_left_out"] == 0.5)


def test_a_model_without_durations_has_no_scores_with_them(score):
    typical = score([line([840, 525, None], [1300, 300, None])])["typical"]
    assert pick(typical, "fed ss_duration fed_duration mm_duration duration_ms") == [
        1,
        None,
        None,
        None,
        None,
    ]
    assert typical["mm"] > 0.5


def test_given_clusters_are_used(score, tmp_path):
    clusters = tmp_path / "c.json"
    clusters.write_text('{"present/cup/1.jpg": [[840, 525]]}')
    assert score([line(START, LEFT, LEFT)], clusters=clusters)["typical"]["ss"] == 1
    for text, words in [
        ('{"present/cup/1.jpg": [[256, 160]]}', "frame of the human file"),
        ('{"present/cup/2.jpg": [[840, 525]]}', "names none"),
        ('{"1.jpg": [[840, 525]]}', "no key"),
        ('{"present/cup/1.jpg": []}', "at least 1"),
    ]:
        clusters.write_text(text)
        with pytest.raises(foveate.InputError, match=words):
            score([line(START)], clusters=clusters)


@pytest.fixture
def annotations(tmp_path):
    """A 640x480 image, so 140 px of padding at each side: stuff on the right half, a thing on it."""
    stuff = np.zeros((480, 640), np.uint8, order="F")
    stuff[:, 400:] = 1
    runs = {"size": [480, 640], "counts": mask.encode(stuff)["counts"].decode()}
    entries = [
        (47, [[500, 100, 560, 100, 560, 160, 500, 160]]),
        (120, runs),
        (1, {"size": [480, 640], "counts": [0, 48000, 259200]}),
    ]
    content = {
        "images": [
            {"id": n, "file_name": f"COCO_val2014_{n}.jpg", "width": 640, "height": 480} for n in (1, 2)
        ],
        "annotations": [
            {"image_id": n, "category_id": c, "segmentation": s} for c, s in entries for n in (1, 2)
        ],
    }
    (tmp_path / "coco.json").write_text(json.dumps(content))
    return tmp_path / "coco.json"


def test_annotations_are_padded_like_their_image(annotations):
    [load] = maps_from_annotations([annotations], {"1.jpg"}).values()
    points = np.array(
        [[135, 500], [145, 500], [840, 525], [1300, 300], [1535, 300], [1545, 300], [9000, 300]]
    )
    assert (labeller(load, Size(1680, 1050))(points) - 1).tolist() == [-1, 1, -1, 47, 120, -1, -1]


@pytest.mark.parametrize("name", ["1.png", "1.npy", "1.jpg.npy.gz"])
def test_label_maps_and_annotations_agree(score, annotations, tmp_path, name):
    labels, path = (
        maps_from_annotations([annotations], {"1.jpg"})["1.jpg"]().astype(np.uint8),
        tmp_path / "maps" / name,
    )
    path.parent.mkdir()
    with (gzip.open if name.endswith("gz") else open)(path, "wb") as file:
        Image.fromarray(labels).save(file, "PNG") if name.endswith("png") else np.save(file, labels)
    lines = [line(START, [1500, 300, 300], [200, 100, 200])]
    for options in {"labels": path.parent}, {"annotations": [annotations]}:
        assert pick(score(lines, **options)["typical"], "sem_fed sem_ss_duration") == [1.5, 0.5]
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(foveate.InputError, match="damaged"):
        score(lines, labels=path.parent)


@pytest.mark.parametrize(
    ("lines", "options", "words"),
    [
        ([], {}, "holds no prediction"),
        ([[1]], {}, "line 1: .*one JSON object a line"),
        ([{"image": "1.jpg", "target": "cup"}], {}, "lacks its scanpaths"),
        ([line([840, 525, 1e9])], {}, "'duration_ms'"),
        ([line(START, target="mug")], {}, "none of its trials has a prediction"),
        ([line(START, image="a/1.jpg"), line(START, image="b/1.jpg")], {}, "cannot tell"),
        ([line([256, 160, 99])], {}, "begin far from"),
        ([line(START) | {"width": 512, "height": 320}], {}, "begin far from"),
        ([line([0.5, 0.5, 99])], {}, "begin far from"),
        ([line(CUP)], {}, "begin each with the start"),
        ([line([840, 525, 0.2])], {}, "milliseconds"),
        ([line(START) | {"condition": "absent"}], {}, "none of its trials"),
        ([line(START)] * 501, {}, "over 1000 predicted"),
        ([line(START)], {"frame": "512x320"}, "its frame is not that"),
        ([line(START)], {"min_people": 3}, "too few people"),
        ([line(START)], {"images": "."}, "leave out"),
        ([line(START)], {"labels": "docs"}, "labels for none|no such folder"),
    ],
)
def test_bad_input_is_refused(score, lines, options, words):
    with pytest.raises(foveate.InputError, match=words):
        score(lines, **options)


def test_images_of_one_name_keep_their_own_label_maps(score, tmp_path):
    people = [record | {"name": f"{room}/1.jpg"} for room in ("hall", "shed") for record in PEOPLE]
    lines = [line(START, image=f"{room}/1.jpg") for room in ("hall", "shed")]
    for room, labels in ("hall", np.zeros((5, 8))), ("shed", np.arange(40).reshape(5, 8)):
        (tmp_path / "maps" / room).mkdir(parents=True)
        np.save(tmp_path / "maps" / room / "1.npy", labels)
        result = score(lines, people, labels=tmp_path / "maps")
        assert (result["human"]["sem_fed"], result["counts"]["human"]["sem_fed"]) == (
            (0, 1) if room == "hall" else (1, 2)
        )
    with pytest.raises(foveate.InputError, match="which is the map"):
        score([line(START)], labels=tmp_path / "maps")


def test_annotations_without_outlines_are_no_labels(score, annotations):
    content = json.loads(annotations.read_text())
    content["annotations"] = [entry | {"segmentation": []} for entry in content["annotations"]]
    annotations.write_text(json.dumps(content))
    with pytest.raises(foveate.InputError, match="labels for none"):
        score([line(START)], annotations=[annotations])


def test_boxes_that_nobody_reaches_are_not_cut_at(score):
    with pytest.raises(foveate.InputError, match="reach the target"):
        score([line(START)], [person(START, LEFT)] * 20, cut_at_target=True)


def test_the_command_writes_a_table_json_csv_and_a_plot(score, tmp_path):
    people = PEOPLE + [person(START, CUP, name=f"{n}.jpg", task="=$x$") for n in (2, 2, 3, 3)]
    expected = score(
        [line(START, CUP), *(line(START, LEFT, image=f"{n}.jpg", target="=$x$") for n in (2, 3))], people
    )
    outputs = "--csv", "s.csv", "--plot", "s.png", "--json"
    record = json.loads(run("evaluate", "--human", "h.json", "p.jsonl", *outputs, cwd=tmp_path).stdout)
    assert record == expected.to_dict()
    assert (
        record["intervals"]["typical"]["ss"][0]
        < record["typical"]["ss"]
        < record["intervals"]["typical"]["ss"][1]
    )
    rows = list(csv.reader((tmp_path / "s.csv").read_text().splitlines()))
    assert ["target", "'=$x$", "typical", "ss", "0.5", "0.5", "0.5", "2"] in rows
    assert (tmp_path / "s.png").stat().st_size > 10_000
    text = run("evaluate", "p.jsonl", "--human", "h.json", cwd=tmp_path).stdout
    assert all(
        words in text for words in ("Protocol: 3 trials; not cut", "dropped: none", "human", "ss by target")
    )
    assert_refused(run("evaluate", "--human", "h.json", "--csv", "h.json", cwd=tmp_path), "also an input")


def test_information_is_gained_over_other_images_only():
    def case(place):
        return Case(Size(1680, 1050), None, [foveate.Scanpath.from_array(np.array([START, place]))] * 2, {})

    def gain(images):
        scorer = ConditionalScorer([case(CUP), case(CUP), case(LEFT)], images, Protocol())
        scores = scorer.score(0, lambda _, places: np.zeros((1, len(places))))
        assert pick(scores, "conditional_nss conditional_auc") == [0, 0.5]
        return scores["conditional_information_gain"]

    assert gain("aab") == pytest.approx(np.log2(1.02), abs=0.001)
    assert gain("abc") < -0.5


def test_the_default_models_density_is_that_of_its_samples_without_focus(study, tmp_path):
    model = GroundedModel.read(ModelFile.load(SHIPPED))
    model.weights["focus"] = np.array(Focus(), np.float32)
    model.save(tmp_path)
    prediction = foveate.load_predictor(tmp_path).predict(study / "images/0.png", "helmet", samples=6000)
    places = np.stack(np.meshgrid(np.arange(-198, 840, 4), np.arange(-198, 600, 4)), axis=2).reshape(-1, 2)
    [density] = np.exp(prediction.log_densities(prediction.typical.head(2), places))
    first = np.array([path.points[1] for path in prediction.samples if len(path) > 1])
    for box in foveate.Box(340, 260, 200, 100), foveate.Box(100, 100, 200, 200):
        assert density[box.contains(places)].sum() / density.sum() == pytest.approx(
            box.contains(first).mean(), abs=0.02
        )


def test_running_a_model_equals_scoring_its_file_and_adds_density_scores(predictor, study, tmp_path):
    lines = [predictor.predict(study / f"images/{n}.png", "cat").to_dict() for n in range(4)]
    (tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, lines)))
    from_file = foveate.evaluate(tmp_path / "p.jsonl", human=study / "absent.json")
    direct = foveate.evaluate(human=study / "absent.json", images=study / "images", model=predictor)
    assert from_file["samples"].items() < direct["samples"].items()
    assert direct["human"]["conditional_auc"] > 0.95 > direct["samples"]["conditional_auc"]


def test_the_reference_human_row_in_the_authors_frame(shared, tmp_path):
    data = shared / "data/coco-search18"
    records = [
        r for r in json.loads((data / "present.json").read_text()) if (data / "images" / r["name"]).exists()
    ]
    for record in records:  # like the authors' test file, whose boxes stay in 1680x1050
        record |= {key: [value * 512 / 1680 for value in record[key]] for key in "XY"}
    (tmp_path / "h.json").write_text(json.dumps(records))
    result = foveate.evaluate(human=tmp_path / "h.json", cut_at_target=True)
    assert (result["trials"]["kept"], round(result["human"]["ss"], 3)) == (44, 0.638)
