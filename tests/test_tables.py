import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate import InputError, tables


def read(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return tables.read_table(path, ["image", "target"], ["condition"])


@pytest.mark.parametrize(
    "text",
    [
        "image,target\na.jpg,café\n",
        "\ufeffImage ; TARGET\r\n\r\na.jpg ; café\r\n;\r\n",
        "My study, part 1\n\nid\ttarget\timage\t\n7\tcafé\ta.jpg\t\n",
        'sep=;\r"image";"target";condition\r"a.jpg"; "café"',
        "image,target\nimage,target\na.jpg,café,,\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    [row] = read(tmp_path / "t.csv", text)
    assert (row.cells, row.problem) == ({"image": "a.jpg", "target": "café", "condition": ""}, None)


cell = st.text('ab ,;|\t"\n#é', min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cell, cell), min_size=1, max_size=5), st.sampled_from(tables.SEPARATORS))
def test_whatever_is_written_is_read_back(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("image", "target"), *rows])
    assert [tuple(row.cells.values()) for row in tables.read_table(path, ["image", "target"])] == rows


def test_an_unquoted_separator_marks_its_row(tmp_path):
    good, bad = read(tmp_path / "t.csv", "image,target\na.jpg,cup\n\na.jpg,red, round cup\n")
    assert (good.problem, bad.line) == (None, 4)
    assert "more cells" in bad.problem


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no row names the columns"),
        ("a.jpg,cup\n", "no row names the columns"),
        ("image,target\n\n", "no rows"),
        ("image,target,Target\na,b,c\n", "two columns named target"),
        ("image,target,conditon\na,b,absent\n", "did you mean condition"),
        ('image,target\na,"cup\nb,mug\n', "line 2.*quotation marks"),
        ("image,target\na,café\n".encode("cp1252"), "save it as UTF-8"),
    ],
)
def test_unreadable_tables(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"t\.csv: .*{message}"):
        read(tmp_path / "t.csv", text)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_MEGABYTES"])
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(tables, limit, 1)
    with pytest.raises(InputError, match="over the limit of 1 "):
        read(tmp_path / "t.csv", "image,target\n" + "a.jpg,cup\n" * 110_000)
