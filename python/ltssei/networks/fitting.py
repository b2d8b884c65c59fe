"""The steps that training, adapting and enrolling share: from examples to a finished model."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import torch

from ..gallery import scatter
from ..gallery.tally import NameCounts
from ..gallery.window_gallery import Gallery
from ..model.decisions import judge
from ..model.file import Calibration, Model, Provenance
from ..settings import Settings
from ..signals.preprocessing import Preprocessing
from ..signals.windows import Windows
from .dataset import Dataset
from .export import graph_of, weights_of
from .networks import Network, Whiten
from .open_set import MOST_WRONG, calibrate, fit_gallery, separating_directions, unlimited_gallery
from .quantize import FEWEST_PROOFS, proven_int8
from .trainer import History, Run, fit_supervised

FOLDS, HELD_OUT = 4, 0
_EXEMPLARS, _EXEMPLARS_IN_ALL = 512, 32768  # rows of an emitter, and of a model: 20 MB
LEAST_RIGHT = 0.85  # share of held-out decisions that a trusted model names rightly
# A gallery's limit, as a quantile of held-out runs' distances and a factor on that. An adapted
# model has seen the conditions that it will serve in, so it needs less slack.
_KNOWN_LIMIT, _ADAPTED_LIMIT, _FITTED_LIMIT = (0.97, 2.0), (0.97, 1.5), (0.8, 1.5)


@dataclass(frozen=True)
class Examples:
    varied: Dataset  # to learn from
    exact: Dataset  # without drift
    recorded: Dataset  # as they are, in runs as long as a decision's
    strangers: np.ndarray  # the covariance of made-up emitters
    kept: Dataset | None = None  # what the exemplars come from, if not from `varied`
    strays: Dataset | None = None  # recorded, and scored like the rest, but not learned
    later: Dataset | None = None  # held out, and changed as a later day may change them
    few_paths: bool = False  # so that held-out recordings alone would overstate the confidence

    @property
    def held_out(self) -> Dataset:
        everything = self.recorded + self.strays if self.strays else self.recorded
        return everything[everything.folds == HELD_OUT]


def good_enough(decisions: NameCounts) -> bool:
    """Whether a model that decides so on held-out recordings can be trusted."""
    return decisions.share("right") >= LEAST_RIGHT and decisions.share("wrong") <= MOST_WRONG


def folds_of(
    windows: Windows, preprocessing: Preprocessing, seed: int, count: int = FOLDS
) -> np.ndarray:
    return windows.folds(count, preprocessing.slicing.overlap, np.random.default_rng(seed))


def fit_whitening(
    network: Network, dataset: Dataset, strangers: np.ndarray, windows: int, augmented: bool
) -> None:
    # Without augmentation nothing shows which narrow directions are stable, so none is believed.
    windows = windows if augmented else 1
    for layer in network.modules():
        if isinstance(layer, Whiten):
            layer.centre.copy_(torch.from_numpy(dataset.statistics.mean(0)))
            layer.basis.copy_(
                torch.from_numpy(separating_directions(dataset, strangers, windows).copy())
            )


@dataclass(frozen=True)
class Validation:
    history: History
    held_out: Dataset
    logits: np.ndarray  # of each held-out window

    @property
    def accuracy(self) -> float | None:
        """That of single windows' best guesses."""
        if not len(self.held_out):
            return None
        return float(np.mean(self.held_out.labels == self.logits.argmax(1)))


def _logits(network: Network, dataset: Dataset) -> np.ndarray:
    if not len(dataset):
        return np.zeros((0, cast(torch.nn.Linear, network.classifier[-1]).out_features))
    return network.features(dataset.inputs(network))[1]


def validate(network: Network, held_out: Dataset, history: History) -> Validation:
    return Validation(history, held_out, _logits(network, held_out))


def not_held_out(dataset: Dataset) -> Dataset:
    others = (dataset.folds != HELD_OUT) & (dataset.folds >= 0)
    # An emitter too small to have other folds must still be learned.
    return dataset[others | ~np.isin(dataset.labels, dataset.labels[others])]


def learn(
    network: Network,
    examples: Examples,
    settings: Settings,
    run: Run,
    harsher: Dataset | None = None,
) -> Validation:
    """Trains without the held-out fold, so that its scores are those of the network that is saved.

    `harsher` examples teach the network, but do not widen what counts as a known emitter.
    """
    seen = not_held_out(examples.varied + harsher if harsher else examples.varied)
    fit_whitening(network, seen, examples.strangers, len(examples.recorded), settings.augment)
    history = fit_supervised(network, seen.inputs(network), seen.labels, settings, run)
    return validate(network, examples.held_out, history)


