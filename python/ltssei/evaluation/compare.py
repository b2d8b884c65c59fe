"""Runs an experiment, keeping each finished run so that an interrupted one goes on from there."""

import csv
import hashlib
import io
import json
import shutil
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, blaming
from ..files import write_atomically
from ..networks.trainer import Run, threads_for
from ..output_paths import REPORT, RESULTS, check_output
from ..progress import log, track
from ..recipes.train_network import require_examples
from ..recordings.recording import ReadOptions
from ..settings import CONVOLUTIONAL
from ..signals.choosing import Choices
from ..signals.sets import first_windows, locations, open_data, windows_for
from ..signals.windows import Windows
from .experiment import UPPER_LIMIT, Experiment, Pair, Trial
from .metrics import METRICS
from .spreadsheet import inert
from .trial import Sets, run_trial

_GROUPED_BY = ("pair", "method", "varied", "share", "protocol", "scored_windows_adapted_to")


@dataclass(frozen=True)
class Comparison:
    runs: list[dict[str, Any]]
    spectra: dict[str, dict[str, list[float]]]  # of each pair's two domains

    def rows(self) -> list[dict[str, Any]]:
        """Each metric's mean and sample deviation over the seeds."""
        groups: dict[tuple, list] = {}
        for run in self.runs:
            groups.setdefault(tuple(run[key] for key in _GROUPED_BY), []).append(run)
        rows = []
        for key, runs in groups.items():
            row = dict(zip(_GROUPED_BY, key, strict=True)) | {"seeds": len(runs)}
            for metric in METRICS:
                values = [run[metric] for run in runs]
                row |= {
                    metric: float(np.mean(values)),
                    f"{metric}_std": float(np.std(values, ddof=1)) if runs[1:] else None,
                }
            rows.append(row)
        return rows

    def as_dict(self) -> dict[str, Any]:
        return {
            "results": self.rows(),
            "runs": [{k: v for k, v in run.items() if k != "features"} for run in self.runs],
        }

    def as_csv(self) -> str:
        text, rows = io.StringIO(), self.rows()
        csv.writer(text).writerows([rows[0].keys(), *(map(inert, row.values()) for row in rows)])
        return text.getvalue()


def _load(pair: Pair, choices: Choices | None, read: ReadOptions, need_answers: bool) -> Sets:
    source, preprocessing = first_windows(pair.source, choices, read)
    require_examples(source)
    truth = windows_for(preprocessing, pair.truth, True, read).named_as(source.emitters)
    answers = None
    if need_answers:
        try:
            answers = windows_for(preprocessing, pair.target, True, read).named_as(source.emitters)
        except InputError:
            log.info("The target has no labels, so the upper limit is cross-validated on the truth")
    # Trained on the very windows that score it, the upper limit would mean nothing.
    answers = None if answers and _share_windows(answers, truth) else answers
    return Sets(
        preprocessing,
        source,
        windows_for(preprocessing, pair.target, False, read),
        truth,
        answers,
    )


def _share_windows(first: Windows, second: Windows) -> bool:
    return not {row[:32].tobytes() for row in first.samples}.isdisjoint(
        row[:32].tobytes() for row in second.samples
    )


def _digest(sets: Sets) -> str:
    digest = hashlib.sha256(repr((sets.preprocessing, sets.source.emitters)).encode())
    for windows in (sets.source, sets.target, sets.truth, sets.answers):
        for array in (
            (windows.samples, windows.labels, windows.takes, windows.bursts) if windows else ()
        ):
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _protocol(arch: str, trial: Trial) -> str:
    if trial.method == "auto":
        return "ours: default train, then auto"
    settings = trial.settings
    ours = ["augment"] if settings.augment else []
    ours += [f"crops of {settings.crop}"] if settings.crop and arch in CONVOLUTIONAL else []
    protocol = f"papers' with {' and '.join(ours)}" if ours else "papers'"
    return f"{protocol}: joint training from scratch, {arch}, {settings.epochs} epochs"


def compare(
    experiment: Experiment | list[Pair],
    output: str | Path,
    *,
    choices: Choices | None = None,
    read: ReadOptions | None = None,
    compute: str = "auto",
    **fields: Any,
) -> Comparison:
    """Writes the results and the report under `output`. `fields` are those of Experiment."""
    from . import plots, report

    experiment = (
        replace(experiment, **fields)
        if isinstance(experiment, Experiment)
        else Experiment(experiment, **fields)
    )
    trials, folder, arch = experiment.trials(), Path(output), experiment.arch
    with blaming(folder, "cannot be made a folder"):
        (folder / "runs").mkdir(parents=True, exist_ok=True)
    for file, kind in (
        ("results.json", RESULTS),
        ("results.csv", RESULTS),
        ("report.html", REPORT),
    ):
        check_output(folder / file, kind)
    for pair in experiment.pairs:  # a mistyped path should not wait for hours of training
        for data, labelled in ((pair.source, True), (pair.target, False), (pair.truth, True)):
            if not isinstance(data, Windows):
                open_data(data, labelled, read or ReadOptions())

    runs, spectra, loaded = [], {}, None
    for index, trial in track(
        [(n, one) for n in range(len(experiment.pairs)) for one in trials], "Comparing"
    ):
        if loaded != index:
            loaded, pair = index, experiment.pairs[index]
            sets = _load(
                pair,
                choices,
                read or ReadOptions(),
                any(one.method == UPPER_LIMIT for one in trials),
            )
            name = pair.name or locations(pair.target)[0]
            name += f" ({index + 1})" if name in spectra else ""
            digest, transductive = _digest(sets), _share_windows(sets.target, sets.truth)
            spectra[name] = plots.spectra_of(source=sets.source, target=sets.target)
        weights = (
            [value.tolist() for value in arch.state_dict().values()]
            if not isinstance(arch, str)
            else []
        )
        recipe = (
            digest,
            repr(arch),
            weights,
            trial.method,
            trial.share,
            trial.seed,
            trial.settings,
        )
        path = folder / "runs" / f"{hashlib.sha256(repr(recipe).encode()).hexdigest()[:20]}.json"
        if not path.exists():
            with threads_for(arch):
                result, features = run_trial(
                    arch, sets, trial, Run(trial.seed, compute, path.with_suffix(".checkpoints"))
                )
            write_atomically(path, json.dumps(result | {"features": features.as_dict()}))
            shutil.rmtree(path.with_suffix(".checkpoints"), ignore_errors=True)
            log.info(
                "%s, %s, seed %d: accuracy %.4f", name, trial.method, trial.seed, result["accuracy"]
            )
        about = {
            "pair": name,
            "method": trial.method,
            "varied": ", ".join(f"{key}={value}" for key, value in trial.varied.items()),
            "share": trial.share,
            "protocol": _protocol(arch if isinstance(arch, str) else "custom", trial),
            "scored_windows_adapted_to": transductive,
            "seed": trial.seed,
            "settings": asdict(trial.settings) if trial.method != "auto" else None,
        }
        with blaming(path, "is damaged, so delete it", ValueError):
            runs.append(about | json.loads(path.read_bytes()))

    comparison = Comparison(runs, spectra)
    write_atomically(folder / "results.json", json.dumps(comparison.as_dict(), indent=1))
    write_atomically(folder / "results.csv", comparison.as_csv())
    write_atomically(folder / "report.html", report.of_comparison(comparison.rows(), runs, spectra))
    return comparison
