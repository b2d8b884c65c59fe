"""The recipe behind `ltssei-adapt`."""

from dataclasses import replace
from typing import Any

import numpy as np
from torch import nn

from ..errors import InputError
from ..model.decisions import RUN_LENGTH
from ..model.file import Model, Provenance
from ..recordings.windows import UNLABELLED, Windows
from ..settings import Settings
from . import assembly, evidence, scatter
from .alignment import Alignment, align
from .assembly import Examples, Lesson, Outcome
from .augment import DRIFT, STEADY, Spread
from .export import network_of
from .methods import method_named
from .networks import FrontEnd, Network
from .pool import Pool, as_recorded, draw, pool_size, remembered
from .trainer import Run, Trainer, seeded

_SAME_CAMPAIGN = Spread(echo=0.015, carrier=1.2e-4, noise=0.04, mildest=0.2)
_HALF_WEIGHT = 50  # target windows of an emitter that count as much as its whole source
_FEWEST_WINDOWS = 8
_KEPT = "Chose to keep the unadapted model, as the safer one."


def _first(pool: Pool, counts: np.ndarray) -> Pool:
    """About counts[label] rows of each emitter."""
    place = np.zeros(len(pool), int)
    for label in np.unique(pool.labels):
        place[pool.labels == label] = np.arange(np.sum(pool.labels == label))
    return pool[place < counts[pool.labels]]


