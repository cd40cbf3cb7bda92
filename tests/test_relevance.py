import json
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
from conftest import ROOT, assert_refused, run
from hypothesis import given
from hypothesis import strategies as st

import foveate
from foveate import InputError
from foveate.frames import Size
from foveate.reading.layout import load_layout
from foveate.reading.simulation import simulate_reading

RECORDING, PAGE = ROOT / "examples/simulated-reading.tsv", ROOT / "examples/page.json"
GAZE, LAYOUT = pl.read_csv(RECORDING, separator="\t").cast(pl.Float64), json.loads(PAGE.read_text())
IDS = [paragraph["id"] for paragraph in LAYOUT["paragraphs"]]


def chances(recording=GAZE, layout=LAYOUT, **options):
    return np.array(
        [row["probability"] for row in foveate.score_relevance(recording, layout, **options).to_records()]
    )


def changed(index, **fields):
    return LAYOUT | {
        "paragraphs": [p | fields if n == index else p for n, p in enumerate(LAYOUT["paragraphs"])]
    }


def reading(rereading, seed=0, layout=LAYOUT):
    trial = simulate_reading(load_layout(layout), Size(1280, 720), seed, rereading)
    return pl.DataFrame({name: getattr(trial, name) for name in ("time_ms", "x", "y", "scroll_y")})


@pytest.mark.parametrize("name", IDS)
def test_the_paragraph_that_is_read_again_comes_first(name):
    assert IDS[chances(reading([name])).argmax()] == name


