"""Every fingerprint, and how a model file stores one. A new one is a module and an entry here."""

from dataclasses import asdict, is_dataclass
from importlib import import_module
from typing import Any, get_type_hints

from .interface import Fingerprint

# By name: the module and class. They are tried in this order, and loaded only when needed.
_FINGERPRINTS = {
    "wifi": ("wifi", "Wifi"),
    "pulses": ("pulses", "Pulses"),
    "chirp": ("chirp", "Chirp"),
    "fsk": ("fsk", "Fsk"),
    "psk": ("psk", "Psk"),
    "single carrier": ("single_carrier", "SingleCarrier"),
    "analog": ("analog", "Analog"),
    "plain": ("plain", "Plain"),
}
NAMES = tuple(_FINGERPRINTS)
FALLBACKS = ("analog", "plain")  # these take nearly anything, so they have their turns last
# These are tied to a constant envelope or to keying, whose window statistics follow the payload.
KEYED = ("pulses", "chirp", "fsk", "psk", "analog")
DEMODULATED = ("wifi", "single carrier")


def fingerprint_class(name: str) -> type[Fingerprint]:
    module, attribute = _FINGERPRINTS[name]
    return getattr(import_module(f".{module}", __package__), attribute)


def to_plain(fingerprint: Any) -> dict[str, Any]:
    return {"name": fingerprint.name, **asdict(fingerprint)}


def _built(kind: Any, plain: dict[str, Any]) -> Any:
    hints = get_type_hints(kind)
    return kind(
        **{
            name: _built(hints[name], value)
            if is_dataclass(hints[name])
            else tuple(value)
            if isinstance(value, list)
            else value
            for name, value in plain.items()
            if name != "name"
        }
    )


def from_plain(plain: dict[str, Any]) -> Fingerprint:
    return _built(fingerprint_class(plain["name"]), plain)
