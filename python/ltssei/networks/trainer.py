"""The one training loop, for every method, on one process or under torchrun."""

import copy
import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, distributed, nn

from ..errors import InputError, blaming
from ..files import write_atomically
from ..progress import log, track
from ..settings import Settings
from . import losses
from .augment import Spread
from .batches import Batch, Batches
from .methods import SUPERVISED, Method
from .networks import DomainNorm, Network
from .objective import Objective, average_over_ranks

History = list[dict[str, float]]
Observer = Callable[[Network], dict[str, float]]
_MAX_GRADIENT_NORM = 5.0
_SETTLING_BATCHES = 8  # at 64 windows each, a mean is known to 4% of the spread between windows


@dataclass(frozen=True)
class Run:
    """Everything about a run that is not a hyperparameter."""

    seed: int = 0
    compute: str = "auto"
    checkpoints: Path | None = None  # a folder; a run that finds its own there resumes

    def device(self) -> torch.device:
        if self.compute == "cuda" and not torch.cuda.is_available():
            raise InputError("--compute cuda: this PyTorch sees no CUDA device; use --compute cpu")
        return torch.device(
            "cuda" if self.compute != "cpu" and torch.cuda.is_available() else "cpu"
        )


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seeds torch for a while, and leaves the caller's own random numbers as they were."""
    devices = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    with torch.random.fork_rng(devices), torch.backends.cudnn.flags(True, deterministic=True):
        torch.manual_seed(seed)
        yield


