"""Time every feature through each of its interfaces, beside its peers, and print Markdown tables. For Linux.

pip install -r benchmarks/speed/requirements.txt
python benchmarks/speed DATA [PART...]      DATA holds coco-search18/, osie/, gazere/ and trackers/
"""

import argparse
import multiprocessing
from pathlib import Path

from timing import run_part

PARTS = "prediction", "batches", "gazeformer", "evaluation", "fixations", "relevance", "live", "layouts"
ON_REQUEST = ("long_table",)

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("data", type=Path)
parser.add_argument(
    "parts", nargs="*", default=PARTS, help=f"{', '.join(PARTS)}; on request, {ON_REQUEST[0]}"
)
options = parser.parse_args()
for part in options.parts:
    if part not in PARTS + ON_REQUEST:
        parser.error(f"{part} is no part")
    # A process for each, so that none is timed among another's libraries and threads.
    process = multiprocessing.get_context("fork").Process(
        target=run_part, args=(part, options.data.absolute())
    )
    process.start()
    process.join()
    if process.exitcode:
        parser.exit(1, f"{part} has failed\n")
