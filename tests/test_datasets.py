import json

import numpy as np
import pytest
from PIL import Image

from foveate import InputError
from foveate.frames import Size
from foveate.search.datasets import read_human_trials, trials_with_images

RECORD = {"name": "a.jpg", "task": "stop sign", "condition": "present", "bbox": [1200, 700, 200, 200]}
RECORD |= {"X": [840, 1300], "Y": [525, 800], "T": [90, 700]}
SHRINK = 512 / 1680
TABLE = "image,target,subject,x,y,duration_ms\na.jpg,cup,1,840.5,525,90\na.jpg,cup,1,1300,800.25,700\n"


def scaled(record, factor, keys=("X", "Y", "bbox")):
    return record | {key: [value * factor for value in record[key]] for key in keys}


@pytest.fixture
def read(tmp_path):
    def read(*files, size=(1680, 1050), frame=None):
        (tmp_path / "Stop_Sign").mkdir(exist_ok=True)
        for name in {record["name"] for records in files for record in records} - {"missing.jpg"}:
            Image.new("RGB", size).save(tmp_path / "Stop_Sign" / name)
        paths = [tmp_path / f"{number}.json" for number in range(len(files))]
        for path, records in zip(paths, files, strict=True):
            path.write_text(json.dumps(records))
        return [located.trial for located in trials_with_images(paths, tmp_path, frame)]

    return read


@pytest.fixture
def table(tmp_path):
    def table(text):
        (tmp_path / "t.csv").write_text(text)
        return read_human_trials(tmp_path / "t.csv")

    return table


@pytest.mark.parametrize(
    "files",
    [
        [[RECORD] * 2],
        [[scaled(RECORD, SHRINK)] * 2],
        [[scaled(RECORD, SHRINK, "XY")] * 2],
        [[scaled(RECORD, SHRINK, ["bbox"])] * 2],
        [[scaled(RECORD, SHRINK)], [RECORD]],
    ],
)
def test_both_published_frames_give_the_same_trial(read, files):
    [trial] = read(*files)
    np.testing.assert_allclose(trial.target_box, RECORD["bbox"])
    np.testing.assert_allclose([path.points for path in trial.scanpaths], [[[840, 525], [1300, 800]]] * 2)


def test_images_without_their_padding_need_the_frame(read):
    with pytest.raises(InputError, match="--frame 1680x1050"):
        read([RECORD], size=(640, 480))
    [trial] = read([RECORD], size=(640, 480), frame=Size(1680, 1050))
    np.testing.assert_allclose(trial.scanpaths[0].points, [[320, 240], [530.3, 365.7]], atol=0.05)


def test_a_frame_near_the_published_one_is_the_images_own(read):
    [trial] = read([RECORD | {"X": [960, 1300], "Y": [540, 800]}], size=(1920, 1080))
    assert trial.scanpaths[0].points.tolist() == [[960, 540], [1300, 800]]


def test_a_copy_of_a_file_is_not_counted_twice(read):
    record = RECORD | {"X": [840, 1300, 1310], "Y": [525, 800, 810], "T": [90, 700, 80]}
    with pytest.raises(InputError, match="repeats an earlier file"):
        read([record], [scaled(record, SHRINK)])


def others(count, change=lambda record: record):
    return [change(RECORD) | {"name": f"{count}-{number}.jpg"} for number in range(count)]


