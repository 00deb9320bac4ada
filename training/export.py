"""From trained weights to the 8-bit ONNX files that Acinus ships."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from training.fit import Supply, darkness

CALIBRATION_CROPS = 120


class _ChannelsLast(nn.Module):
    def __init__(self, net: nn.Module) -> None:
        super().__init__()
        self.net = net

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        return tuple(output.permute(0, 2, 3, 1) for output in self.net(image))


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, supply: Supply) -> None:
        self.crops = (supply()["image"][None] for _ in range(CALIBRATION_CROPS))

    def get_next(self) -> dict[str, np.ndarray] | None:
        crop = next(self.crops, None)
        return None if crop is None else {"image": darkness(torch.from_numpy(crop)).contiguous().numpy()}


def export(net: nn.Module, supply: Supply, out: Path) -> None:
    """Write a model that takes 255 − RGB as bytes (1, height, width, 3), and gives channels last."""
    with tempfile.TemporaryDirectory() as folder:
        exact, rounded = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        torch.onnx.export(
            _ChannelsLast(net).cpu().eval(),
            (torch.zeros(1, 3, 64, 64),),
            exact,
            input_names=["image"],
            output_names=list(net.outputs),
            dynamic_axes={"image": {2: "height", 3: "width"}},
            opset_version=17,
            dynamo=False,
        )
        quantization.quantize_static(
            exact,
            rounded,
            _Calibration(supply),
            quant_format=quantization.QuantFormat.QOperator,
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # 8-bit weights overflow on processors without VNNI
            extra_options={
                "CalibMovingAverage": True,
                "TensorQuantOverrides": {
                    "image": [{"scale": np.array(1 / 64, np.float32), "zero_point": np.array(0, np.uint8)}]
                },
            },
        )
        onnx.save(_with_byte_input(onnx.load(rounded)), out)


def _with_byte_input(model: onnx.ModelProto) -> onnx.ModelProto:
    """Darkness is already in steps of 1/64, so the step that would round it to bytes only reorders it."""
    graph = model.graph
    (rounding,) = (node for node in graph.node if "image" in node.input)
    rounding.CopyFrom(onnx.helper.make_node("Transpose", ["image"], rounding.output, perm=[0, 3, 1, 2]))
    pixels = onnx.helper.make_tensor_value_info("image", onnx.TensorProto.UINT8, [1, "height", "width", 3])
    graph.input[0].CopyFrom(pixels)
    return model
