import socket
import subprocess
import sys

import numpy as np
import pytest
import safetensors.torch
import torch
from gnuradio.ltssei.errors import InputError
from gnuradio.ltssei.networks.augment import Spread
from gnuradio.ltssei.networks.batches import Batches
from gnuradio.ltssei.networks.methods import METHODS, method_named
from gnuradio.ltssei.networks.networks import DomainNorm, FrontEnd, Network, PairPool
from gnuradio.ltssei.networks.trainer import Run, Trainer, seeded
from gnuradio.ltssei.settings import Settings
from helpers import ROOT, command, needs_cuda, noise

SETTINGS = Settings(epochs=4, batch_size=16, mixed_precision=False)
LABELS = np.arange(48) % 3


def made(arch="paper-b"):
    with seeded(0):
        network = Network(arch, FrontEnd(128, False), 3)
    return network, *(network.inputs(noise(48 * 128, seed).reshape(48, -1)) for seed in (1, 2))


def trained(method, run=None, observer=None, arch="paper-b"):
    network, source, target = made(arch)
    Trainer(network, method_named(method), SETTINGS, run or Run()).fit(
        source, LABELS, target, observer
    )
    return network.state_dict()


def same(first, second):
    return all(torch.equal(first[name], second[name]) for name in first)


def test_every_method_trains_its_own_way():
    names = [*METHODS, "mmd:shallow", "mmd:both", "lts-sei+sepbn"]
    assert len(
        {trained(name, arch="default")["classifier.0.weight"].numpy().tobytes() for name in names}
    ) == len(names)


def test_a_seed_decides_the_model_and_an_observer_cannot():
    def meddle(network):
        torch.rand(100)
        for parameter in network.parameters():
            parameter.data.zero_()
        return {"seen": 1.0}

    assert same(trained("lts-sei"), trained("lts-sei", observer=meddle))
    assert not same(trained("lts-sei"), trained("lts-sei", Run(seed=1)))


@pytest.mark.parametrize(("method", "arch"), [("lts-sei", "paper-b"), ("sepbn-dann", "default")])
def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, method, arch):
    epochs = []

    def interrupt(_):
        epochs.append(1)
        if len(epochs) == 3:
            raise KeyboardInterrupt
        return {}

    with pytest.raises(KeyboardInterrupt):
        trained(method, Run(checkpoints=tmp_path), interrupt, arch)
    assert same(
        trained(method, Run(checkpoints=tmp_path), interrupt, arch), trained(method, arch=arch)
    )
    assert len(epochs) == 5


def test_the_uniform_loss_leaves_the_discriminator_to_its_own_turn():
    network, source, target = made()
    trainer, inputs = (
        Trainer(network, METHODS["sepbn-dann"], SETTINGS, Run()),
        torch.cat([source, target]),
    )
    sum(trainer.objective(inputs, torch.from_numpy(LABELS), 1)[0].values()).backward()
    assert all(parameter.grad is None for parameter in trainer.opponent.parameters())
    before = trainer.opponent[0].weight.clone()
    trainer.step(inputs, torch.from_numpy(LABELS))
    assert not torch.equal(before, trainer.opponent[0].weight)


def test_separated_norm_keeps_each_domain_s_statistics_and_serves_the_target_s():
    norm = DomainNorm(torch.nn.BatchNorm1d(1, momentum=1))
    norm.separate()
    result = norm(torch.tensor([[1.0], [3], [100], [300]]))
    torch.testing.assert_close(result.ravel(), torch.tensor([-1.0, 1, -1, 1]))
    assert (
        norm.source.running_mean.item(),
        norm.eval()(torch.tensor([[200.0]])).item(),
    ) == pytest.approx((2, 0), abs=1e-6)


def test_a_name_s_own_batch_norm_outranks_the_setting():
    names = "dann", "dann+shared", "dann+sepbn", "sepbn-dann", "center"
    assert [
        [bool(method_named(name).separated(wanted).separate_norm) for name in names]
        for wanted in (True, False)
    ] == [[True, False, True, True, False], [False, False, True, True, False]]
    with pytest.raises(InputError, match="either"):
        method_named("dann+share")


