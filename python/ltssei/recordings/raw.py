"""Headerless IQ files, and the rate and frequency that recorders put in their names."""

import re
from pathlib import Path

from ..errors import InputError
from .recording import ReadOptions, Recording, Stretch
from .samples import FileSamples, SampleType

TYPES = {
    **dict.fromkeys([".cf32", ".fc32", ".cfile", ".complex", ".raw"], "cf32"),
    # Universal Radio Hacker counts the bits of I and Q together.
    **dict.fromkeys([".cu8", ".complex16u"], "cu8"),
    **dict.fromkeys([".cs8", ".ci8", ".sc8", ".complex16s"], "ci8"),
    **dict.fromkeys([".cs16", ".ci16", ".sc16", ".complex32s"], "ci16"),
    **dict.fromkeys([".cu16", ".complex32u"], "cu16"),
    **dict.fromkeys([".cf64", ".fc64"], "cf64"),
    **dict.fromkeys([".f32", ".rf32"], "rf32"),
}
UNTYPED = {".bin", ".iq", ".dat"}

_SCALES = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}
_GQRX = re.compile(r"gqrx_\d{8}_\d{6}_(\d+)_(\d+)_fc", re.IGNORECASE)
_KIWI = re.compile(r"\d{8}T\d{6}Z_(\d+)_")
_HACKER = re.compile(r"-(\d+(?:[_.,]\d+)?)([kKMG]?)Hz-(\d+(?:[_.,]\d+)?)([kKMG]?)Sps")
_QUANTITY = re.compile(r"(\d+(?:\.\d+)?)([kKMG]|[kmg](?=[a-zA-Z])|)(\d*)((?i:hz|sps))?")


def _scaled(number: str, prefix: str) -> float:
    return round(float(re.sub("[_,]", ".", number)) * _SCALES[prefix.lower()], 3)


def rate_and_frequency(stem: str) -> tuple[float | None, float | None]:
    if match := _GQRX.search(stem):
        return float(match[2]) or None, float(match[1])
    if match := _KIWI.match(stem):
        return None, float(match[1])
    if match := _HACKER.search(stem):
        return _scaled(match[3], match[4]) or None, _scaled(match[1], match[2])
    stated: dict[str, float] = {}
    unitless = []
    for word in re.split(r"[-_ ]", stem):
        match = _QUANTITY.fullmatch(word)
        if not match or not (match[2] or match[4]) or (match[3] and "." in match[1]):
            continue
        value = _scaled(f"{match[1]}.{match[3]}" if match[3] else match[1], match[2])
        if match[4]:
            stated.setdefault(match[4].lower(), value)
        else:
            unitless.append(value)
    # rtl_433 writes the frequency and then the rate. One such word alone, as in "first_10k",
    # could be anything, unless it is hundreds of megahertz.
    if (
        "hz" not in stated
        and unitless
        and (len(unitless) + len(stated) > 1 or 1e8 < unitless[0] < 1e9)
    ):
        stated["hz"] = max(unitless[:2])
        unitless.remove(stated["hz"])
    if "hz" in stated and unitless:
        stated.setdefault("sps", unitless[0])
    return stated.get("sps") or None, stated.get("hz")


def open_raw(path: Path, options: ReadOptions) -> list[Recording]:
    type_name = options.format or TYPES.get(path.suffix.lower())
    if not type_name:
        raise InputError(
            f"{path}: its extension does not say what type its samples are; give --format, such "
            "as cf32 (GNU Radio), cu8 (rtl_sdr), ci8 (hackrf_transfer) or ci16 (UHD)"
        )
    samples = FileSamples(path, SampleType.named(type_name), [(0, path.stat().st_size)])
    rate, frequency = rate_and_frequency(path.stem)
    return [Recording(str(path), samples, [Stretch(0, samples.count, frequency)], rate)]