def test_a_paragraph_that_is_never_reached_is_listed_as_such():
    records = foveate.score_relevance(GAZE.head(len(GAZE) // 2), LAYOUT).to_records()
    assert [(row["paragraph"], row["visited"], row["relevant"]) for row in records[3:]] == [
        (n, False, False) for n in IDS[3:]
    ]
    assert records[0]["visited"]


@given(st.floats(0.3, 4), st.integers(0, 500), st.integers(0, 300))
def test_neither_the_scale_nor_the_viewport_matters(scale, left, top):
    def scaled(box):
        return box | {key: box[key] * scale for key in ("x", "y", "width", "height") if key in box}

    layout = scaled(LAYOUT) | {"paragraphs": list(map(scaled, LAYOUT["paragraphs"]))}
    layout["viewport"] = {"x": left, "y": top, "width": 1280 * scale, "height": 720 * scale}
    gaze = GAZE.with_columns(
        pl.col("x") * scale + left, pl.col("y") * scale + top, pl.col("scroll_y") * scale
    )
    np.testing.assert_allclose(chances(gaze, layout), chances(), atol=0.02)


@pytest.mark.parametrize(
    ("gaze", "options", "words"),
    [
        (GAZE.with_columns(y=720 - pl.col("y")), {}, "moves upwards"),
        (GAZE.drop("scroll_y"), {"screen": "1280x720"}, "no scroll signal.*taller"),
        (GAZE.drop("scroll_y"), {}, "no scroll signal.*taller"),
        (GAZE.with_columns(pl.col("x") + 600), {}, "off the text"),
        (GAZE.with_columns(pl.when(pl.col("time_ms") % 1000 < 400).then("x")), {}, "60% of its gaze is lost"),
        (GAZE.filter(pl.col("time_ms") % 2000 < 600), {}, "of its gaze is lost"),
        (GAZE.with_columns(pl.when(pl.col("time_ms") < 40_000).then("x")), {}, "seconds on end"),
        (GAZE.with_columns(scroll_y=0), {"screen": "1280x720"}, "hardly moves"),
        (GAZE.with_columns(pl.col("scroll_y") / 480), {"screen": "1280x720"}, "hardly moves"),
        (GAZE.with_columns(-pl.col("scroll_y")), {}, "its scroll runs from -"),
        (GAZE.with_columns(scroll_y=480 - pl.col("scroll_y")), {}, "from the bottom"),
        (GAZE.head(40), {}, "too few"),
        (GAZE, {"trial": "b"}, "no trial 'b'"),
        (GAZE, {"operating_point": "strict"}, "emphasise or suppress"),
    ],
)
def test_misaligned_data_gets_no_verdict(gaze, options, words):
    with pytest.raises(InputError, match=words):
        chances(gaze, **options)


def test_a_reader_may_stop_on_the_first_screen():
    assert len(chances(GAZE.filter(pl.col("scroll_y") == 0), screen="1280x720")) == 5


@pytest.mark.parametrize("count", [2, 3, 5])
def test_an_even_pace_marks_nothing_on_a_page_of_any_length(count):
    layout = LAYOUT | {"paragraphs": LAYOUT["paragraphs"][:count]}
    assert not any(
        row["relevant"] for row in foveate.score_relevance(reading([], layout=layout), layout).to_records()
    )


def test_unread_boxes_beside_an_article_change_nothing():
    article = LAYOUT | {"paragraphs": [LAYOUT["paragraphs"][0] | {"height": 576}]}
    links = [{"id": n, "x": 20, "y": 80 + 40 * n, "width": 150, "height": 30} for n in range(8)]
    gaze, with_links = reading([], layout=article), article | {"paragraphs": article["paragraphs"] + links}
    assert chances(gaze, with_links)[0] == pytest.approx(chances(gaze, article)[0], abs=0.02)


def test_a_flipped_axis_that_is_declared_is_right_again():
    flipped = GAZE.with_columns(y=720 - pl.col("y"))
    np.testing.assert_allclose(
        chances(flipped, origin="bottom-left", screen="1280x720"), chances(), atol=1e-3
    )


def test_calibration_is_never_scored_nor_two_stimuli_on_one_layout():
    recording = foveate.read_recording(GAZE)
    [trial] = recording.trials
    calibration = replace(trial, id="c", calibration=True)
    assert len(chances(replace(recording, trials=[calibration, trial]))) == len(IDS)
    for trials, options, words in [
        ([calibration], {}, "only calibration"),
        ([calibration, trial], {"trial": "c"}, "is a calibration"),
        ([replace(trial, stimulus=name, id=name) for name in "ab"], {}, "several trials"),
    ]:
        with pytest.raises(InputError, match=words):
            chances(replace(recording, trials=trials), **options)


@pytest.mark.parametrize(
    ("layout", "words"),
    [
        (changed(1, y=100), "'history' and 'keepers' overlap"),
        (changed(1, height=0), "'keepers' is empty"),
        (changed(1, id="history"), "duplicate"),
        (changed(1, y=90_000), "outside the document"),
        (changed(1, x="left"), "paragraphs: 2: x"),
        (changed(1, x=float("nan")), "paragraphs: 2: x"),
        (LAYOUT | {"paragraphs": []}, "at least 1"),
        (LAYOUT | {"paragraphs": LAYOUT["paragraphs"] * 500}, "at most 2000"),
        (LAYOUT | {"viewPort": {}}, "did you mean viewport"),
        (LAYOUT | {"format_version": 2}, "format_version"),
        (LAYOUT | {"viewport": dict.fromkeys(("x", "y", "width", "height"), 0)}, "viewport is empty"),
    ],
)
def test_bad_layouts_are_refused(layout, words):
    with pytest.raises(InputError, match=words):
        load_layout(layout)


def test_the_operating_points_are_in_order():
    points = "emphasise", "balanced", "suppress"
    thresholds = [
        foveate.score_relevance(GAZE, PAGE, operating_point=p).trials[0].thresholds[0] for p in points
    ]
    assert thresholds == sorted(set(thresholds), reverse=True)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_the_command_and_its_report(tmp_path):
    markup = '"><script src="a.js"></script>'
    (tmp_path / "page.json").write_text(json.dumps(changed(0, id=markup, text=markup)))
    score = "relevance", "score", RECORDING, "--layout", tmp_path / "page.json"
    records = json.loads(run(*score, "--report", tmp_path / "r.html", "--json").stdout)
    assert [row["probability"] for row in records] == chances().tolist()
    assert {"recording", "trial", "paragraph", "probability", "relevant", "visited"} <= records[0].keys()
    page = Page(tmp_path / "r.html")
    assert (page.tags.count("rect"), page.tags.count("script"), page.attributes & {"src", "href"}) == (
        5,
        0,
        set(),
    )
    assert markup in page.text
    assert "gaze lost" in page.text
    assert "lenses" in run(*score).stdout
    assert_refused(run(*score, "--qrels", tmp_path / "page.json"), "also an input")
    assert_refused(run(*score, "--model", PAGE), "no relevance model")
    assert_refused(run(*score[:3]), "--layout")


@pytest.fixture(scope="module")
def rated(tmp_path_factory):
    """Six simulated readers of four pages, who reread the paragraphs that they rate as *irrelevant*."""
    folder, rows = tmp_path_factory.mktemp("rated"), ["Reader;Recording;Layout;Ratings"]
    for page in range(4):
        (folder / f"page {page}.json").write_text(PAGE.read_text())
        for reader in range(6):
            again = [IDS[(page + reader) % 5], IDS[(page + reader + 2) % 5]]
            reading(again, 10 * page + reader).write_parquet(folder / f"{reader}-{page}.parquet")
            ratings = "|".join(str(int(name not in again)) for name in IDS)
            rows.append(f"p{reader};{reader}-{page}.parquet;page {page}.json;{ratings}")
    (folder / "trials.csv").write_text("\n".join(rows))
    return folder / "trials.csv"


def test_a_trained_model_follows_its_own_ratings(rated, tmp_path):
    result = run("relevance", "train", rated, "--out", tmp_path / "model.json", "--json")
    assert json.loads(result.stdout)["several_paragraphs"]["training"]["paragraphs"] == 120
    assert IDS[chances(model=tmp_path / "model.json").argmin()] == "lenses"
    alone = LAYOUT | {"paragraphs": LAYOUT["paragraphs"][:1]}
    with pytest.raises(InputError, match="no document of one paragraph"):
        chances(reading([], layout=alone), alone, model=tmp_path / "model.json")


@pytest.mark.parametrize("method", ["default", "svc-smote"])
def test_evaluating_a_table(rated, method):
    [record] = foveate.evaluate_relevance(rated, method=method)
    assert (record["corpus"], record["subset"], record["n"]) == ("all", "all", 120)
    assert record["intervals"]["roc_auc"][0] > 0.9 > 0.1 > record["further"]["dwell_time_roc_auc"]


def test_a_table_gives_a_consensus_and_qrels_and_names_its_bad_rows(rated, tmp_path):
    table = rated.with_name("some.csv")
    rows = [f"p{n},{n}-0.parquet,page 0.json" for n in range(3)] + ["p3,gone.tsv,page 0.json"]
    table.write_text("\n".join(["reader,recording,layout", *rows]))
    outputs = "--consensus", tmp_path / "c.csv", "--qrels", tmp_path / "q", "--report", tmp_path / "r.html"
    result = run("relevance", "score", "--trials", table, *outputs, "--json")
    assert (result.returncode, result.stderr.count("gone.tsv")) == (2, 1)
    each = np.reshape([row["probability"] for row in json.loads(result.stdout)], (3, 5))
    consensus = pl.read_csv(tmp_path / "c.csv")
    np.testing.assert_allclose(consensus["probability"], each.mean(axis=0), atol=1e-4)
    high = each.mean(axis=0) + 4.303 * each.std(axis=0, ddof=1) / np.sqrt(3)
    np.testing.assert_allclose(consensus["high"], high.clip(max=1), atol=1e-3)
    verdicts = zip(IDS, consensus["relevant"], strict=True)
    assert (tmp_path / "q").read_text().splitlines() == [
        f"page%200 0 page%200#{n} {int(v)}" for n, v in verdicts
    ]
    assert "Across readers" in Page(tmp_path / "r.html").text


@pytest.mark.parametrize(
    ("ratings", "words"),
    [
        ("1|0", "line 2: has 2 ratings for the 5 paragraphs"),
        ("1|0|2|0|0", "cannot be read"),
        ("", "ratings: is blank"),
        ("r.json", "paragraph 'extra' is not in"),
        ("1|0|0|0|0\np1,0-0.parquet,page 0.json,1|0|0|0|0", "line 3: repeats line 2"),
        ("1 0 0 0 0", "need 10 relevant"),
    ],
)
def test_ratings_that_do_not_fit_are_refused(rated, tmp_path, ratings, words):
    rated.with_name("r.json").write_text(json.dumps(dict.fromkeys([*IDS, "extra"], True)))
    rated.with_name("bad.csv").write_text(
        f"reader,recording,layout,ratings\np0,0-0.parquet,page 0.json,{ratings}"
    )
    with pytest.raises(InputError, match=words):
        foveate.train_relevance(rated.with_name("bad.csv"), tmp_path / "m.json")


def test_a_stored_model_of_format_1_still_scores_the_same():
    expected = json.loads((ROOT / "tests/stored/relevance-v1/probabilities.json").read_text())
    np.testing.assert_allclose(
        chances(model=ROOT / "tests/stored/relevance-v1/model.json"), expected, atol=0.005
    )
