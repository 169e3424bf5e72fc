"""Writing a .tflite file, one tensor and one operator at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

SCHEMA_VERSION = 3


class Steps(NamedTuple):
    """An integer stands for scale × (integer - zero). Several scales are one for each index along `axis`."""

    scales: Sequence[float]
    zero: int = 0
    axis: int = 0


@dataclass(frozen=True)
class Tensor:
    number: int
    shape: tuple[int, ...]
    kind: str  # as NumPy names it
    steps: Steps | None = None


class Writer:
    def __init__(self) -> None:
        self._graph = schema.SubGraphT(tensors=[], operators=[])
        self._buffers = [schema.BufferT()]  # the first is empty by convention
        self._codes: list[int] = []

    def tensor(self, shape: Sequence[int], kind: str, steps: Steps | None = None) -> Tensor:
        entry = schema.TensorT(shape=list(shape), type=getattr(schema.TensorType, kind.upper()))
        entry.name = str(len(self._graph.tensors))
        if steps:
            zeros = [steps.zero] * len(steps.scales)
            entry.quantization = schema.QuantizationParametersT(
                scale=list(steps.scales), zeroPoint=zeros, quantizedDimension=steps.axis
            )
        self._graph.tensors.append(entry)
        return Tensor(len(self._graph.tensors) - 1, tuple(shape), kind, steps)

    def constant(self, values: NDArray[Any], steps: Steps | None = None) -> Tensor:
        tensor = self.tensor(values.shape, values.dtype.name, steps)
        self._graph.tensors[-1].buffer = len(self._buffers)
        self._buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
        return tensor

    def operator(self, name: str, inputs: Sequence[Tensor | None], output: Tensor, options: object = None) -> Tensor:
        code = getattr(schema.BuiltinOperator, name)
        if code not in self._codes:
            self._codes.append(code)
        operator = schema.OperatorT(
            self._codes.index(code), [each.number if each else -1 for each in inputs], [output.number]
        )
        if options:
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        self._graph.operators.append(operator)
        return output

    def finish(self, inputs: Mapping[str, Tensor], outputs: Mapping[str, Tensor]) -> bytes:
        for name, tensor in (*inputs.items(), *outputs.items()):
            self._graph.tensors[tensor.number].name = name
        ends = [[schema.TensorMapT(name, each.number) for name, each in side.items()] for side in (inputs, outputs)]
        self._graph.inputs, self._graph.outputs = ([each.tensorIndex for each in side] for side in ends)
        model = schema.ModelT(
            version=SCHEMA_VERSION,
            operatorCodes=[schema.OperatorCodeT(min(code, 127), builtinCode=code) for code in self._codes],
            subgraphs=[self._graph],
            buffers=self._buffers,
            signatureDefs=[schema.SignatureDefT(*ends, "serving_default")],
        )
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())
