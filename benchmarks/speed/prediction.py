"""One picture with the default model, beside the Gazeformer pipeline."""

from photographs import LARGE, SMALL, USUAL, new_phrases, new_pictures
from published import GazeformerCost
from timing import command, header, posting, race

import foveate

ROUNDS, FEWER = 30, 7
REGION = 100, 100, 300, 200


def main(data):
    predictor, published, phrases = foveate.load_predictor(), GazeformerCost(), new_phrases()

    def time_new_picture(task, size, peers, rounds=FEWER, searching=True, samples=10, region=None):
        paths = new_pictures(data, size, rounds + 2)
        targets = [next(phrases) if searching else None for _ in paths]
        fields = {"samples": samples} | ({"region": ",".join(map(str, region))} if region else {})
        flags = [f"--{name}={value}" for name, value in fields.items()]
        ours = {
            "Python": lambda n: predictor.predict(
                paths[n], targets[n], samples=samples, regions=[region] if region else []
            ).to_dict(),
            "command": command(
                "predict", paths.__getitem__, *[targets.__getitem__] * searching, *flags, "--json"
            ),
            "server": request(
                "/api/predict",
                lambda n: ({"image": paths[n]}, fields | ({"target": targets[n]} if searching else {})),
            ),
        }
        race(task, ours, {name: lambda n, peer=peer: peer(paths[n]) for name, peer in peers.items()}, rounds)

    with posting() as request:
        header()
        tuned = {"eager": published, "OpenVINO": published.openvino()}
        time_new_picture("a new 1680x1050 JPEG", USUAL, tuned | published.autocast(), ROUNDS)
        time_new_picture("320x240", SMALL, tuned)
        time_new_picture("6000x4000", LARGE, tuned)
        time_new_picture("100 samples", USUAL, {}, samples=100)
        time_new_picture("a region, from 1,000 searches", USUAL, {}, region=REGION)
        time_new_picture("free viewing", USUAL, {}, searching=False)

        [path] = new_pictures(data, USUAL, 1)
        encoded, features = predictor.encode(path), published.encode(path)
        further = {
            "Python": lambda _: predictor.predict(encoded, next(phrases)).to_dict(),
            "server": request("/api/predict", lambda _: ({"image": path}, {"target": next(phrases)})),
        }
        race(
            "a further target",
            further,
            {"eager, without its ResNet": lambda _: published.search(features)},
            ROUNDS,
        )

        a, b = (new_pictures(data, USUAL, FEWER + 2) for _ in range(2))
        plotting = {
            "Python": lambda n: predictor.predict(a[n], "mug").plot("plot.png"),
            "command": command("predict", a.__getitem__, "mug", "--plot", "plot.png"),
            "server": request("/api/plot", lambda n: ({"image": a[n]}, {"target": "mug"})),
        }
        race("a new picture and its plot", plotting, rounds=FEWER)
    a = new_pictures(data, USUAL, FEWER)
    comparing = {
        "Python": lambda n: foveate.compare(a[n], b[n], "mug", regions=[REGION], predictor=predictor),
        "command": command(
            "compare", a.__getitem__, b.__getitem__, "mug", "--region", ",".join(map(str, REGION))
        ),
    }
    race("comparing two pictures", comparing, rounds=3)
    race("`--help`", {"command": command("--help")})
