"""A trained network as a floating-point ONNX graph, and the uint8 ends that every finished graph gets."""

from __future__ import annotations

import copy
import logging
import warnings

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from edgeretina.arrays import Floats, Pixels
from edgeretina.training.judges import Gate, Locator
from edgeretina.training.layers import Stem
from edgeretina.training.segmenters import LightUNet

OPSET = 18
STRIDE = 4  # of every stem, and of the segmenter's heads
PACKED = "packed"
LOGIT_LIMIT = 6.3  # beyond it, a probability rounds to 0 or 255 anyway


def pack(image: Pixels) -> Floats:
    """What the stem takes: the padded picture, with each four pixels of a row as one of twelve channels.

    INT8 kernels work on four channels at a time, so this is three times faster than RGB, and in memory it is free.
    """
    padded = np.pad(image, [(STRIDE // 2,) * 2] * 2 + [(0, 0)])
    return padded.reshape(1, len(padded), -1, 3 * STRIDE).transpose(0, 3, 1, 2).astype(np.float32)


def _packed_stem(stem: Stem) -> nn.Module:
    weight, bias = stem.fused()
    packed = nn.Conv2d(3 * STRIDE, len(weight), (2 * STRIDE, 2), stride=(STRIDE, 1))
    # (filter, colour, row, column) to (filter, column in its four × colour, row, which four)
    packed.weight = nn.Parameter(weight.unflatten(3, (2, STRIDE)).permute(0, 4, 1, 2, 3).flatten(1, 2).contiguous())
    packed.bias = nn.Parameter(bias)
    return nn.Sequential(packed, nn.ReLU())


class Deployed(nn.Module):
    """The outputs that a client reads: probabilities instead of logits, and nothing that only training needs."""

    def __init__(self, network: Locator | Gate | LightUNet) -> None:
        super().__init__()
        self.network = copy.deepcopy(network)
        self.network.register_module("stem", _packed_stem(network.stem))

    def forward(self, packed: Tensor) -> dict[str, Tensor]:
        if isinstance(self.network, LightUNet):
            features = self.network.features(packed)
            heads = self.network.heads.items()
            return {name: head(features).clamp(-LOGIT_LIMIT, LOGIT_LIMIT).sigmoid() for name, head in heads}
        raw = self.network(packed)
        if isinstance(self.network, Locator):
            return {"found": raw["found"].sigmoid()} | {name: raw[name] for name in ("box", "circle", "off_centre")}
        pattern = raw["pattern"].sigmoid()
        pattern = pattern - functional.avg_pool2d(pattern[None], 5, 1, 2)[0]
        pattern = pattern / (pattern.square().sum() + 1e-3).sqrt()
        return {name: raw[name].sigmoid() for name in Gate.VERDICTS} | {"pattern": pattern}


def to_onnx(network: Locator | Gate | LightUNet, size_px: int) -> onnx.ModelProto:
    """Takes `pack(image)`. A segmenter gives (1, 16, size / 4, size / 4) for each output."""
    deployed, example = (
        Deployed(network).eval(),
        torch.from_numpy(pack(np.zeros((size_px, size_px, 3), np.uint8))).contiguous(),
    )
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        names = list(deployed(example))
        program = torch.onnx.export(
            deployed, (example,), input_names=[PACKED], output_names=names, opset_version=OPSET, verbose=False
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The exporter records source paths and stack traces, which do not belong in a file that gets shipped.
    graph = model.graph
    for part in (model, graph, *graph.node, *graph.value_info, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
    return model


class Ends:
    """Gives a graph its uint8 input and, for a segmenter, its uint8 maps. Quantised ends are used as they are."""

    def __init__(self, model: onnx.ModelProto, size_px: int) -> None:
        self._graph, self._side = model.graph, size_px

    def take_image(self) -> None:
        graph, side, border = self._graph, self._side, STRIDE // 2
        nodes = [
            self._node("Pad", "image", "padded", np.array([0, border, border, 0] * 2)),
            self._node("Reshape", "padded", "fours", np.array([1, side + STRIDE, side // STRIDE + 1, 3 * STRIDE])),
            self._node("Transpose", "fours", "channels", perm=[0, 3, 1, 2]),
        ]
        first = next(node for node in graph.node if PACKED in node.input)
        if first.op_type == "QuantizeLinear":  # at a scale of 1, so the pixels are its result already
            nodes[-1].output[0] = first.output[0]
            graph.node.remove(first)
        else:
            nodes.append(self._node("Cast", "channels", PACKED, to=TensorProto.FLOAT))
        for node in reversed(nodes):
            graph.node.insert(0, node)
        graph.input[0].CopyFrom(helper.make_tensor_value_info("image", TensorProto.UINT8, [1, side, side, 3]))

    def give_maps(self) -> None:
        graph, side = self._graph, self._side
        for output in graph.output:
            name = output.name
            last = next(node for node in graph.node if name in node.output)
            if last.op_type == "DequantizeLinear":  # from steps of 1/255
                levels = last.input[0]
                graph.node.remove(last)
            else:
                last.output[0], levels = f"{name}/float", f"{name}/levels"
                graph.node.append(self._node("QuantizeLinear", last.output[0], levels, np.array(1 / 255, np.float32)))
            # DepthToSpace, spelt so that the first transpose cancels against the runtimes' own channels-last layout.
            cells = np.array([side // STRIDE] * 2 + [STRIDE] * 2)
            graph.node.extend([
                self._node("Transpose", levels, f"{name}/channels_last", perm=[0, 2, 3, 1]),
                self._node("Reshape", f"{name}/channels_last", f"{name}/cells", cells),
                self._node("Transpose", f"{name}/cells", f"{name}/rows", perm=[0, 2, 1, 3]),
                self._node("Reshape", f"{name}/rows", name, np.array([side, side])),
            ])  # fmt: skip
            output.CopyFrom(helper.make_tensor_value_info(name, TensorProto.UINT8, [side, side]))

    def _node(
        self, kind: str, source: str, target: str, constant: Floats | None = None, **attributes: object
    ) -> onnx.NodeProto:
        inputs = [source]
        if constant is not None:
            inputs.append(f"{target}/constant")
            self._graph.initializer.append(numpy_helper.from_array(constant, inputs[-1]))
        return helper.make_node(kind, inputs, [target], target, **attributes)  # type: ignore[arg-type]
