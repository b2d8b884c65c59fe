"""The recipe behind `ltssei train`."""

import numpy as np
from torch import nn

from ..dsp import normalize
from ..errors import InputError
from ..gallery.priors import Priors
from ..gallery.tally import NameCounts
from ..model.decisions import RUN_LENGTH
from ..model.file import Model, Provenance
from ..model.outcome import Outcome
from ..networks import data_checks, fitting
from ..networks.auto.carrier import line_centre
from ..networks.auto.variability import variability_of
from ..networks.changes import Changes
from ..networks.dataset import as_recorded, draw, windows_per_emitter
from ..networks.fitting import Examples
from ..networks.networks import FrontEnd, Network
from ..networks.trainer import Run, seeded
from ..settings import Settings
from ..signals.preprocessing import Preprocessing
from ..signals.windows import Windows

_FEWEST_WINDOWS = fitting.FOLDS  # of an emitter: one for each fold
_FEWEST_PATHS = 3  # recordings of an emitter. Fewer do not show what another path does to it
# In cycles per sample. A path's tilt moves a spectrum's middle by up to the first. Tuning costs
# time for each window, so carriers that are within the second of 0 Hz go without.
_CENTRED, _NOT_WORTH_TUNING = 0.015, 1.5e-3


def require_examples(windows: Windows, fewest_emitters: int = 2) -> None:
    if len(windows.emitters) < fewest_emitters:
        raise InputError(
            f"the set holds only one emitter, {windows.emitters[0]!r}, and telling emitters apart "
            "takes two or more; put each one's recordings in its own subfolder"
        )
    for name, count in zip(windows.emitters, np.bincount(windows.labels), strict=True):
        if count < _FEWEST_WINDOWS:
            raise InputError(
                f"emitter {name!r} gives {count} window(s), and {_FEWEST_WINDOWS} is the fewest to "
                "learn from; record more of it, or use a shorter --window"
            )


def front_end_for(windows: Windows, preprocessing: Preprocessing) -> FrontEnd:
    slicing = preprocessing.slicing
    probe = normalize(windows.samples[:: len(windows) // 100 + 1])
    middle = np.angle(np.sum(probe[:, 1:] * probe[:, :-1].conj())) / (2 * np.pi)
    centre = (
        None
        if slicing.real
        else line_centre(windows.samples, middle if abs(middle) > _CENTRED else 0)
    )
    return FrontEnd(
        slicing.window, slicing.real, centre if centre and abs(centre) > _NOT_WORTH_TUNING else 0.0
    )


def _recordings(windows: Windows) -> list[int]:
    """How many there are of each emitter."""
    return [
        len(np.unique(windows.takes[windows.labels == one])) for one in range(len(windows.emitters))
    ]


def _score_notes(
    model: Model, decisions: NameCounts, lone: list[str], blind: float | None
) -> list[str]:
    accuracy = model.provenance.held_out_accuracy
    where = "held-out stretches" if lone else "whole held-out recordings"
    notes = [
        f"Decisions on {where}: {decisions}. The best guess is right for {accuracy:.1%} of windows."
    ]
    if blind is not None:
        notes.append(
            f"Without the carrier, which moves with temperature, a linear rule gets {blind:.1%}."
        )
    if lone:
        notes.append(
            "The score is unverified, because there is only one recording of "
            f"{', '.join(lone[:10])}, and what was learned may be its path and not its hardware. "
            "Record each emitter again from another position."
        )
    if bar := model.calibration.least_confidence:
        notes.append(f"To keep wrong names rare, a name needs a confidence of {bar:.2f}.")
    return notes


def train(
    windows: Windows,
    preprocessing: Preprocessing,
    arch: str | nn.Module,
    settings: Settings,
    run: Run,
    sources: list[str],
) -> Outcome:
    require_examples(windows)
    with seeded(run.seed):
        network = Network(arch, front_end_for(windows, preprocessing), len(windows.emitters))
    front, changes = network.front, Changes.of(Priors(), preprocessing)
    expected = variability_of(windows, front, changes, run.seed)
    stray = data_checks.stray_bursts(windows, front, expected, run.seed)
    size, samples = windows_per_emitter(len(windows.emitters)), not network.on_statistics
    folds = fitting.folds_of(windows, preprocessing, run.seed)
    recorded = as_recorded(windows, front, folds, RUN_LENGTH, samples)
    kept, folds = (windows[~stray], folds[~stray]) if stray.any() else (windows, folds)

    varied, harsher, later = recorded[~stray], None, None
    few_paths = min(_recordings(windows)) < _FEWEST_PATHS
    if settings.augment:
        varied = draw(kept, front, changes.day, size, [run.seed, 6], folds, samples)
        harsher = draw(kept, front, changes.new_receiver, size // 2, [run.seed, 13], folds, samples)
        later = harsher if few_paths else varied
        later = later[later.folds == fitting.HELD_OUT]
    exact = draw(kept, front, changes.take, size // 2, [run.seed, 5], folds)
    examples = Examples(
        varied, exact, recorded[~stray], expected.strangers, None, recorded[stray], later, few_paths
    )
    validation = fitting.learn(network, examples, settings, run, harsher)

    origin = Provenance.now(
        "train", False, sources, run.seed, settings.augment, held_out_accuracy=validation.accuracy
    )
    model, decisions = fitting.finish(
        network, examples, validation, windows.emitters, preprocessing, front.tuning, origin
    )
    blind = data_checks.accuracy_without_carrier(kept, front, folds, run.seed)
    counts = zip(windows.emitters, _recordings(windows), strict=True)
    lone = [name for name, count in counts if count == 1]
    notes = [
        *_score_notes(model, decisions, lone, blind),
        *data_checks.confused_pairs(validation, windows.emitters),
        *data_checks.describe_strays(windows, stray),
    ]
    details = {
        "verified": not lone,
        "accuracy_without_carrier": blind,
        "held_out": {key: decisions.share(key) for key in ("right", "wrong", "unknown")},
        "windows_set_aside": int(stray.sum()),
    }
    trusted = not lone and fitting.good_enough(decisions)
    return Outcome(
        fitting.concluded(model, trusted=trusted, notes=notes), validation.history, details
    )
