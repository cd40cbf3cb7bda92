"""A good example of every kind of file that Foveate parses, and the call that reads it."""

import gzip
import io
import json
from pathlib import Path

import numpy as np
import polars as pl
import test_recordings as made
from conftest import ROOT
from PIL import Image
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

import foveate
from foveate.reading.sessions import read_dataset
from foveate.search.batch import Batch
from foveate.search.grounded.model import SHIPPED, GroundedModel
from foveate.search.model_file import ModelFile
from foveate.search.pictures import load_picture
from foveate.search.request import Request
from foveate.server.messages import Chunk
from foveate.study.design import Study

PEOPLE = [
    {"name": "a.jpg", "task": "cup", "condition": "present", "bbox": [1200, 700, 200, 200], "subject": n}
    | {"X": [840, 1000 + n, 1300], "Y": [525, 600, 800 - n], "T": [90, 200, 700], "correct": 1}
    for n in range(6)
]
PATH = [{"x": 840, "y": 525, "duration_ms": 100}, {"x": 1290, "y": 790, "duration_ms": 400}]
FIXATIONS = "image,target,subject,x,y,duration_ms,order,condition\n" + "".join(
    f"a.jpg,cup,{person['subject']},{x},{y},{ms},{order},present\n"
    for person in PEOPLE
    for order, (x, y, ms) in enumerate(zip(*(person[key] for key in "XYT"), strict=True))
)
SEGMENTS = [[1, 1, 30, 1, 30, 20]], {"size": [30, 40], "counts": [100, 200, 900]}
SEGMENTS += ({"size": [30, 40], "counts": "T3X6Tl0"},)
DISPLAY = {"ScreenOrigin": ["top", "left"], "ScreenResolution": [1000, 500], "ScreenSize": [0.4, 0.2]}
WORDS = "BT /F1 12 Tf 72 700 Td (One line) Tj 0 -14 Td (and a second.) Tj 0 -60 Td (Another.) Tj ET"
PDF = f"""%PDF-1.4
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Rotate 0 /Contents 4 0 R
/Resources <</Font <</F1 <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>>>>>>> endobj
4 0 obj <</Length {len(WORDS)}>> stream
{WORDS}
endstream endobj
trailer <</Root 1 0 R>>
"""


def _saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def _example(name):
    return (ROOT / "examples" / name).read_bytes()


_PICTURE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8))
_EXIF = Image.Exif()
_EXIF[0x0112] = 6
_GAZE = pl.read_csv(ROOT / "examples/simulated-reading.tsv", separator="\t")
TRACKERS = {
    f"{name.lower()}.txt": getattr(made, name)
    for name in (
        "PLAIN",
        "ASC",
        "LAB",
        "OLDER_SDK",
        "SDK",
        "GAZEPOINT",
        "SMI",
        "BEGAZE",
        "PUPIL_CORE",
        "PUPIL_CLOUD",
        "JSPSYCH",
    )
} | {
    "eyelink.asc.gz": gzip.compress(made.ASC.encode(), mtime=0),
    "gaze.parquet": _saved(_GAZE.head(50).write_parquet),
    "sub-01_task-a_recording-eye1_physio.tsv": "200\t350\n800\t100\nn/a\tn/a\n",
}
PICTURES = {
    f"a.{suffix}": _saved(lambda file, kind=kind: _PICTURE.save(file, kind, exif=_EXIF))
    for suffix, kind in {
        "jpg": "JPEG",
        "png": "PNG",
        "tif": "TIFF",
        "gif": "GIF",
        "webp": "WEBP",
        "bmp": "BMP",
    }.items()
}
_FILES = TRACKERS | PICTURES
_FILES |= {
    "sub-01_task-a_physio.json": {"Columns": ["x_coordinate", "y_coordinate"], "SamplingFrequency": 100},
    "sub-01_task-a_events.json": {"StimulusPresentation": DISPLAY | {"ScreenDistance": 0.7}},
    "reading.tsv": _example("simulated-reading.tsv"),
    "page.json": _example("page.json"),
    "ratings.json": {each["id"]: False for each in json.loads(_example("page.json"))["paragraphs"]},
    "sessions.csv": "reader,recording,layout,ratings\nr1,reading.tsv,page.json,ratings.json\n",
    "relevance.json": (ROOT / "src/foveate/reading/pretrained.json").read_bytes(),
    "study.toml": _example("study.toml"),
    "texts/bread.txt": _example("texts/bread.txt"),
    "texts/lighthouses.txt": _example("texts/lighthouses.txt"),
    "page.pdf": PDF,
    "messages.json": [
        {"type": "samples"} | _GAZE[start : start + 4].to_dict(as_series=False) for start in (0, 4)
    ],
    "trials.csv": "image,target,condition\na.jpg,cup,present\na.png,,freeview\n",
    "people.json": PEOPLE,
    "people.csv": FIXATIONS,
    "people.parquet": _saved(pl.read_csv(FIXATIONS.encode()).write_parquet),
    "predictions.jsonl": {
        "image": "a.jpg",
        "target": "cup",
        "width": 1680,
        "height": 1050,
        "typical": PATH,
        "samples": [PATH],
    },
    "clusters.json": {"present/cup/a.jpg": [[840, 525], [1300, 800]]},
    "labels/a.npy": _saved(lambda file: np.save(file, np.arange(1200).reshape(30, 40) % 7)),
    "instances.json": {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 40, "height": 30}],
        "annotations": [
            {"image_id": 1, "category_id": 5, "area": 200, "segmentation": each} for each in SEGMENTS
        ],
    },
    "model/model.safetensors": (SHIPPED / "model.safetensors").read_bytes(),
}
FILES = {
    name: content
    if isinstance(content, bytes)
    else (content if isinstance(content, str) else json.dumps(content)).encode()
    for name, content in _FILES.items()
}


