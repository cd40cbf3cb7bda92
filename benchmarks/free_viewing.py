"""Cross-validate the default model's free viewing by image, beside people and a centre prior.

python benchmarks/free_viewing.py COCO_SEARCH18 OSIE
"""

import argparse
from pathlib import Path

from held_out import FOLDS, Data, RememberingDetector, Trainer

from foveate.progress import untracked
from foveate.search.baselines import CentrePrior
from foveate.search.evaluation.evaluator import Evaluator, Materials, in_file_frame
from foveate.search.evaluation.options import EvaluationOptions
from foveate.search.grounded.predictor import GroundedPredictor
from foveate.search.training import shuffled_images, without_images_of

# OSIE's 800 pixels, at 24 to a degree.
FRAME_DEGREES, MAX_FIXATIONS, SAMPLES = 33.3, 30, 15


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs=2)
    data, detector = Data.read(*parser.parse_args().folders), RememberingDetector()
    options = EvaluationOptions.checked(frame_degrees=FRAME_DEGREES, max_fixations=MAX_FIXATIONS)
    evaluator = Evaluator(list(map(in_file_frame, data.viewed)), Materials(options, []), {})
    for fold in range(FOLDS):
        test = shuffled_images(data.viewed, 0)[fold::FOLDS]
        rest = data._replace(viewed=without_images_of(data.viewed, test))
        model = GroundedPredictor(Trainer(rest, detector).train(rest, fold), detector)
        for name, predictor in ("grounded/", model), ("centre-prior/", CentrePrior(rest.viewed)):
            for located in test:
                evaluator.predict(predictor, located, name, SAMPLES, 0)
    print(evaluator.finish(untracked))


if __name__ == "__main__":
    main()