@pytest.mark.parametrize("targets", [3, 8, 1001])
def test_even_batches_hold_the_same_mix_and_reach_every_row(targets):
    labels = torch.arange(4).repeat_interleave(10)
    source, target = (
        torch.arange(count)[:, None] * 100 + torch.arange(50) for count in (40, targets)
    )
    drawn = list(Batches(source, labels, target, 8).even(2000, np.random.default_rng(0), crop=32))
    assert {tuple(own.bincount().tolist()) for _, own in drawn} == {(2, 2, 2, 2)}
    inputs = torch.stack([one for one, _ in drawn])
    assert inputs.shape == (2000, 16, 32)
    assert torch.equal(inputs[:, :8, 0] // 1000, torch.stack([own for _, own in drawn]))
    assert len((inputs[:, 8:] // 100).unique()) == targets
    assert len((inputs % 100).unique()) == 50


@pytest.mark.parametrize("parts", [1, 2])
def test_a_spread_gives_every_row_of_both_domains_a_new_path_at_its_own_power(parts):
    row = torch.from_numpy(noise(256).view(np.float32).reshape(1, 256, 2))[..., :parts]
    source, target, labels = row.repeat(4, 1, 1), 3 * row.repeat(4, 1, 1), torch.arange(4)
    target[0] = 0
    batches = Batches(source, labels, target, 4, Spread(echo=0.2, mildest=1))
    inputs = torch.stack([one for one, _ in batches.even(3, np.random.default_rng(0))])
    wanted = torch.cat([source, target]).norm(dim=(1, 2)).expand(3, -1)
    torch.testing.assert_close(inputs.norm(dim=(2, 3)), wanted)
    heard = inputs[wanted > 0] / wanted[wanted > 0][:, None, None]
    spectra = torch.fft.rfft(heard, dim=1).abs().norm(dim=2)  # which no carrier phase changes
    assert torch.pdist(spectra).min() > 0.5


@pytest.mark.parametrize("spread", [None, Spread(echo=0.3, noise=1)])
def test_the_served_statistics_are_the_target_s_under_the_last_weights(spread):
    network, source, target = made()
    target = target[:16].cumsum(1)
    settings = Settings(epochs=1, batch_size=16, mixed_precision=False, crop=32)
    Trainer(network, METHODS["sepbn-dann"], settings, Run(), spread).fit(source, LABELS, target)
    served = network.features(target)[0]
    np.testing.assert_allclose(network.extractor.train()(target).detach(), served, atol=0.1)


@pytest.mark.parametrize("length", [8, 9])
def test_the_quick_pool_is_max_pooling_in_value_and_gradient(length):
    with seeded(0):
        x = torch.randint(3, (2, 3, 1, length)).float().requires_grad_()  # with many ties
        weights = torch.randn(2, 3, 1, 4)
    results = PairPool().train()(x), torch.nn.MaxPool2d((1, 2))(x)
    assert torch.equal(*results)
    assert torch.equal(*(torch.autograd.grad(one, x, weights)[0] for one in results))


RANK = """
import os, sys, torch, safetensors.torch
sys.path[:0] = [{tests!r}, {tests!r} + "/networks"]
from test_trainer import *
torch.distributed.init_process_group("gloo")
for name in ("lts-sei+sepbn", "sepbn-dann"):
    network, source, target = made()
    trainer = Trainer(network, method_named(name), SETTINGS, Run(compute="cpu"))
    trainer.fit(source, LABELS, target)
    state = {{key: value.contiguous() for key, value in trainer.objective.state_dict().items()}}
    safetensors.torch.save_file(state, f"{{name}}-{{os.environ['RANK']}}")
"""


def torchrun(*arguments, cwd):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    done = subprocess.run(
        ["env", "GLOO_SOCKET_IFNAME=lo", *launcher, *map(str, arguments)],
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    return done


def test_two_ranks_end_with_the_same_weights_centres_and_statistics(tmp_path):
    (tmp_path / "rank.py").write_text(RANK.format(tests=str(ROOT / "tests")))
    torchrun("rank.py", cwd=tmp_path)
    for name in ("sepbn-dann", "lts-sei+sepbn"):
        first, second = (
            safetensors.torch.load_file(tmp_path / f"{name}-{rank}") for rank in (0, 1)
        )
        assert same(first, second)
        assert first["extractor.1.served.running_mean"].any()
    assert first["centers"].any()


@pytest.mark.parametrize("compute", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_only_one_rank_writes_the_model(tmp_path, station, compute):
    options = "-o", "model", "--epochs", 2, "--window", 512, "--compute", compute
    done = torchrun(*command("train", station.truth, *options), cwd=tmp_path)
    assert done.stdout.count("Wrote model") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