def write_files(folder):
    for name, content in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)


def _fixations(name):
    return lambda: foveate.detect_fixations(foveate.read_recording(name, screen="1000x500")).to_dict()


def _evaluation(human="people.json", **options):
    return lambda: foveate.evaluate("predictions.jsonl", human=human, frame="1680x1050", **options).to_dict()


def _relevance():
    return foveate.score_relevance("reading.tsv", "page.json", model="relevance.json").to_records()


def _live():
    """The messages begin a reading, and the rest of the example ends it."""
    stream = foveate.RelevanceStream("page.json")
    try:
        chunks = TypeAdapter(list[Chunk]).validate_json(Path("messages.json").read_bytes())
    except ValidationError:
        return None
    updates = [stream.push(*chunk.arrays()) for chunk in chunks]
    updates.append(stream.push(**_GAZE[8:].to_dict()))
    return [to_jsonable_python(update) for update in updates], stream.finish().to_records()


def _study():
    return [step.model_dump() for step in Study(Path("study.toml")).steps_for(1)]


def _picture(name):
    return lambda: load_picture(name).pixels.resize((8, 8)).size


def _trials():
    return bool(Batch(Path("trials.csv"), Path("out.jsonl"), Request.checked()))


def _ratings():
    return [session.ratings for session in read_dataset(Path("sessions.csv"), {})]


_BIDS = _fixations("sub-01_task-a_recording-eye1_physio.tsv")
# Each runs in a folder with all the files, and returns what could be printed as JSON.
READERS = {name: _fixations(name) for name in TRACKERS} | {name: _picture(name) for name in PICTURES}
READERS |= {
    "sub-01_task-a_physio.json": _BIDS,
    "sub-01_task-a_events.json": _BIDS,
    "reading.tsv": _relevance,
    "page.json": _relevance,
    "relevance.json": _relevance,
    "messages.json": _live,
    "ratings.json": _ratings,
    "sessions.csv": _ratings,
    "study.toml": _study,
    "texts/bread.txt": _study,
    "page.pdf": lambda: foveate.make_layout("page.pdf", "1280x720").layout.to_dict(),
    "trials.csv": _trials,
    "people.json": _evaluation(cut_at_target=True),
    "people.csv": _evaluation("people.csv"),
    "people.parquet": _evaluation("people.parquet"),
    "predictions.jsonl": _evaluation(),
    "clusters.json": _evaluation(clusters="clusters.json"),
    "labels/a.npy": _evaluation(labels="labels"),
    "instances.json": _evaluation(annotations=["instances.json"]),
    "model/model.safetensors": lambda: GroundedModel.read(ModelFile.load(Path("model"))).conditions,
}
