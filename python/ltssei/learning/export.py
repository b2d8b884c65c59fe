"""Between a PyTorch network and the bytes in a model file."""

import io
import logging
import tempfile
import warnings
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import nn

from ..dsp import as_floats, normalize
from ..errors import InputError, blaming
from ..model.engine import Outputs, Runner, onnx_runner
from ..model.file import Model
from ..progress import log
from .networks import FrontEnd, Network
from .trainer import Run

_AGREEMENT, _FEWEST_PROOFS, _MOST_PROOFS = 0.995, 200, 1000
_CALIBRATION_WINDOWS = 64


def weights_of(network: Network) -> bytes:
    return safetensors.torch.save({name: value.contiguous() for name, value in network.state_dict().items()})


def network_of(model: Model, front: FrontEnd | None = None, extractor: nn.Module | None = None) -> Network:
    if model.arch == "custom" and extractor is None:
        raise InputError("this model has a custom extractor: pass it as `extractor` in Python")
    slicing = model.preprocessing.slicing
    front = front or FrontEnd(slicing.window, slicing.real, model.tuning)
    with torch.random.fork_rng([]):
        network = Network(model.arch if extractor is None else extractor, front, len(model.emitters))
    with blaming("the model", "its weights do not fit its network", RuntimeError, safetensors.SafetensorError):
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


def _quantized(graph: bytes, windows: np.ndarray) -> bytes:
    import onnx
    from onnxruntime import quantization

    class Examples(quantization.CalibrationDataReader):
        batches = iter(np.array_split(as_floats(normalize(windows)), 8))

        def get_next(self) -> dict | None:
            return next(({"windows": batch} for batch in self.batches), None)

    model = onnx.load_from_string(graph)
    for first, second in zip(model.graph.node, model.graph.node[1:], strict=False):
        # ReLU before the pool is the same sum, and folds into an integer convolution for free.
        if (first.op_type, second.op_type) == ("MaxPool", "Relu"):
            first.op_type, second.op_type = second.op_type, first.op_type
            second.attribute.extend(first.attribute)
            del first.attribute[:]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "int8.onnx"
        logging.disable(logging.WARNING)  # it advises on the root logger
        try:
            quantization.quantize_static(
                model,
                path,
                Examples(),
                quant_format=quantization.QuantFormat.QOperator,
                op_types_to_quantize=["Conv", "Relu", "MaxPool"],
                per_channel=True,
                reduce_range=True,  # 7-bit weights, or AVX2 without VNNI would saturate
                activation_type=quantization.QuantType.QUInt8,
            )
        finally:
            logging.disable(logging.NOTSET)
        return path.read_bytes()


def proven_int8(network: Network, graph: bytes, seen: np.ndarray, held_out: np.ndarray) -> bytes:
    """An int8 graph, if it names held-out windows as the float one does; else nothing.

    The statistics stay in float, so with the same name the unknown threshold holds too.
    """
    if not network.arch.startswith("paper") or len(held_out) < _FEWEST_PROOFS:
        return b""
    reduced = _quantized(graph, seen[:: len(seen) // _CALIBRATION_WINDOWS + 1])
    proofs = as_floats(normalize(held_out[:: len(held_out) // _MOST_PROOFS + 1]))
    names = [
        np.concatenate([run(batch)[0].argmax(1) for batch in np.array_split(proofs, len(proofs) // 4)])
        for run in (onnx_runner(graph), onnx_runner(reduced))
    ]
    agreement = np.mean(names[0] == names[1])
    served = "int8" if agreement >= _AGREEMENT else "float"
    log.info("int8 agrees on %.1f%% of held-out windows, so %s is served", 100 * agreement, served)
    return reduced if agreement >= _AGREEMENT else b""


def torch_runner(model: Model, compute: str) -> Runner:
    device = Run(compute=compute).device()
    network = network_of(model).to(device)

    @torch.inference_mode()
    def run(windows: np.ndarray) -> Outputs:
        logits, statistics = network(torch.tensor(windows, device=device))
        return logits.cpu().numpy(), statistics.cpu().numpy()

    return run