def exemplars_of(network: Network, dataset: Dataset, share: int) -> dict[str, np.ndarray]:
    turn = np.random.default_rng(0).permutation(dataset.runs.max() + 1)[
        dataset.runs
    ]  # whole runs, shuffled
    order = np.argsort(turn, kind="stable")
    kept = dataset[
        np.concatenate(
            [order[dataset.labels[order] == label][:share] for label in np.unique(dataset.labels)]
        )
    ]
    exemplars = {
        "statistics": kept.statistics.astype(np.float32),
        "labels": kept.labels,
        "runs": kept.runs,
    }
    if not network.on_statistics:
        exemplars["shallow"] = network.features(kept.inputs(network))[0]
    return exemplars


def concluded(model: Model, **changes: Any) -> Model:
    """The model with those fields of its provenance replaced."""
    return replace(model, provenance=replace(model.provenance, **changes))


def _runs(validation: Validation) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each held-out run's mean logits, mean statistics and length, and each window's run."""
    logits, counts, member = scatter.group_means(validation.logits, validation.held_out.runs)
    return logits, scatter.group_means(validation.held_out.statistics, member)[0], counts, member


def _calibration(
    network: Network, validation: Validation, gallery: Gallery, examples: Examples
) -> Calibration:
    dataset, logits = validation.held_out, validation.logits
    if len(dataset):
        # What the gallery turns away gets no name, so a neighbour's bursts cost the rest nothing.
        means, statistics, counts, member = _runs(validation)
        near = (gallery.distances(statistics, means.argmax(1), counts) <= 1)[member]
        dataset, logits = dataset[near], logits[near]
    calibration = calibrate(logits, dataset)
    if later := examples.later:
        # The bar must also hold once paths and carriers have changed.
        both = calibrate(np.r_[logits, _logits(network, later)], dataset + later)
        bar = max(both.least_confidence, calibration.least_confidence)
        return replace(both if examples.few_paths else calibration, least_confidence=bar)
    return calibration


def _decisions(model: Model, validation: Validation) -> NameCounts:
    decisions, names = NameCounts(), model.emitters
    if not len(validation.held_out):
        return decisions
    logits, statistics, counts, member = _runs(validation)
    verdicts = judge(model, logits, statistics, counts)
    truths = scatter.first_of_each(validation.held_out.labels, member)
    for truth, label, far in zip(truths, verdicts.labels, verdicts.strangeness > 1, strict=True):
        decisions.add(names[truth], None if far else names[label])
    return decisions


def finish(
    network: Network,
    examples: Examples,
    validation: Validation,
    emitters: list[str],
    preprocessing: Preprocessing,
    source_tuning: float,
    origin: Provenance,
) -> tuple[Model, NameCounts]:
    """The model, and how it decides on what was held out."""
    front, graph, strangers = network.front, graph_of(network), examples.strangers
    limit = _ADAPTED_LIMIT if origin.adapted_from else _KNOWN_LIMIT
    known = fit_gallery(examples.varied, examples.recorded, strangers, *limit)
    unseen = unlimited_gallery(not_held_out(examples.varied), strangers, len(examples.recorded))
    unseen = replace(unseen, limit=known.limit)
    parts = np.random.default_rng(0).normal(size=(64, front.window, 2)).astype(np.float32)
    noise: np.ndarray = parts[..., 0] if front.real else parts.view(np.complex64)[..., 0]
    reduced, margin = b"", 0.0
    if network.convolutional:
        proofs = examples.held_out.windows
        if len(proofs) < FEWEST_PROOFS:  # a small set makes up the number with changed copies
            proofs = np.r_[proofs, examples.varied.windows[examples.varied.folds == HELD_OUT]]
        seen = not_held_out(examples.varied).windows
        reduced, margin = proven_int8(graph, front.moments, seen, proofs)
    share = min(_EXEMPLARS, _EXEMPLARS_IN_ALL // len(emitters))
    model = Model(
        emitters,
        preprocessing,
        network.arch,
        front.tuning,
        source_tuning,
        _calibration(network, validation, unseen, examples),
        origin,
        known=known,
        fitted=fit_gallery(examples.exact, examples.recorded, strangers, *_FITTED_LIMIT),
        noise=front.measure(noise).mean(0),
        exemplars=exemplars_of(network, examples.kept or examples.varied, share),
        graph=graph,
        weights=weights_of(network),
        graph_int8=reduced,
        int8_margin=margin,
    )
    return model, _decisions(replace(model, known=unseen), validation)
