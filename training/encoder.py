"""Write acinus/retrieval/dinov2.onnx: the graph of DINOv2-small, without its weights.

Run `python -m training.encoder`. Every weight is left as a named gap, to be filled at load.
"""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from acinus.retrieval import dinov2


class Graph:
    def __init__(self, shapes: dict[str, tuple[int, ...]]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.tensors = [_gap(name, shape) for name, shape in shapes.items()]

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, value: Any) -> str:
        name = f"constant{len(self.tensors)}"
        self.tensors.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def linear(self, x: str, name: str) -> str:
        weight = self.node("Transpose", f"{name}.weight")
        return self.node("Add", self.node("MatMul", x, weight), f"{name}.bias")

    def norm(self, x: str, name: str) -> str:
        return self.node("LayerNormalization", x, f"{name}.weight", f"{name}.bias", epsilon=1e-6)

    def block(self, x: str, name: str) -> str:
        y = self.norm(x, f"{name}.norm1")
        heads = [self.linear(y, f"{name}.attention.attention.{part}") for part in ("query", "key", "value")]
        y = self.node("MultiHeadAttention", *heads, num_heads=6, domain="com.microsoft")
        y = self.linear(y, f"{name}.attention.output.dense")
        x = self.node("Add", x, self.node("Mul", y, f"{name}.layer_scale1.lambda1"))
        y = self.linear(self.norm(x, f"{name}.norm2"), f"{name}.mlp.fc1")
        y = self.linear(self.node("Gelu", y, domain="com.microsoft"), f"{name}.mlp.fc2")
        return self.node("Add", x, self.node("Mul", y, f"{name}.layer_scale2.lambda1"))


def _gap(name: str, shape: tuple[int, ...]) -> TensorProto:
    tensor = TensorProto(
        name=name, dims=shape, data_type=TensorProto.FLOAT, data_location=TensorProto.EXTERNAL
    )
    tensor.external_data.add(key="location", value="model.safetensors")
    return tensor


def build(shapes: dict[str, tuple[int, ...]]) -> onnx.ModelProto:
    graph = Graph(shapes)
    patches = "embeddings.patch_embeddings.projection"
    x = graph.node("Conv", "image", f"{patches}.weight", f"{patches}.bias", strides=[dinov2.PATCH] * 2)
    x = graph.node(
        "Transpose", graph.node("Reshape", x, graph.constant([1, dinov2.WIDTH, -1])), perm=[0, 2, 1]
    )
    x = graph.node("Add", graph.node("Concat", "embeddings.cls_token", x, axis=1), dinov2.POSITIONS)
    unit, taps = graph.constant(np.ones(dinov2.WIDTH, np.float32)), []
    for block in range(1, max(dinov2.BLOCKS) + 1):
        x = graph.block(x, f"encoder.layer.{block - 1}")
        if block in dinov2.BLOCKS:
            taps.append(graph.node("LayerNormalization", x, unit, epsilon=1e-6))
    without_class_token = [graph.constant([value]) for value in (1, 2**31, 1)]
    tokens = graph.node("Slice", graph.node("Concat", *taps, axis=2), *without_class_token)
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, dinov2.SIDE, dinov2.SIDE])
    output = helper.make_tensor_value_info(tokens, TensorProto.FLOAT, None)
    return helper.make_model(
        helper.make_graph(graph.nodes, "dinov2-small", [image], [output], graph.tensors),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=9,
    )


if __name__ == "__main__":
    weights = dinov2.read_weights(dinov2.download())
    dinov2.GRAPH.write_bytes(
        build({name: array.shape for name, array in weights.items()}).SerializeToString()
    )
