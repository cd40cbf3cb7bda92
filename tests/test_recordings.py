import gzip
import json
import tarfile

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import foveate
from foveate import Box, InputError

NAN = np.nan
SCREEN = {"screen": "1000x500"}
PLAIN = "time_ms,x,y\n1000,100.5,200\n1010,,\n1020,-30,220.25\n"
PLAIN_ROWS = [[0, 100.5, 200], [10, NAN, NAN], [20, -30, 220.25]]
# Both eyes, then the right alone, then neither.
TWO_EYES = [[0, 200, 150], [10, 800, 400], [20, NAN, NAN]]


@pytest.fixture
def read(tmp_path):
    def read(content, name="recording.dat", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return foveate.read_recording(tmp_path / name, **options)

    return read


def rows(trial):
    return np.column_stack([trial.time_ms, trial.x, trial.y])


def tabs(text):
    return text.replace("|", "\t")


@pytest.mark.parametrize(
    ("name", "kind", "trials", "samples", "lost", "span_ms"),
    [
        ("tobii-pro-lab.tsv", "tobii-pro-lab", 2, 1410, 234, None),
        ("tobii-pro-sdk.csv", "tobii-pro-sdk", 1, 453, None, 5019),
        ("eyelink-binocular.asc", "eyelink-asc", 1, 368, 80, 367),
        ("eyelink-remote-reading.asc", "eyelink-asc", 1, 8981, 28, 17960),
        ("gazepoint-api.tsv", "gazepoint-api", 1, 309, None, 5060),
        ("jspsych-webgazer.csv", "jspsych-webgazer", 16, 5180, 0, None),
    ],
)
@pytest.mark.parametrize("block_bytes", [4_000_000, 7000])
def test_real_exports(shared, monkeypatch, block_bytes, name, kind, trials, samples, lost, span_ms):
    monkeypatch.setattr("foveate.gaze.text_files.BLOCK_BYTES", block_bytes)
    recording = foveate.read_recording(shared / "data/trackers" / name, screen="1920x1200")
    assert (recording.format, len(recording.trials)) == (kind, trials)
    assert sum(trial.samples for trial in recording.trials) == samples
    assert lost in (None, sum(trial.lost for trial in recording.trials))
    assert span_ms in (None, round(recording.trials[0].duration_ms))


def test_real_files_give_their_own_geometry_and_stimuli(shared):
    def last(name):
        return foveate.read_recording(shared / "data/trackers" / name).trials[-1]

    tobii, webcam = last("tobii-pro-lab.tsv"), last("jspsych-webgazer.csv")
    assert (tobii.calibration, tobii.samples, tobii.screen.size_cm) == (True, 1294, (52.8, 29.7))
    assert (webcam.screen.pixels, webcam.stimulus_box) == ((1440, 900), Box(80, 86.1015625, 1280, 720))
    assert last("eyelink-remote-reading.asc").screen.pixels_per_degree == (36.39, 36.07)
    for name, words in (
        ("gazepoint-api.tsv", "--screen"),
        ("pupil-cloud-scene-camera.csv", "scene camera.*surface"),
    ):
        with pytest.raises(InputError, match=words):
            last(name)


def test_gazere_lands_on_the_paragraphs_that_it_names(shared, tmp_path):
    with tarfile.open(shared / "data/gazere/A01.tar.xz") as archive:
        (tmp_path / "r.csv").write_bytes(archive.extractfile("A01/GoogleNQ/0_nq_7p_a1_Mzgy.csv").read())
    [trial] = foveate.read_recording(tmp_path / "r.csv").trials
    named = pl.read_csv(tmp_path / "r.csv", separator="|")["paragraph_id"].to_numpy()
    for box in json.loads((shared / "data/gazere/layouts/nq_7p_a1_Mzgy.json").read_text())["paragraphs"]:
        points = np.column_stack([trial.x, trial.y + trial.scroll_y])[named == int(box.pop("id"))]
        assert Box(**box).contains(points).mean() > 0.9


ASC = tabs("""** CONVERTED FROM a.edf
   12.5 3.5
MSG|5 TRIALID first one
MSG|6 GAZE_COORDS 0.00 0.00 999.00 499.00
START|1000 |LEFT|RIGHT|SAMPLES|EVENTS
SAMPLES|GAZE|LEFT|RIGHT|RATE|2000.00
MSG|1000 -3 !V IMGLOAD CENTER ..\\my images\\a 1.png 500 250 400 200
1000|  100.0|  100.0|  9.0|  300.0|  200.0|  9.0|.....
EFIX L   900|1000|100|  1.0|  1.0|  9
1010|   .|   .|  0.0|  800.0|  400.0|  9.0|.....
1020|   .|   .|  0.0|   .|   .|  0.0|.....
END|1021 |SAMPLES|EVENTS
START|9000 |RIGHT|SAMPLES|EVENTS
9000|  10.0|  20.0|  9.0|... | 5069.0| 3637.0|  577.5 ......
9000|  11.0|  21.0|  9.0|... | 5069.0| 3637.0|  577.5 ......
9001|  12.0|  2""")
LAB = tabs("""Recording timestamp|Gaze point X|Gaze point Y|Gaze point left X|Gaze point left Y|\
Gaze point right X|Gaze point right Y|Validity left|Validity right|Event
0|||||||||RecordingStart
50000|200|150|100|100|300|200|Valid|Valid|
60000|800|400|7|7|800|400|Invalid|Valid|
65000|||||||||say "cheese
70000|||||||Invalid|Invalid|
""")
OLDER_SDK = tabs("""Time|LGazePos2dx|LGazePos2dy|LValidity|RGazePos2dx|RGazePos2dy|RValidity|RelTimestamp
1500000000000000|0.1|0.2|0|0.3|0.4|0|0
1500000000010000|-1|-1|4|0.8|0.8|0|10
1500000000020000|-1|-1|4|-1|-1|4|20
""")
SDK = """device_time_stamp,left_gaze_point_on_display_area,right_gaze_point_on_display_area,\
left_gaze_point_validity
0,"(0.1, 0.2)","(0.3, 0.4)",1
10000,"(0.5, 0.5)","(0.8, 8e-1)",0
20000,"(nan, nan)","(nan, nan)",0
30000,"(0.1, 0."""
GAZEPOINT = """MEDIA_ID,MEDIA_NAME,CNT,TIME(2024/01/02 10:11:12.131),TIMETICK(f=10000000),BPOGX,BPOGY,BPOGV,
0,a.png,0,0.00,1,0.2,0.3,1,
0,a.png,1,0.01,2,0.8,0.8,1,
0,a.png,2,0.02,3,0.8,0.8,0,
1,b.png,0,0.00,4,0.5,0.5,1,
"""
SMI = tabs("""## [BeGaze]
## Calibration Area:|1000|500
## Stimulus Dimension [mm]:|400|200
## Head Distance [mm]:|700
##
Time|Type|Trial|L POR X [px]|L POR Y [px]|R POR X [px]|R POR Y [px]
100000|SMP|1|100.00|100.00|300.00|200.00
105000|MSG|1|# Message: a.png
110000|SMP|1|0.00|0.00|800.00|400.00
120000|SMP|1|0.00|0.00|0.00|0.00
130000|SMP|2|5.00|5.00|5.00|5.00
""")
BEGAZE = tabs("""RecordingTime [ms]|Trial|Category Group|Point of Regard Right X [px]|\
Point of Regard Right Y [px]
7.5|Trial001|Information|-|-
7.5|Trial001|Eye|200|150
17.5|Trial001|Eye|800|400
27.5|Trial001|Eye|-|-
""")
PUPIL_CORE = """world_timestamp,gaze_timestamp,x_norm,y_norm,on_surf,confidence
1,5.01,0.8,0.2,True,0.9
1,5.00,0.2,0.7,True,0.9
1,5.02,0.5,0.5,True,0.1
"""
PUPIL_CLOUD = """section id,timestamp [ns],gaze position on surface x [normalized],\
gaze position on surface y [normalized]
s,1685088813175076015,0.2,0.3
s,1685088813185076015,0.8,0.8
s,1685088813195076015,,
"""
WEBGAZER = [{"x": 200, "y": 150, "t": 5}, {"x": 800, "y": 400, "t": 15}, {"x": None, "y": None, "t": 25}]
JSPSYCH = json.dumps(
    [{"trial_type": "instructions"}, {"trial_type": "image", "webgazer_data": WEBGAZER}], indent=1
)


@pytest.mark.parametrize(
    ("content", "kind", "trials"),
    [
        (ASC, "eyelink-asc", 2),
        (gzip.compress(ASC.replace("\n", "\r\n").encode()), "eyelink-asc", 2),
        (ASC.replace("\t", " "), "eyelink-asc", 2),
        (LAB, "tobii-pro-lab", 1),
        (LAB.replace("timestamp", "timestamp [\u00b5s]").encode("latin-1"), "tobii-pro-lab", 1),
        (OLDER_SDK, "tobii-analytics-sdk", 1),
        (SDK, "tobii-pro-sdk", 1),
        (GAZEPOINT, "gazepoint-analysis", 2),
        (SMI, "smi-begaze", 2),
        (BEGAZE, "smi-begaze", 1),
        (PUPIL_CORE, "pupil-core-surface", 1),
        (PUPIL_CLOUD, "pupil-cloud-surface", 1),
        (JSPSYCH, "jspsych-webgazer", 1),
        ("\n".join([JSPSYCH.replace("\n", "")] * 2), "jspsych-webgazer", 2),
        ("time_ms,left_x,left_y,right_x,right_y\n0,100,100,300,200\n10,0,0,800,400\n20,,,,\n", "table", 1),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_every_format_gives_the_same_gaze(read, content, kind, trials):
    recording = read(content, **SCREEN)
    assert (recording.format, len(recording.trials)) == (kind, trials)
    np.testing.assert_allclose(rows(recording.trials[0]), TWO_EYES, atol=1e-3)


def test_eyelink_blocks_keep_their_own_eyes_names_and_images(read):
    first, second = read(ASC).trials
    assert (first.id, first.stimulus, first.stimulus_box) == ("first one", "a 1.png", Box(300, 150, 400, 200))
    assert (second.id, second.stimulus, second.screen.pixels) == ("2", None, (1000, 500))
    assert rows(second).tolist() == [[0, 10, 20], [0, 11, 21]]


def test_an_eyelink_block_splits_at_a_new_trial_and_keeps_its_longest_image(read):
    messages = {
        0: "TRIALID a",
        1: "!V IMGLOAD FILL cross.png",
        3: "!V IMGLOAD FILL scene.png",
        8: "TRIALID b",
    }
    messages[5] = "two lines\nEND of the story"
    lines = [f"MSG\t{n} {messages.get(n, 'note')}\n{n}\t5.0\t6.0\t9.0\t..." for n in range(10)]
    trials = read("\n".join(["START\t0 \tLEFT", *lines, ""])).trials
    assert [(t.id, t.samples, t.stimulus) for t in trials] == [("a", 8, "scene.png"), ("b", 2, None)]


def test_eyes_that_disagree_and_come_and_go_are_noted(read):
    rows = "".join(f"{10 * n},{500 if n % 2 else ''},300,600,300,p{n // 40}\n" for n in range(50))
    recording = read(f"time_ms,left_x,left_y,right_x,right_y,subject\n{rows}")
    assert "One eye is lost 23 times" in recording.notes[0]
    assert [trial.participant for trial in recording.trials] == ["p0", "p1"]


def test_the_users_geometry_goes_before_the_files(read):
    assert read(SMI).trials[0].screen == foveate.Screen.checked("1000x500", "40x20", 70)
    assert read(SMI, distance_cm="55,5").trials[0].screen == foveate.Screen.checked("1000x500", "40x20", 55.5)


def test_bids_inherits_its_description(read, tmp_path):
    (tmp_path / "sub-01").mkdir()
    display = {"ScreenOrigin": ["bottom", "left"], "ScreenResolution": [1000, 500], "ScreenSize": [0.4, 0.2]}
    files = {
        "dataset_description.json": {},
        "task-a_physio.json": {"Columns": ["x_coordinate", "y_coordinate"], "SamplingFrequency": 1},
        "task-a_events.json": {"StimulusPresentation": display | {"ScreenDistance": 0.7}},
        "task-b_events.json": {"StimulusPresentation": {}},
        "sub-01/sub-01_task-a_recording-eye1_physio.json": {"SamplingFrequency": 100},
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    data, name = (
        gzip.compress(b"200\t350\n800\t100\nn/a\tn/a\n"),
        "sub-01/sub-01_task-a_recording-eye1_physio.tsv.gz",
    )
    [trial] = read(data, name).trials
    np.testing.assert_allclose(rows(trial), TWO_EYES)
    assert (trial.participant, trial.screen) == ("01", foveate.Screen.checked("1000x500", "40x20", 70))
    (tmp_path / "sub-01_physio.json").write_text('{"SampleCoordinateSystem": "eye-in-head"}')
    with pytest.raises(InputError, match="not on a screen"):
        read(data, name)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (PLAIN, {}),
        (PLAIN.rstrip(), {}),
        (PLAIN + "1030,12", {}),
        (PLAIN.replace("\n", "\r"), {}),
        ("\ufeffMy study, day 1\n\n" + PLAIN.upper().replace("\n", "\r\n\r\n"), {}),
        (PLAIN.replace(",", ";").replace(".", ","), {}),
        (PLAIN.replace(",", " , "), {}),
        (PLAIN.replace(",,", ",NaN,NA"), {}),
        (PLAIN.replace(",,", ",0,0"), {}),
        (PLAIN.replace("1010", "time_ms,x,y\n1010"), {}),
        (PLAIN.replace("y\n", "y,note\n").replace("200\n", '200,"a,\nb"\n'), {}),
        (PLAIN.replace("time_ms", "Time (s)").replace("\n10", "\n1.0"), {}),
        (PLAIN.replace("time_ms", "timestamp").replace("0,", "0000000,").replace("-30000000", "-30"), {}),
        (
            PLAIN.replace("time_ms,x,y", "T,Gaze X,Gaze Y"),
            {"columns": {"time": "t", "x": "Gaze X", "y": "gaze y"}},
        ),
        ("time_ms,x,y\n0,0.1005,0.4\n10,,\n20,-0.03,0.4405\n", SCREEN),
        ("time_ms,x,y\n0,-399.5,50\n10,,\n20,-530,29.75\n", SCREEN | {"origin": "center"}),
    ],
)
@pytest.mark.parametrize("block_bytes", [4_000_000, 9])
def test_a_plain_table_as_people_save_it(read, monkeypatch, block_bytes, content, options):
    monkeypatch.setattr("foveate.gaze.text_files.BLOCK_BYTES", block_bytes)
    [trial] = read(content, **options).trials
    np.testing.assert_allclose(rows(trial), PLAIN_ROWS)


def test_frames_and_parquet(read, tmp_path):
    pandas = pytest.importorskip("pandas")
    frame = pl.read_csv(PLAIN.encode()).with_columns(trial=pl.lit("a"))
    frame.write_parquet(tmp_path / "r[1].bin")
    as_pandas = pandas.DataFrame(frame.to_dict(as_series=False))
    dated = as_pandas.assign(time_ms=pandas.to_datetime(as_pandas["time_ms"], unit="ms"))
    for source in (
        frame,
        frame.lazy(),
        tmp_path / "r[1].bin",
        as_pandas,
        as_pandas.set_index("time_ms"),
        dated,
        as_pandas.convert_dtypes(),
    ):
        [trial] = foveate.read_recording(source).trials
        assert trial.id == "a"
        np.testing.assert_allclose(rows(trial), PLAIN_ROWS)
    foveate.read_recording(frame, origin="bottom-left", **SCREEN)
    assert frame["y"][0] == 200


def test_trials_are_runs_and_scroll_is_held(read):
    table = "time_ms,x,y,scroll_y,trial\n0,5,5,,a\n10,5,5,70,a\n20,5,5,,a\n0,5,5,,b\n50,5,5,,a\n"
    trials = read(table).trials
    assert [(trial.id, trial.samples) for trial in trials] == [("a", 3), ("b", 1), ("a (2)", 1)]
    assert (trials[0].scroll_y.tolist(), trials[0].scroll_x, trials[1].scroll_y) == ([0, 70, 70], None, None)


def test_whatever_is_inferred_is_noted(read):
    notes = read("time,x,y\n0,0.5,0.5\n0.02,0,0\n0.01,0.5,0.5\n", **SCREEN).notes
    for words, note in zip(
        ("(0, 0)", "Only s fits", "between 0 and 1", "line 4: time runs backwards"), notes, strict=True
    ):
        assert words in note


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("", {}, "is empty"),
        ("time_ms,x,y\n", {}, "no gaze samples"),
        ("a,b,c\n1,2,3\n", {}, "--column time=NAME"),
        (PLAIN, {"columns": {"scroll_y": "top"}}, "no column 'top'"),
        (PLAIN, {"columns": {"z": "x"}}, "column 'z': is not known"),
        (PLAIN, {"screen_cm": "530x3000"}, "WxH in cm"),
        (PLAIN, {"origin": "bottom-left"}, "--screen"),
        (PLAIN + "0,1,1\n", {}, "line 5: time runs backwards by 1020 ms"),
        (PLAIN + ",1,1\n", {}, "line 5: has gaze but no time"),
        (PLAIN + "1030,1px,1\n", {}, "line 5: x '1px': is not a number"),
        (PLAIN + "1030,1,5,1,5\n", {}, "line 5: has more cells"),
        (PLAIN + '1030,"1,200",5\n', {}, "thousands separator"),
        ("time_ms;x;y\n0;998;5\n10;1.028;5\n", {}, "thousands separator"),
        ("time_ms,x,y,valid\n0,5,5,0\n10,5,5,4\n", {}, "line 3: valid '4': is no flag"),
        (PLAIN + "1e15,1,1\n", {}, "over a year"),
        (PLAIN.replace("y\n", "y,x\n"), {}, "two columns named x"),
        (PLAIN.replace("y\n", "y,scrol_y\n"), {}, "did you mean scroll_y"),
        (PLAIN.replace("\n10", "\n1.0"), {}, "--time-unit s"),
        ("time_ms,x,y\n" + "1.5E+15,5,5\n" * 20, {}, "never advances"),
        (PLAIN.encode("utf-16"), {}, "UTF-8"),
        (gzip.compress(PLAIN.encode())[:-9], {}, "cut short"),
        (b"PAR1 and no more", {}, "damaged"),
        (b"SR_RESEARCH_1000FILE\n", {}, "edf2asc"),
        (ASC.replace("SAMPLES\tGAZE", "SAMPLES\tHREF"), {}, "not gaze on the screen"),
        (GAZEPOINT, {}, "--screen 1920x1080"),
        ("gaze_timestamp,norm_pos_x,norm_pos_y,confidence\n1,0.5,0.5,1\n", SCREEN, "scene camera"),
        (LAB.replace("Event", "Gaze point 3D X"), {}, "scene camera"),
        (PUPIL_CLOUD.replace("section id", "other"), SCREEN, "--origin"),
        ('trial_index,webgazer_data\n1,"[{""x"":1,"\n', {}, "row 1: its gaze is cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_bad_input_is_refused_with_the_cause(read, content, options, words):
    with pytest.raises(InputError, match=words):
        read(content, **options)


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        ("assembly.MAX_TRIALS", "trials"),
        ("assembly.MAX_SAMPLES", "samples"),
        ("text_files.MAX_LINE_BYTES", "a row of over"),
    ],
)
def test_limits(read, monkeypatch, limit, words):
    monkeypatch.setattr(f"foveate.gaze.{limit}", 2)
    with pytest.raises(InputError, match=words):
        read("time_ms,x,y,trial\n0,5,5,a\n0,5,5,b\n0,5,5,c")


SAMPLES = [ASC, LAB, OLDER_SDK, SDK, GAZEPOINT, SMI, PUPIL_CORE, PUPIL_CLOUD, JSPSYCH, PLAIN]
SCRAPS = ["", "\n", "\t", ",", '"', "\0", "-", "e999", "nan", " ", "9" * 30, "START\t1 LEFT\n", "\u0663"]


@given(
    st.sampled_from(SAMPLES),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 30), st.sampled_from(SCRAPS)), max_size=3),
)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=400)
def test_a_damaged_file_is_read_or_refused(read, content, edits):
    for place, length, scrap in edits:
        start = int(place * len(content))
        content = content[:start] + scrap + content[start + length :]
    try:
        recording = read(content, **SCREEN)
    except InputError:
        return
    assert json.dumps(foveate.detect_fixations(recording).to_dict(), allow_nan=False)
