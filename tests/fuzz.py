"""Damage each kind of file at random: reading it must give a result or a one-line InputError, and soon.

python tests/fuzz.py CASES [SEED [FILE...]]      prints each kind of failure once, and exits 1 if there is one
"""

import faulthandler
import json
import logging
import os
import random
import re
import resource
import signal
import sys
import tempfile
import traceback
import warnings
from contextlib import chdir, suppress
from pathlib import Path

from inputs import FILES, READERS, write_files

from foveate import InputError

SECONDS, GIGABYTES = 10, 4
NUMBERS = [0, -1, 1e-320, 1e-9, 0.5, 255, 99_999, 2**31, 2**63, 10**30, 1e308, -1e308, 10**400]
VALUES = [
    *NUMBERS,
    float("nan"),
    float("inf"),
    None,
    True,
    "",
    "x",
    "\0",
    "\ud800",
    "../" * 9,
    [],
    {},
    [[]],
    [None],
    [1, 2],
]
TOKENS = [json.dumps(value).encode() for value in VALUES]
TOKENS += [b"", b"\0", b"\xff", b"\r", b"\n", b"\t", b",", b";", b'"', b".", b"-", b"1,5", b"nan", b"1_0"]
TOKENS += ["²".encode(), "٣".encode(), b"9" * 5000, b"[" * 5000, b"a" * 200_000, b" " * 200_000]


def change_value(value, rng):
    """One somewhere inside parsed JSON."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.08:
        return rng.choice(VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = change_value(value[key], rng)
    return value


def mutate(content, rng):
    kind, lines = rng.random(), content.splitlines(keepends=True) or [b""]
    if kind < 0.5:
        with suppress(ValueError, RecursionError):
            return json.dumps(change_value(json.loads(content), rng)).encode()
    if kind < 0.7 and (tokens := list(re.finditer(rb"[\w.+-]+", content[:5000]))):
        token = rng.choice(tokens)
        others = rng.choice(tokens)[0]
        return content[: token.start()] + rng.choice([*TOKENS, *[others] * 8]) + content[token.end() :]
    if kind < 0.82:
        line = lines.pop(rng.randrange(len(lines)))
        lines.insert(rng.randint(0, len(lines)), line * rng.choice([0, 1, 2, 50]))
        return b"".join(lines)
    place = rng.randint(0, len(content))
    if kind < 0.86:
        return content[:place]
    return content[:place] + rng.randbytes(size := rng.choice([1, 1, 2, 4])) + content[place + size :]


def failure(read):
    """Its kind and its cause, or None."""
    signal.alarm(SECONDS)
    faulthandler.dump_traceback_later(3 * SECONDS, exit=True)  # compiled code ignores the alarm
    try:
        json.dumps(read(), allow_nan=False)
    except InputError as error:
        return ("a long message", repr(error)[:300]) if len(str(error)) > 1500 else None
    except BaseException as error:  # a panic in Rust is no Exception
        frames = traceback.extract_tb(error.__traceback__)
        place = next(
            (frame for frame in reversed(frames) if "foveate" in Path(frame.filename).parts), frames[0]
        )
        return f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}", str(error)[:200]
    finally:
        signal.alarm(0)
        faulthandler.cancel_dump_traceback_later()
    return None


def main(cases, seed="0", *names):
    resource.setrlimit(resource.RLIMIT_DATA, (GIGABYTES << 30,) * 2)
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("too slow"))
    logging.disable(logging.WARNING)
    warnings.simplefilter("error")
    found = set()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_files(Path(folder))
        for name in names or READERS:
            READERS[name]()  # unharmed, it must pass
            for case in range(int(cases)):
                rng, content = random.Random(f"{seed} {name} {case}"), FILES[name]
                for _ in range(rng.choice([1, 1, 1, 2, 4])):
                    content = mutate(content, rng)
                Path(name).write_bytes(content)
                if (fault := failure(READERS[name])) and fault[0] not in found:
                    found.add(fault[0])
                    handle, kept = tempfile.mkstemp(f"-{Path(name).name}")
                    os.write(handle, content)
                    print(f"{name}, case {case}: {': '.join(fault)}; kept as {kept}", flush=True)
            Path(name).write_bytes(FILES[name])
    return bool(found)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
