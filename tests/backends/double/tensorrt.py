"""A strict stand-in for TensorRT and the CUDA runtime, for machines without an NVIDIA GPU.

Engines compute real outputs, on ONNX Runtime. Work on a stream happens only when the stream is synchronised, and every
address, size and direction is checked. Importing this puts it under the real Polygraphy's CUDA wrapper.
"""

import ctypes
import enum
import weakref

import numpy as np
import onnxruntime
import polygraphy.backend.trt
from polygraphy.cuda import cuda

__version__ = "10.3.0"
HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2
TensorIOMode = enum.Enum("TensorIOMode", "NONE INPUT OUTPUT")


class Gpu:
    """The functions of libcudart. Each answers 0 for success."""

    def __init__(self):
        self.memory, self.streams = {}, {}
        self.attributes = {75: 8, 76: 7, 16: 8}  # an Orin Nano's
        self.allocations = self.builds = self.streams_made = 0
        self.driver, self.failing = 1, False

    def cudaDeviceGetAttribute(self, answer, attribute, device):
        answer._obj.value = self.attributes[attribute]
        return device

    def cudaMalloc(self, answer, size):
        self.allocations += 1
        answer._obj.value = self.allocations << 32
        self.memory[answer._obj.value] = np.full(size.value, 0xAB, np.uint8)
        return 0

    def cudaFree(self, address):
        del self.memory[address.value]
        return 0

    def cudaStreamCreate(self, answer):
        answer._obj.value = self.streams_made = self.streams_made + 1
        self.streams[answer._obj.value] = []
        return 0

    def cudaStreamDestroy(self, stream):
        del self.streams[stream.value]
        return 0

    def cudaMemcpyAsync(self, target, source, size, kind, stream):
        device = self.memory[{HOST_TO_DEVICE: target, DEVICE_TO_HOST: source}[kind.value].value]
        assert size.value == device.nbytes
        ends = (device.ctypes.data, source) if kind.value == HOST_TO_DEVICE else (target, device.ctypes.data)
        self.streams[stream.value].append(lambda: ctypes.memmove(*ends, size.value))
        return 0

    def cudaStreamSynchronize(self, stream):
        while self.streams[stream.value]:
            self.streams[stream.value].pop(0)()
        return 0


def new_gpu():
    cuda.G_CUDA = cuda.Cuda.__new__(cuda.Cuda)
    cuda.G_CUDA.handle = Gpu()
    return cuda.G_CUDA.handle


def gpu():
    return cuda.G_CUDA.handle


def stamp():
    return f"{__version__} {gpu().attributes} {gpu().driver}|".encode()


def parse(graph, strongly_typed=False):
    assert strongly_typed, "TensorRT 10 would run an INT8 or FP16 graph in FP32, or refuse it"
    return graph


def build(network):
    gpu().builds += 1
    return memoryview(stamp() + network + b"|end")


def nptype(kind):
    return {"tensor(uint8)": np.uint8, "tensor(float)": np.float32}[kind]


class Runtime:
    def __init__(self, logger):
        assert logger is not None

    def deserialize_cuda_engine(self, plan):
        assert plan.endswith(b"|end"), "a torn engine can crash TensorRT"
        return ICudaEngine(self, plan[len(stamp()) : -4]) if plan.startswith(stamp()) else None


class ICudaEngine:
    def __init__(self, runtime, graph):
        self._runtime, self._session = weakref.ref(runtime), onnxruntime.InferenceSession(graph)
        # Outputs first, since TensorRT promises no order.
        self._tensors = {each.name: each for each in (*self._session.get_outputs(), *self._session.get_inputs())}
        self.num_io_tensors = len(self._tensors)

    def get_tensor_name(self, index):
        return list(self._tensors)[index]

    def get_tensor_shape(self, name):
        return self._tensors[name].shape

    def get_tensor_dtype(self, name):
        return self._tensors[name].type

    def get_tensor_mode(self, name):
        return TensorIOMode.INPUT if name == "image" else TensorIOMode.OUTPUT

    def create_execution_context(self):
        return IExecutionContext(self)


class IExecutionContext:
    def __init__(self, engine):
        self._engine, self._addresses = weakref.ref(engine), {}

    def set_tensor_address(self, name, memory):
        self._addresses[name] = memory
        return name in self._engine()._tensors

    def execute_async_v3(self, stream_handle):
        engine = self._engine()
        assert engine and engine._runtime(), "the engine and its runtime must outlive the context"
        queue = gpu().streams[stream_handle]
        assert len(queue) <= 1, "another thread's work is on this stream"
        buffers = {
            name: gpu().memory[self._addresses[name]].view(nptype(each.type)).reshape(each.shape)
            for name, each in engine._tensors.items()
        }
        image = buffers.pop("image")

        def compute():
            for name, values in zip(buffers, engine._session.run(list(buffers), {"image": image}), strict=True):
                buffers[name][...] = values

        queue.append(compute)
        return not gpu().failing


new_gpu()
polygraphy.backend.trt.get_trt_logger = object
polygraphy.backend.trt.network_from_onnx_bytes, polygraphy.backend.trt.engine_bytes_from_network = parse, build
