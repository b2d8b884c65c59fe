"""One run of one method under the papers' protocol: joint training from scratch."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..gallery.priors import Priors
from ..networks import fitting
from ..networks.changes import Changes
from ..networks.dataset import without_folds
from ..networks.export import network_of
from ..networks.methods import SUPERVISED, method_named
from ..networks.networks import FrontEnd, Network
from ..networks.trainer import History, Run, Trainer, seeded
from ..recipes import adapt_network, train_network
from ..settings import Settings
from ..signals.preprocessing import Preprocessing
from ..signals.windows import Windows
from .experiment import UPPER_LIMIT, Trial
from .metrics import Tally
from .plots import Features

_OBSERVED_WINDOWS = 512


@dataclass(frozen=True)
class Sets:
    preprocessing: Preprocessing
    source: Windows
    target: Windows  # never labelled
    truth: Windows
    answers: Windows | None  # the target with its labels, if it has them: for the upper limit alone


def _share(windows: Windows, share: float) -> Windows:
    """The first part of each take."""
    keys = windows.takes * (len(windows.emitters) + 1) + windows.labels + 1
    keep = np.zeros(len(windows), bool)
    for key in np.unique(keys):
        rows = np.flatnonzero(keys == key)
        keep[rows[: max(1, round(share * len(rows)))]] = True
    return windows if keep.all() else windows[keep]


def from_scratch(
    arch: Any, sets: Sets, name: str, settings: Settings, run: Run, observed: bool = True
) -> tuple[Network, History]:
    """Trains by a named method. If `observed`, the history has each epoch's target accuracy."""
    slicing, source = sets.preprocessing.slicing, sets.source
    method = SUPERVISED if name == UPPER_LIMIT else method_named(name)
    method = method.separated(settings.separate_norm)
    with seeded(run.seed):
        network = Network(arch, FrontEnd(slicing.window, slicing.real), len(source.emitters))
    changes = Changes.of(Priors(), sets.preprocessing) if settings.augment else None
    pool, spread = without_folds(source, network, changes, [run.seed], run_length=1)
    fitting.fit_whitening(network, pool, np.zeros(1), len(source), settings.augment)

    shown = sets.truth.thinned(_OBSERVED_WINDOWS)
    inputs = network.inputs(shown.samples)

    def observe(copy: Network) -> dict[str, float]:
        guesses = copy.features(inputs)[1].argmax(1)
        return {"target accuracy": float(np.mean(guesses == shown.labels))}

    target = network.inputs(sets.target.samples) if method.uses_target else None
    return network, Trainer(network, method, settings, run, spread).fit(
        pool.inputs(network), pool.labels, target, observe if observed else None
    )


def run_trial(arch: Any, sets: Sets, trial: Trial, run: Run) -> tuple[dict[str, Any], Features]:
    # Every method and every share gets the steps that the whole source would give it.
    settings = replace(trial.settings, steps_per_epoch=trial.settings.steps_for(len(sets.source)))
    sets = replace(
        sets, source=_share(sets.source, trial.share), target=_share(sets.target, trial.share)
    )
    truth = sets.truth
    parts = [(sets.source, np.ones(len(truth), bool))]
    if trial.method == UPPER_LIMIT and sets.answers:
        parts = [(_share(sets.answers, trial.share), parts[0][1])]
    elif trial.method == UPPER_LIMIT:
        # The only target labels are the truth's, so each half of it is scored by the other.
        halves = truth.folds(2, sets.preprocessing.slicing.overlap, np.random.default_rng(run.seed))
        parts = [(truth[halves == 1], halves != 1), (truth[halves == 0], halves == 1)]

    logits = np.zeros((len(truth), len(truth.emitters)))
    for labelled, scored in parts:
        if trial.method == "auto":
            model = train_network.train(
                labelled, sets.preprocessing, "default", Settings(), run, []
            ).model
            outcome = adapt_network.adapt(
                model, labelled, sets.target, None, "auto", Settings(), run, []
            )
            network, history = network_of(outcome.model), outcome.history
        else:
            taught = replace(sets, source=labelled)
            network, history = from_scratch(arch, taught, trial.method, settings, run)
        if scored.any():
            logits[scored] = network.features(network.inputs(truth.samples[scored]))[1]
    scores = Tally(truth.emitters).add_all(truth.takes, truth.labels, logits).scores()
    return scores.as_dict() | {"history": history}, Features.of(network, sets.source, truth)
