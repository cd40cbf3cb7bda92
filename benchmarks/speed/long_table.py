"""Whether memory stays flat. It takes up to half an hour."""

from batches import predicting, write_table
from photographs import SMALL, new_pictures
from timing import header, race


def main(data):
    paths = new_pictures(data, SMALL, 1000)
    header("ms (MB) per row")
    for images in 20, 1000:
        rows = write_table(paths[:images], 100)
        race(
            f"{rows:,} rows of {images:,} pictures",
            {"command": predicting("--samples", 1)},
            rounds=1,
            per=rows,
            warm_up=False,
        )
