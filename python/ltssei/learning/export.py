"""Between a PyTorch network and the bytes in a model file."""

import io
import warnings

import numpy as np
import safetensors.torch
import torch
from torch import nn

from ..errors import InputError, blaming
from ..model.engine import Outputs, Runner
from ..model.file import Model
from .networks import FrontEnd, Network
from .trainer import Run


def weights_of(network: Network) -> bytes:
    return safetensors.torch.save(
        {name: value.contiguous() for name, value in network.state_dict().items()}
    )


def network_of(
    model: Model, front: FrontEnd | None = None, extractor: nn.Module | None = None
) -> Network:
    if model.arch == "custom" and extractor is None:
        raise InputError("this model has a custom extractor: pass it as `extractor` in Python")
    slicing = model.preprocessing.slicing
    front = front or FrontEnd(slicing.window, slicing.real, model.tuning)
    with torch.random.fork_rng([]):
        network = Network(
            model.arch if extractor is None else extractor, front, len(model.emitters)
        )
    with blaming(
        "the model", "its weights do not fit its network", RuntimeError, safetensors.SafetensorError
    ):
        network.load_state_dict(safetensors.torch.load(model.weights))
    return network.eval()


def graph_of(network: Network) -> bytes:
    graph, front = io.BytesIO(), network.front
    names = ["windows", "logits", "statistics"]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it would rather we used the exporter that takes seconds
        torch.onnx.export(
            network.eval(),
            (torch.ones(2, front.window, 2 - front.real),),
            graph,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=17,
            input_names=names[:1],
            output_names=names[1:],
            dynamic_axes={name: {0: "batch"} for name in names},
        )
    return graph.getvalue()


def torch_runner(model: Model, compute: str) -> Runner:
    device = Run(compute=compute).device()
    network = network_of(model).to(device)

    @torch.inference_mode()
    def run(windows: np.ndarray) -> Outputs:
        logits, statistics = network(torch.tensor(windows, device=device))
        return logits.cpu().numpy(), statistics.cpu().numpy()

    return run
