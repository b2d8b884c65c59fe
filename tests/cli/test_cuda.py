import shutil

import numpy as np
import pytest
import torch
from gnuradio import ltssei
from gnuradio.ltssei.blocks.model_swap import open_engine
from gnuradio.ltssei.model.engine import Engine
from gnuradio.ltssei.networks.export import torch_runner
from gnuradio.ltssei.networks.trainer import Run
from gnuradio.ltssei.recordings.discovery import open_recordings
from helpers import needs_cuda, refusal, run_json


@pytest.mark.parametrize("verb", ["train", "identify"])
def test_a_missing_device_is_named(station, tmp_path, monkeypatch, verb):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    arguments = {
        "train": (station.truth, "-o", tmp_path / "model", "--window", 512),
        "identify": (station.model, station.truth),
    }
    assert "no CUDA device" in refusal(verb, *arguments[verb], "--compute", "cuda")


def test_the_code_that_serves_on_cuda_agrees_on_the_processor(station):
    model = ltssei.load_model(station.adapted)
    windows = open_recordings(station.truth)[0].read(0, 120_000).reshape(-1, 4000)
    engines = Engine(model), Engine(model, runner=torch_runner(model, "cpu"))
    for wanted, found in zip(*(one.run_raw(windows) for one in engines), strict=True):
        np.testing.assert_allclose(found, wanted, atol=0.02)


@needs_cuda
def test_training_picks_the_device_by_itself():
    assert Run().device().type == "cuda"


@needs_cuda
@pytest.mark.parametrize(
    ("arch", "method"),
    [
        ("default", "auto"),
        ("paper-a", "lts-sei"),
        ("paper-b", "sepbn-dann"),
        ("phase-blind", "lts-sei"),
    ],
)
def test_a_model_made_on_cuda_repeats_and_serves_alike_on_both(station, tmp_path, arch, method):
    options = {"settings": {"epochs": 4}, "compute": "cuda"}
    torch.cuda.reset_peak_memory_stats()
    idle = torch.cuda.memory_allocated()
    first, again = (ltssei.train(station.source, arch=arch, **options).model for _ in range(2))
    assert torch.cuda.max_memory_allocated() > idle
    assert first.id == again.id
    assert first.provenance.held_out_accuracy > 0.4  # of four emitters
    adapted = ltssei.adapt(first, station.source, station.target, method=method, **options).model
    (newcomer := tmp_path / "new" / "radio-9").mkdir(parents=True)
    for file in station.strangers.glob("take-1.*"):
        shutil.copy(file, newcomer)
    enrolled = ltssei.enroll(adapted, newcomer.parent, **options).model
    assert len({first.id, adapted.id, enrolled.id}) == 3

    enrolled.save(tmp_path / "model")
    windows = open_recordings(station.truth)[0].read(0, 120_000).reshape(-1, 4000).copy()
    windows[3] = np.nan
    on_cpu, on_cuda = (open_engine(tmp_path / "model", one) for one in ("cpu", "cuda"))
    for wanted, found in zip(on_cpu.run_raw(windows), on_cuda.run_raw(windows), strict=True):
        np.testing.assert_allclose(found, wanted, atol=0.02)


@needs_cuda
def test_the_flowgraph_decides_alike_on_cuda(station):
    on_cpu, on_cuda = (
        run_json("identify", station.adapted, station.truth, station.strangers, "--compute", one)
        for one in ("cpu", "cuda")
    )
    assert len({one["emitter"] for one in on_cpu}) == 5
    assert [one["emitter"] for one in on_cuda] == [one["emitter"] for one in on_cpu]