@pytest.mark.parametrize(
    ("records", "words"),
    [
        (
            [RECORD] * 50 + others(1, lambda r: scaled(r, SHRINK)),
            "50 scanpaths in 1680x1050 and 1 in 512x320",
        ),
        ([RECORD, *others(9, lambda r: scaled(r, SHRINK))], "mixes frames"),
        (others(6) + others(3, lambda r: scaled(r, SHRINK, ["bbox"])), "in 3 of 9 trials"),
        ([RECORD, scaled(RECORD, SHRINK, ["bbox"])], "one box for each"),
        ([scaled(RECORD, 1280 / 1680)] * 10, "its frame may be another"),
        ([scaled(RECORD, 2)], "outside the edges"),
        ([scaled(RECORD, 1 / 1680)], "top-left corner"),
        ([RECORD | {"bbox": [1900, 700, 200, 200]}], "outside the 1680x1050 frame"),
        ([RECORD | {"name": "missing.jpg"}], "none of its images"),
        ([RECORD | {"T": [90]}], "scanpath 1: has 2 X, 2 Y and 1 T"),
        ([RECORD | {"T": [0.09, 0.7]}], "milliseconds"),
        ([RECORD | {"T": [90, 1e9]}], "60000"),
        ([RECORD | {"X": [256, None]}], "scanpath 1: 'X'"),
        ([RECORD | {"X": [1] * 501}], "at most 500"),
        ([RECORD | {"condition": "free"}], "'present', 'absent' or"),
        ([RECORD | {"task": ""}], "blank"),
    ],
)
def test_bad_files_are_refused_with_the_cause(read, records, words):
    with pytest.raises(InputError, match=f"0.json.*{words}"):
        read(records)


@pytest.mark.parametrize("text", ["", "[]", "{}", "[" * 100_000, "[1]"])
def test_files_that_are_no_list_of_scanpaths(tmp_path, text):
    (tmp_path / "h.json").write_text(text)
    with pytest.raises(InputError, match="give a JSON list"):
        read_human_trials(tmp_path / "h.json")


def test_surplus_durations_are_dropped_from_the_end(read):
    [trial] = read([RECORD | {"T": [90, 700, 5]}])
    assert trial.scanpaths[0].durations_ms.tolist() == [90, 700]


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE.replace("a.jpg,cup,1,", "./a.jpg,cup,1.0,", 1) + ",,1,5,5,99",
        "My study\n\n" + TABLE.replace(",", ";").replace("0.5", "0,5").replace("0.25", "0,25"),
        TABLE.replace("subject", " Participant").replace("cup", "The Cup", 1).replace(",", "\t"),
        "image,target,trial,fixation,x,y,duration_ms\na.jpg,cup,1,10,1300,800.25,700\na.jpg,cup,1,9,840.5,525,90",
    ],
)
def test_a_table_as_people_save_it(table, text):
    [trial] = table(text)
    assert (trial.key, trial.target_box) == (("a.jpg", "cup", "present"), None)
    assert [path.to_array().tolist() for path in trial.scanpaths] == [[[840.5, 525, 90], [1300, 800.25, 700]]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TABLE.replace("subject", "who"), "add a column subject"),
        (TABLE.replace("1300", '"1,300"'), "line 3: x '1,300': may have a thousands separator"),
        (TABLE.replace("1300", "13px"), "line 3: x '13px': is not a number"),
        (TABLE.replace("cup,1,13", "cup,,13"), "line 3: subject: is blank"),
        (TABLE.replace(",y,", ",z,"), "add y to its header"),
        (TABLE.replace("1300", "inf"), "is not a number"),
        (TABLE.replace("1300", ""), "line 3: x '': is empty"),
        (TABLE.replace("700", "-1"), "duration_ms '-1'"),
        (TABLE.replace("840.5", "840,5"), "more cells than the header"),
        (TABLE + "a.jpg,cup,2,1,1,99\na.jpg,cup,1,1,1,99", "do not stand together"),
        (TABLE.replace("_ms\n", "_ms,fixation\n").replace("0\n", "0,1\n"), "repeated fixation"),
        (TABLE.replace("_ms\n", "_ms,box_x\n").replace("0\n", "0,1\n"), "incomplete or changing box"),
        (TABLE + "a.jpg,cup,1,1,1,99\n" * 500, "over 500 fixations"),
    ],
)
def test_an_ambiguous_table_is_refused(table, text, words):
    with pytest.raises(InputError, match=words):
        table(text)


def test_real_data_reads_alike_as_json_and_as_a_table(shared, table):
    trials = read_human_trials(shared / "data/coco-search18/present.json")
    lines = ["image,target,subject,correct,box_x,box_y,box_width,box_height,x,y,duration_ms"] + [
        f"{trial.image},{trial.target},{person},{trial.correct[person]},{trial.target_box},{x},{y},{ms}"
        for trial in trials
        for person, path in enumerate(trial.scanpaths)
        for x, y, ms in path
    ]
    assert table("\n".join(lines)) == trials