def _examples(
    model: Model, found: Alignment, named: Windows, network: Network, seed: int
) -> Examples:
    """The named target, topped up from the source for emitters that were heard little or never."""
    front, source, samples = found.front, found.source, not network.on_statistics
    size, emitters = pool_size(len(model.emitters)), len(model.emitters)
    heard = np.bincount(named.labels, minlength=emitters)
    from_source = size * _HALF_WEIGHT // (heard + _HALF_WEIGHT)

    def moved(pool: Pool) -> Pool:
        return replace(pool, statistics=pool.statistics + found.match.offset)

    folds = assembly.folds_of(source, model.preprocessing, seed)
    varied = moved(
        _first(
            draw(source, front, DRIFT, from_source.max(), [seed, 7], folds, samples), from_source
        )
    )
    if len(unrecorded := np.setdiff1d(np.arange(emitters), source.labels)):
        kept = remembered(model)
        shifts = found.expected.means - scatter.group_means(kept.statistics, kept.labels)[0]
        kept = moved(replace(kept, statistics=kept.statistics + shifts[kept.labels]))
        varied += _first(kept[np.isin(kept.labels, unrecorded)], from_source)
    # Nothing shows how the unheard have drifted, so they are given twice what the others had.
    unheard = heard[varied.labels] == 0
    drift = 2 * (found.expected.drift * max(1, np.median(found.match.misfits)) + found.match.doubt)
    moves = np.random.default_rng(seed).multivariate_normal(
        0 * drift[0], drift, varied.runs.max() + 1, method="eigh", check_valid="ignore"
    )
    varied.statistics[unheard] += moves[varied.runs[unheard]]
    exact = replace(varied, windows=varied.windows[:, :0])[unheard]
    if not len(named):
        recorded = moved(as_recorded(source, front, folds, RUN_LENGTH, samples))
        return Examples(varied, exact, recorded, found.expected.strangers)

    folds = assembly.folds_of(named, model.preprocessing, seed)
    varied += _first(
        draw(named, front, _SAME_CAMPAIGN, size, [seed, 8], folds, samples), size - from_source
    )
    exact += draw(named, front, STEADY, size // 2, [seed, 9], folds)
    return Examples(
        varied,
        exact,
        as_recorded(named, front, folds, RUN_LENGTH, samples),
        found.expected.strangers,
    )


def _by_named_method(
    network: Network,
    name: str,
    source: Windows,
    target: Windows,
    examples: Examples,
    settings: Settings,
    run: Run,
) -> Lesson:
    """The paper's losses alone train here: the matched names only judge the result."""
    method, front = method_named(name), network.front
    if settings.separate_norm and method.uses_target:
        method = replace(method, separate_norm=True)
    samples, no_folds = not network.on_statistics, np.zeros(len(source), int)
    if settings.augment:
        pool = draw(
            source, front, DRIFT, pool_size(len(source.emitters)), [run.seed, 10], no_folds, samples
        )
    else:
        pool = as_recorded(source, front, no_folds, RUN_LENGTH, samples)
    trainer = Trainer(network, method, settings, run)
    history = trainer.fit(
        pool.inputs(network), pool.labels, network.inputs(target.samples), description="Adapting"
    )
    return assembly.examine(network, examples.recorded, history)


def adapt(
    model: Model,
    source: Windows,
    target: Windows,
    labelled: Windows | None,
    method: str,
    settings: Settings,
    run: Run,
    sources: list[str],
    extractor: nn.Module | None = None,
) -> Outcome:
    names, slicing = model.emitters, model.preprocessing.slicing
    source, target = source.named_as(names), target.without_labels().named_as(names)
    domains = source.thinned(1000), source.thinned(1000), target.thinned(1000)
    if len(target) < _FEWEST_WINDOWS:
        raise InputError(
            f"the target gives {len(target)} window(s); collect at least {_FEWEST_WINDOWS}"
        )
    missing = ", ".join(name for label, name in enumerate(names) if label not in source.labels)
    if missing and (method != "auto" or model.arch != "default"):
        raise InputError(
            f"the source has no recordings of {missing}; add them with another --source"
        )
    if labelled is not None:
        target += labelled.named_as(names)

    def origin(doubts: list[str], *notes: str) -> Provenance:
        return assembly.provenance(
            method,
            run.seed,
            settings.augment,
            sources,
            trusted=not doubts,
            held_out_accuracy=None,  # there are no labels to measure it by
            notes=[*notes, evidence.conclusion(doubts)],
            adapted_from=model.id,
        )

    before = evidence.Unadapted.ask(model, target)
    details: dict[str, Any] = {
        "changed": False,
        "target_windows": len(target),
        "noise_windows": int(before.noise.sum()),
    }
    if (~before.noise).sum() < _FEWEST_WINDOWS:
        doubts = ["the target is bare noise"]
        return Outcome(
            replace(model, provenance=origin(doubts, _KEPT)),
            [],
            details | {"doubts": doubts},
            domains,
        )
    if before.noise.any():
        target, before = target[~before.noise], before[~before.noise]

    kept = remembered(model)
    source_front = FrontEnd(slicing.window, slicing.real, model.source_tuning)
    accounts = align(
        source, target, source_front, scatter.group_means(kept.statistics, kept.labels)[0], run.seed
    )
    found = accounts[-1]
    domains = domains[0], found.source.thinned(1000), domains[2]
    doubts = evidence.doubts_about_names(accounts, before, names)
    labels = np.where(found.match.margins >= evidence.USABLE_MARGIN, found.match.labels, UNLABELLED)
    labels[~evidence.heard(labels, len(names))[labels]] = UNLABELLED
    named = replace(target, labels=labels)[labels != UNLABELLED]

    if method == "auto" and model.arch == "default":
        with seeded(run.seed):
            network = Network(model.arch, found.front, len(names))
    else:
        network = network_of(model, found.front, extractor)
    examples = _examples(model, found, named, network, run.seed)
    if method == "auto":
        lesson = assembly.learn(network, examples, settings, run)
        choice = "Chose to retrain on the target, named by matching it to the source."
    else:
        if settings.emulate_receiver:
            source = found.source
        elif found.front.tuning != source_front.tuning:
            network = network_of(model, source_front, extractor)
            examples = _examples(
                model, replace(found, front=source_front), named, network, run.seed
            )
        given = labelled.named_as(names) if labelled is not None else source[:0]
        lesson = _by_named_method(network, method, source + given, target, examples, settings, run)
        choice = f"Adapted with {method}."

    doubts += evidence.doubts_about_accuracy(lesson.accuracy if len(named) else None)
    # With poor evidence, a model that still recognises most of what it hears is the safer one.
    unchanged = bool(
        method == "auto" and doubts and before.accepted.mean() >= min(0.6, len(named) / len(target))
    )
    notes = [
        _KEPT if unchanged else choice,
        evidence.describe_receiver(found, model.preprocessing.window_rate),
    ]
    notes += [] if unchanged else evidence.describe_emitters(labels, before, names)
    notes += (
        [f"The source has no recordings of {missing}, so the model's memory stood in."]
        if missing
        else []
    )
    details |= {"changed": not unchanged, "doubts": doubts}
    details["shares"] = {name: float(np.mean(labels == label)) for label, name in enumerate(names)}
    if unchanged:
        return Outcome(
            replace(model, provenance=origin(doubts, *notes)), lesson.history, details, domains
        )
    adapted = assembly.finish(
        network,
        examples,
        lesson,
        names,
        model.preprocessing,
        model.source_tuning,
        origin(doubts, *notes),
    )
    return Outcome(adapted, lesson.history, details, domains)
