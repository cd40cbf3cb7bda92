"""Live gaze from Lab Streaming Layer, by the channel types of XDF's description of gaze."""

import re
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from foveate.errors import InputError, SetupError, excerpt, require_extra, within
from foveate.gaze.cleaning import LOST_BEYOND
from foveate.gaze.formats.eyes import Gaze
from foveate.gaze.read_options import ReadOptions
from foveate.gaze.recording import Samples
from foveate.gaze.units import looks_normalised, to_pixels

# Left to itself, LSL asks the whole network for streams.
THIS_MACHINE = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
[lab]
KnownPeers = {127.0.0.1}
[log]
level = -3
"""
SEARCH_S, POLL_S = 1.0, 0.2
UNIT_KNOWN_AFTER = 60
LABEL = re.compile(
    r"(?:gaze|screen)?[_ ]?(?:(?:left|right)[_ ]?)?([xy])(?:[_ ](?:left|right|both))?", re.IGNORECASE
)


class Channel(NamedTuple):
    label: str
    type: str = ""
    eye: str = ""
    unit: str = ""

    @property
    def axis(self) -> str | None:
        if self.type.lower() in ("screenx", "screeny"):
            return self.type[-1].lower()
        # Labels count only where no type says that this is, say, the pupil's place in a camera.
        match = LABEL.fullmatch(self.label) if self.type.lower() in ("", "gaze") else None
        return match[1].lower() if match else None


def lsl_gaze(
    name: str | None = None,
    *,
    screen: str | Sequence[int] | None = None,
    origin: str | None = None,
    channels: Sequence[str | int] | None = None,
    network: bool = False,
    wait_s: float = 5.0,
) -> Iterator[Samples]:
    """Chunks in pixels from the stream of that name, or from the only one of type Gaze, until it closes.

    A chunk is empty when the tracker has sent nothing for a moment. `channels` has the labels or numbers of
    x and y, or of both for each eye, if the stream does not describe them. Only this machine is searched
    unless `network` is set; LSL keeps that choice for the life of the process.
    """
    options = ReadOptions.checked(screen, None, None, None, None, origin)
    wait_s = within("wait", wait_s, 0, 86_400)
    require_extra("lsl", "pylsl")
    import pylsl

    if not network:
        pylsl.set_config_content(THIS_MACHINE)
    found = _find(pylsl, name, wait_s, network)
    label = f"LSL stream {excerpt(found.name())}"
    if found.channel_format() == pylsl.cf_string:
        raise InputError(f"{label}: carries text, not gaze; name another")
    inlet = pylsl.StreamInlet(found, recover=False, as_numpy=True)
    try:
        described = _channels(inlet.info(wait_s + SEARCH_S))
        inlet.open_stream(wait_s + SEARCH_S)
    except (pylsl.util.TimeoutError, pylsl.util.LostError):
        raise SetupError(f"{label}: does not answer; start the tracker's LSL program again") from None
    chosen = _choose(described, channels, label)
    unit = described[chosen[0]].unit.lower()
    if unit.startswith(("deg", "rad", "mm", "millim", "cm", "centim", "met", "perc", "%")):
        raise InputError(
            f"{label}: its gaze is in {excerpt(unit)}; publish pixels, or fractions of the screen"
        )
    normalised = True if unit.startswith("norm") else False if unit.startswith(("px", "pixel")) else None
    to_pixels(np.empty(0), np.empty(0), options.screen, bool(normalised), options.origin or "top-left", label)
    return _chunks(inlet, chosen, normalised, options, label)


def _find(pylsl: Any, name: str | None, wait_s: float, network: bool) -> Any:
    deadline = time.monotonic() + wait_s
    while True:
        streams = pylsl.resolve_streams(SEARCH_S)
        fitting = [s for s in streams if (s.name() == name if name else s.type().lower() == "gaze")]
        if len(fitting) == 1:
            return fitting[0]
        if fitting:
            raise InputError(
                f"LSL: several streams fit, {excerpt([s.name() for s in fitting], 200)}; name one"
            )
        if time.monotonic() > deadline:
            wanted = f"named {excerpt(name)}" if name else "of type Gaze"
            others = f" among {excerpt([s.name() for s in streams], 200)}" if streams else ""
            further = "" if network else ", or give --lsl-network if it runs on another machine"
            raise SetupError(f"LSL: no stream is {wanted}{others}; start the tracker's LSL program{further}")


def _channels(info: Any) -> list[Channel]:
    """Those that the stream does not label go by their number."""
    channels, node = [], info.desc().child("channels").child("channel")
    for number in range(1, info.channel_count() + 1):
        label, *others = (node.child_value(field) for field in Channel._fields)
        channels.append(Channel(label or str(number), *others))
        node = node.next_sibling("channel")
    return channels


def _choose(channels: list[Channel], named: Sequence[str | int] | None, label: str) -> list[int]:
    """The indices of x and y, for each of one or two eyes."""
    labels = [channel.label for channel in channels]
    if named:
        known = {str(n + 1): n for n in range(len(labels))} | {name: n for n, name in enumerate(labels)}
        if len(named) in (2, 4) and set(map(str, named)) <= known.keys():
            return [known[str(name)] for name in named]
    elif "norm_pos_x" in labels:
        raise InputError(
            f"{label}: is gaze in a scene camera's picture, not on the screen; publish a surface's gaze"
        )
    else:
        for one_eye in False, True:
            x, y = (
                [n for n, c in enumerate(channels) if c.axis == axis and _is_one_eye(c) == one_eye]
                for axis in "xy"
            )
            if len(x) == len(y) and 1 <= len(x) <= 1 + one_eye:
                return [index for pair in zip(x, y, strict=True) for index in pair]
        if len(channels) == 2 and not any(channel.type or _is_one_eye(channel) for channel in channels):
            return [0, 1]
    raise InputError(
        f"{label}: its gaze is not clear among the channels {excerpt(labels, 200)}; name x and y, or both "
        "for each eye, with --lsl-channels"
    )


def _is_one_eye(channel: Channel) -> bool:
    return bool(re.search("left|right", channel.eye or channel.label, re.IGNORECASE))


def _chunks(
    inlet: Any, chosen: list[int], normalised: bool | None, options: ReadOptions, label: str
) -> Iterator[Samples]:
    from pylsl.util import LostError

    eyes = ["one", "other"][: len(chosen) // 2]
    gaze = Gaze.mean(*(Gaze.of(eye, _is_marker(eye)) for eye in eyes))
    names, held = [f"{eye}_{axis}" for eye in eyes for axis in "xy"], np.empty((3, 0))
    try:
        while True:
            values, seconds = inlet.pull_chunk(POLL_S, min_samples=1)
            frame = pl.DataFrame(values[:, chosen].astype(float), names, orient="row", nan_to_null=True)
            pulled = np.vstack([seconds * 1000, gaze.into(frame).select("x", "y").to_numpy().T])
            columns, held = np.hstack([held, pulled]), np.empty((3, 0))
            valid = columns[1:, ~np.isnan(columns[1])]
            if normalised is None and valid.size:
                # One odd sample must not settle the unit, so wait for more, or for a pause.
                if valid.shape[1] < UNIT_KNOWN_AFTER and len(seconds):
                    columns, held = held, columns
                else:
                    normalised = looks_normalised(valid.ravel())
            time_ms, x, y = columns
            to_pixels(x, y, options.screen, bool(normalised), options.origin or "top-left", label)
            yield Samples(time_ms, x, y)
    except LostError:
        return
    finally:
        inlet.close_stream()


def _is_marker(eye: str) -> pl.Expr:
    """Programs write a lost eye as a huge number, or as the same negative one twice."""
    x, y = pl.col(f"{eye}_x"), pl.col(f"{eye}_y")
    return (pl.max_horizontal(x.abs(), y.abs()) >= LOST_BEYOND) | ((x == y) & (x <= -1))
