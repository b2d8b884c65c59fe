"""int8 convolutions, used only where a model proves that they decide as its float ones do."""

import logging
import tempfile
from pathlib import Path

import numpy as np
import onnx

from ..dsp import as_floats, normalize
from ..model.engine import Runner, leads, onnx_runner, with_second_opinion
from ..progress import log

_AGREEMENT, _FEWEST_PROOFS, _MOST_PROOFS = 0.995, 200, 1000
_CALIBRATION_WINDOWS, _FITTED_WINDOWS = 64, 256
_MOST_REPEATED = 0.4  # past this share of windows run twice, int8 saves nothing


def _quantized(graph: bytes, windows: np.ndarray) -> onnx.ModelProto:
    from onnxruntime import quantization

    class Examples(quantization.CalibrationDataReader):
        batches = iter(np.array_split(windows, 8))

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
        return onnx.load(path)


def _logits(run: Runner, windows: np.ndarray) -> np.ndarray:
    return np.concatenate(
        [run(batch)[0] for batch in np.array_split(windows, len(windows) // 4 or 1)]
    )


def proven_int8(graph: bytes, seen: np.ndarray, held_out: np.ndarray) -> tuple[bytes, float]:
    """An int8 graph, and the lead below which a window is run again in float; or no graph.

    The statistics stay in float, so where the name holds, the unknown threshold does too.
    """
    if len(held_out) < _FEWEST_PROOFS:
        return b"", 0.0
    seen, proofs = (
        as_floats(normalize(windows[:: len(windows) // most + 1]))
        for windows, most in ((seen, _FITTED_WINDOWS), (held_out, _MOST_PROOFS))
    )
    exact, model = (
        onnx_runner(graph),
        _quantized(graph, seen[:: len(seen) // _CALIBRATION_WINDOWS + 1]),
    )
    errors = _logits(onnx_runner(model.SerializeToString()), seen) - _logits(exact, seen)
    # Rounded weights move every window alike, which the last bias can take back.
    last = next(node for node in model.graph.node if "logits" in node.output)
    bias = next(tensor for tensor in model.graph.initializer if tensor.name == last.input[2])
    bias.CopyFrom(
        onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(bias) - errors.mean(0), bias.name)
    )
    margin = float(np.quantile(np.ptp(errors - errors.mean(0), axis=1), 0.75))

    reduced = model.SerializeToString()
    quick = onnx_runner(reduced)
    repeated = np.mean(leads(_logits(quick, proofs)) < margin)
    names = [
        _logits(run, proofs).argmax(1) for run in (exact, with_second_opinion(quick, exact, margin))
    ]
    agreement = np.mean(names[0] == names[1])
    proven = agreement >= _AGREEMENT and repeated <= _MOST_REPEATED
    log.info(
        "int8 agrees on %.1f%% of held-out windows, with %.1f%% run again in float; serving %s",
        100 * agreement,
        100 * repeated,
        "int8" if proven else "float",
    )
    return (reduced, margin) if proven else (b"", 0.0)
