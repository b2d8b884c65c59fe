"""Picking out, and labelling, what was recorded in a period of time."""

import json
import math
import re
import time
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..files import write_atomically
from .discovery import open_recordings
from .recording import Recording, Stretch, parse_time
from .sigmf_files import read_meta

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def parse_moment(text: str) -> float:
    """`90m`, `2h` or `3d` ago, or an ISO 8601 time, which is UTC unless it says otherwise."""
    if match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", text.strip()):
        return time.time() - float(match[1]) * _SECONDS[match[2]]
    try:
        return parse_time(text)
    except ValueError:
        raise InputError(f"{text!r} is not a time; write 2h, 3d or 2027-01-04T09:30Z") from None


def _within(recording: Recording, since: float, until: float) -> list[Stretch]:
    unit, parts = recording.row_length or 1, []
    for stretch in recording.stretches:
        if stretch.time is None:
            raise InputError(f"{recording.name}: does not say when it was recorded (core:datetime)")
        # Where the rate is unknown, a stretch counts as one instant.
        rate, units = recording.sample_rate or 1e30, stretch.length // unit
        first, last = (
            math.ceil(min(max((edge - stretch.time) * rate / unit, 0), units))
            for edge in (since, until)
        )
        if first < last:
            start, moment = stretch.start + first * unit, stretch.time + first * unit / rate
            parts.append(stretch._replace(start=start, length=(last - first) * unit, time=moment))
    return parts


def recorded_since(recordings: list[Recording], since: float) -> list[Recording]:
    recent = [
        replace(one, stretches=parts)
        for one in recordings
        if (parts := _within(one, since, math.inf))
    ]
    if not recent:
        raise InputError(
            "nothing in the target was recorded that recently; give an earlier --since"
        )
    return recent


def label_period(store: Path, label: str, since: float, until: float) -> int:
    """Annotates a store's windows, replacing the labels there, and returns how many it named."""
    count = 0
    for recording in open_recordings(store):
        if not (recording.collected and (parts := _within(recording, since, until))):
            continue
        path = Path(recording.name).with_suffix(".sigmf-meta")
        meta = read_meta(path)
        notes = meta["annotations"]
        for part in parts:
            notes = [rest for note in notes for rest in _outside(note, part)]
            notes.append(
                {
                    "core:sample_start": part.start,
                    "core:sample_count": part.length,
                    "core:label": label,
                }
            )
            count += part.length // (recording.row_length or 1)
        meta["annotations"] = sorted(notes, key=lambda note: note["core:sample_start"])
        meta["global"].pop("ltssei:priority", None)  # so that no collector drops it now
        write_atomically(path, json.dumps(meta))
    return count


def _outside(note: dict, part: Stretch) -> list[dict]:
    if "core:label" not in note or "core:sample_count" not in note:
        return [note]
    start, stop = note["core:sample_start"], note["core:sample_start"] + note["core:sample_count"]
    pieces = (start, min(stop, part.start)), (max(start, part.start + part.length), stop)
    return [note | {"core:sample_start": a, "core:sample_count": b - a} for a, b in pieces if a < b]
