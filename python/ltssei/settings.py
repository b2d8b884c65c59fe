"""Hyperparameters, their presets, and reading them from YAML."""

import difflib
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from .errors import InputError, blaming

CONVOLUTIONAL = ("paper-a", "paper-b", "phase-blind")
ARCHITECTURES = ("default", *CONVOLUTIONAL)


@dataclass(frozen=True)
class Settings:
    epochs: int = 20
    steps_per_epoch: int = 0  # 0: one pass over the windows
    batch_size: int = 64
    # Samples of each window that a step of a convolutional network sees; 0: all. It averages
    # over time, so what a piece teaches serves whole windows, at an eighth of the cost for 4000.
    crop: int = 512
    optimizer: str = "adam"
    learning_rate: float = 0.003
    schedule: str = "cosine"
    weight_decay: float = 0.05
    center_weight: float = 0.01
    center_rate: float = 0.5
    margin: float = 100.0
    # Of Eq. 9's margin term, on the batch's class means. The paper's centres do not train, so its
    # own term has no gradient. At 1 it inflates the logits, and Eq. 16 grows as their sixth power.
    margin_weight: float = 0.0
    alignment_weight: float = 0.01
    adversarial_weight: float = 0.1
    adversarial_schedule: str = "constant"
    separate_norm: bool = True
    emulate_receiver: bool = True
    augment: bool = True
    mixed_precision: bool = True

    def steps_for(self, windows: int) -> int:
        """The steps in an epoch over so many labelled windows."""
        return self.steps_per_epoch or -(-windows // self.batch_size)

    def rate_at(self, progress: float) -> float:
        """`decay` is Eq. 25."""
        factors = {"decay": 1 / (1 + progress), "cosine": (1 + math.cos(math.pi * progress)) / 2}
        return self.learning_rate * factors.get(self.schedule, 1)

    def adversarial_weight_at(self, progress: float) -> float:
        """`ramp` is Eq. 26."""
        ramp = 2 / (1 + math.exp(-10 * progress)) - 1
        return self.adversarial_weight * (ramp if self.adversarial_schedule == "ramp" else 1)


_TABLE_3 = {"epochs": 100, "batch_size": 64, "center_rate": 0.5, "margin": 100, "weight_decay": 0}
PRESETS: dict[str, dict[str, Any]] = {
    "model-a": _TABLE_3
    | {
        "learning_rate": 0.0007,
        "schedule": "constant",
        "center_weight": 0.1,
        "alignment_weight": 0.1,
    }
    | {"adversarial_weight": 0.01, "adversarial_schedule": "constant"},
    "model-b": _TABLE_3
    | {"learning_rate": 0.001, "schedule": "decay", "center_weight": 0.01, "alignment_weight": 0.01}
    | {"adversarial_weight": 1, "adversarial_schedule": "ramp"},
}
_CHOICES = {
    "optimizer": ("adam", "sgd"),
    "schedule": ("constant", "decay", "cosine"),
    "adversarial_schedule": ("constant", "ramp"),
    "preset": tuple(PRESETS),
}
_LIMITS = {
    "epochs": (1, 1e6),
    "batch_size": (2, 65536),
    "learning_rate": (1e-12, 10),
    "center_rate": (0, 1),
}
_SHORTEST_CROP = 32  # samples, as for a window
_TYPES: dict[str, Any] = {field.name: field.type for field in fields(Settings)} | {"preset": str}


def require_known(word: object, known: Iterable[str], where: object, what: str) -> None:
    known = list(known)
    if word not in known:
        nearest = difflib.get_close_matches(str(word).lower(), known, 1, cutoff=0)[0]
        raise InputError(f"{where}: {word!r} is not {what}; did you mean {nearest!r}?")


def _checked(key: str, value: Any, where: object) -> Any:
    kind = _TYPES[key]
    if kind is str:
        require_known(value, _CHOICES[key], where, f"a choice for {key}")
        return value
    if kind is bool:
        value = {"true": True, "false": False}.get(str(value).lower())
        if value is None:
            raise InputError(f"{where}: {key} must be true or false")
        return value
    low, high = _LIMITS.get(key, (0, 1e9))
    try:
        number = float(str(value))  # YAML 1.1 reads 1e-3 as text
    except ValueError:
        number = math.nan
    if not low <= number <= high or (kind is int and not number.is_integer()):
        wanted = "a whole number" if kind is int else "a number"
        raise InputError(f"{where}: {key} must be {wanted} from {low:g} to {high:g}, not {value!r}")
    if key == "crop" and 0 < number < _SHORTEST_CROP:
        raise InputError(f"{where}: crop must be 0, or {_SHORTEST_CROP} samples or more")
    return kind(number)


def updated(settings: Settings, values: Mapping[str, Any], where: object = "settings") -> Settings:
    """Applies the preset that `values` names, if any, and then its other keys."""
    for key in values:
        require_known(key, _TYPES, where, "a setting")
    checked = {key: _checked(key, value, where) for key, value in values.items()}
    if "preset" in checked:
        settings = updated(settings, PRESETS[checked.pop("preset")])
    return replace(settings, **checked)


def read_yaml(path: Path) -> dict[str, Any]:
    import yaml

    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: Any, deep: bool = False) -> dict:
            keys = [key.value for key, _ in node.value]
            if twice := [key for key in keys if keys.count(key) > 1]:
                raise InputError(f"{path}: {twice[0]!r} is given twice; keep one")
            return super().construct_mapping(node, deep)

    # Numbers stay text until their setting is known, or YAML 1.1 would read 010 as eight.
    for tag in ("int", "float"):
        Loader.add_constructor(f"tag:yaml.org,2002:{tag}", lambda _, node: node.value)
    with blaming(path, "is not readable YAML", yaml.YAMLError, RecursionError):
        if path.stat().st_size > 1 << 20:
            raise InputError(f"{path}: settings are limited to 1 MiB")
        values = yaml.load(path.read_bytes(), Loader)
    if not isinstance(values, dict | None):
        raise InputError(f"{path}: must hold lines of `key: value`")
    return values or {}