@contextmanager
def threads_for(arch: object) -> Iterator[None]:
    """The default network's operations are too small to share, and idle threads spin, which
    would starve a flowgraph beside it.
    """
    before = torch.get_num_threads()
    torch.set_num_threads(1 if arch == "default" else before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


class Trainer:
    """Trains `network` in place. It is never given the target's labels.

    With a `spread`, each step changes its windows anew. Only a network on samples can take one.
    """

    def __init__(
        self,
        network: Network,
        method: Method,
        settings: Settings,
        run: Run,
        spread: Spread | None = None,
    ) -> None:
        self.network, self.method, self.settings, self.run = network, method, settings, run
        self.spread, self.device = spread, run.device()
        for norm in self._norms() if method.separate_norm else []:
            norm.separate()
        with seeded(run.seed):
            self.objective = Objective(network, method, settings).to(self.device)
        # With the uniform loss, the discriminator takes its own turn after the others.
        self.opponent = self.objective.discriminator if method.adversary == "uniform" else None
        self.parallel: nn.Module = self.objective
        if distributed.is_initialized():
            ddp = nn.parallel.DistributedDataParallel
            own = [
                name
                for name, _ in self.objective.named_parameters()
                if name.startswith("discriminator")
            ]
            ddp._set_params_and_buffers_to_ignore_for_model(
                self.objective, own if self.opponent else []
            )
            self.parallel = ddp(self.objective, broadcast_buffers=False)
            self.opponent = self.opponent and ddp(self.opponent)
        self.parameters = list(self.objective.parameters())
        decay = settings.weight_decay
        self.optimizer = (
            torch.optim.AdamW(self.parameters, weight_decay=decay, fused=True)
            if settings.optimizer == "adam"
            else torch.optim.SGD(self.parameters, momentum=0.9, weight_decay=decay)
        )
        self.history: History = []

    def _norms(self) -> list[DomainNorm]:
        return [module for module in self.network.modules() if isinstance(module, DomainNorm)]

    def _descend(self, loss: Tensor) -> None:
        self.optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.parameters, _MAX_GRADIENT_NORM, foreach=True)
        self.optimizer.step()

    def step(self, inputs: Tensor, labels: Tensor, progress: float = 0.0) -> dict[str, Tensor]:
        self.optimizer.param_groups[0]["lr"] = self.settings.rate_at(progress)
        weight = self.settings.adversarial_weight_at(progress)
        terms, figures, shallow = self.parallel(
            inputs.to(self.device), labels.to(self.device), weight
        )
        self._descend(torch.stack(list(terms.values())).sum())
        if self.opponent:
            loss = losses.domain_loss(self.opponent(shallow))
            self._descend(loss)
            figures["domain loss"] = loss.detach()
        return figures

    @torch.no_grad()
    def _settle_norms(self, batches: Iterable[Batch]) -> None:
        """Measures batch norm's statistics afresh, under the weights as they now are.

        Running averages lag the weights, by as much as one emitter differs from the next.
        """
        norms: list[Any] = [one for norm in self._norms() for one in norm.children()]
        momenta = [norm.momentum for norm in norms]
        for norm in norms:
            norm.reset_running_stats()
            norm.momentum = None  # a plain mean
        for inputs, _ in batches if norms else ():
            self.objective.extract(inputs.to(self.device))
        for norm, momentum in zip(norms, momenta, strict=True):
            norm.momentum = momentum

    def _epoch(self, data: Batches, scored: bool) -> dict[str, float]:
        """`scored` says whether the network is used after it."""
        settings, epoch = self.settings, len(self.history)
        ranks = distributed.get_world_size() if distributed.is_initialized() else 1
        steps = -(-settings.steps_for(len(data.source)) // ranks)
        # Seeding each epoch afresh is what lets a resumed run match an unbroken one.
        rng = np.random.default_rng([self.run.seed, epoch, _rank()])
        crop = settings.crop if self.network.convolutional else 0
        batches = data.even if self.method.uses_target else data.shuffled
        drawn, sums = batches(steps, rng, crop), defaultdict(list)
        supervised, gradients = self.method == SUPERVISED, {}
        self.objective.train()
        with seeded(int(rng.integers(1 << 62))):
            for step, (inputs, labels) in enumerate(drawn):
                progress = (epoch + step / steps) / settings.epochs
                if step == steps - 1 and not supervised:
                    gradients = copy.deepcopy(self.objective).gradient_norms(
                        inputs.to(self.device),
                        labels.to(self.device),
                        settings.adversarial_weight_at(progress),
                    )
                for name, value in self.step(inputs, labels, progress).items():
                    sums[name].append(value)
            # The default network's lone norm follows inputs that are already whitened.
            if scored and not (supervised and self.network.on_statistics):
                as_served = replace(data, spread=None)
                self._settle_norms(as_served.even(min(steps, _SETTLING_BATCHES), rng))
        for norm in self._norms():
            for buffer in norm.buffers():
                average_over_ranks(buffer)
        means = {name: torch.stack(values).mean().item() for name, values in sums.items()}
        if not np.isfinite(list(means.values())).all():
            raise InputError("training diverged; lower learning_rate or the loss weights")
        return means | gradients

    def fit(
        self,
        source: Tensor,
        labels: np.ndarray,
        target: Tensor | None = None,
        observer: Observer | None = None,
        description: str = "Training",
    ) -> History:
        checkpoint = self._checkpoint_path(source, labels, target)
        if checkpoint and checkpoint.exists():
            self._restore(checkpoint)
        joint = target if self.method.uses_target else None
        data = Batches(
            source, torch.from_numpy(labels), joint, self.settings.batch_size, self.spread
        )
        for epoch in track(range(len(self.history), self.settings.epochs), description):
            record = self._epoch(data, bool(observer) or epoch == self.settings.epochs - 1)
            if observer:
                # It gets a copy, and its own random numbers, so it cannot affect the training.
                with seeded(0):
                    record |= observer(copy.deepcopy(self.network))
            self.history.append(record)
            if checkpoint and _rank() == 0:
                self._save(checkpoint)
        for norm in self._norms():
            norm.source = None
        self.network.cpu().eval()
        return self.history

    def _checkpoint_path(
        self, source: Tensor, labels: np.ndarray, target: Tensor | None
    ) -> Path | None:
        """Named after all that decides the outcome, so no other run's is ever resumed."""
        if not self.run.checkpoints:
            return None
        digest = hashlib.sha256(
            repr((self.method, self.settings, self.run.seed, self.spread)).encode()
        )
        for tensor in (
            source,
            torch.from_numpy(labels),
            target,
            *self.objective.state_dict().values(),
        ):
            if tensor is not None:
                digest.update(np.ascontiguousarray(tensor.cpu().numpy()).data)
        with blaming(self.run.checkpoints, "cannot be made a folder"):
            self.run.checkpoints.mkdir(parents=True, exist_ok=True)
        return self.run.checkpoints / f"{digest.hexdigest()[:16]}.checkpoint"

    def _save(self, path: Path) -> None:
        tensors = {f"weights/{name}": value for name, value in self.objective.state_dict().items()}
        for index, state in self.optimizer.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": value for name, value in state.items()}
        tensors = {
            name: value.cpu().clone(memory_format=torch.contiguous_format)
            for name, value in tensors.items()
        }
        write_atomically(
            path, safetensors.torch.save(tensors, {"history": json.dumps(self.history)})
        )

    def _restore(self, path: Path) -> None:
        groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
        with (
            blaming(path, "is damaged, so delete it", safetensors.SafetensorError),
            safetensors.safe_open(path, "pt") as file,
        ):
            self.history = json.loads(file.metadata()["history"])
            for key in file.keys():  # noqa: SIM118
                group, _, name = key.partition("/")
                groups[group][name] = file.get_tensor(key)
        self.objective.load_state_dict(groups.pop("weights"))
        # The fused optimiser needs each moment laid out in memory as its parameter is.
        state = {
            int(index): {
                name: torch.empty_like(self.parameters[int(index)]).copy_(value)
                if value.ndim
                else value
                for name, value in moments.items()
            }
            for index, moments in groups.items()
        }
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state})
        log.info("Resuming after epoch %d from %s", len(self.history), path)


def fit_supervised(
    network: Network, inputs: Tensor, labels: np.ndarray, settings: Settings, run: Run
) -> History:
    return Trainer(network, SUPERVISED, settings, run).fit(inputs, labels)
