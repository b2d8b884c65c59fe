"""Adapts a network by one of the papers' methods."""

from ..model.decisions import RUN_LENGTH
from ..networks import fitting
from ..networks.changes import Changes
from ..networks.dataset import without_folds
from ..networks.fitting import Examples, Validation
from ..networks.methods import method_named
from ..networks.networks import Network
from ..networks.trainer import Run, Trainer
from ..settings import Settings
from ..signals.windows import Windows


def by_named_method(
    network: Network,
    name: str,
    source: Windows,
    target: Windows,
    examples: Examples,
    changes: Changes,
    settings: Settings,
    run: Run,
) -> Validation:
    """The paper's losses alone train here: the matched names only judge the result."""
    method = method_named(name).separated(settings.separate_norm)
    augmenting = changes if settings.augment else None
    pool, spread = without_folds(source, network, augmenting, [run.seed, 10], RUN_LENGTH)
    trainer = Trainer(network, method, settings, run, spread)
    history = trainer.fit(
        pool.inputs(network), pool.labels, network.inputs(target.samples), description="Adapting"
    )
    return fitting.validate(network, examples.recorded, history)
