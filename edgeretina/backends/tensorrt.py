"""TensorRT 10 and 11.

Polygraphy builds the engine and wraps CUDA. Its runner is not used, since its makers say that it is not for production.
"""

from __future__ import annotations

import ctypes
import logging
import threading
import weakref
from typing import Any

import numpy as np
import tensorrt
from polygraphy import cuda
from polygraphy.backend.trt import engine_bytes_from_network, get_trt_logger, network_from_onnx_bytes
from polygraphy.logger import G_LOGGER

from edgeretina.arrays import Pixels
from edgeretina.backends import Outputs, Runner
from edgeretina.backends.engine_cache import engine_path, read_engine, write_engine
from edgeretina.errors import BackendError

GPU_ATTRIBUTES = {"major": 75, "minor": 76, "multiprocessors": 16}  # as numbered in CUDA's cudaDeviceAttr


def load(graph: bytes, threads: int | None) -> Runner:
    runtime, path = tensorrt.Runtime(get_trt_logger()), engine_path(graph, tensorrt.__version__, _kind_of_gpu())
    cached = read_engine(path)
    engine = runtime.deserialize_cuda_engine(cached) if cached else None  # also None for one that has gone stale
    if engine is None:
        logging.getLogger(__name__).warning("Building a TensorRT engine for this GPU. It can take minutes, once.")
        built = build_engine(graph)
        engine = _checked(runtime.deserialize_cuda_engine(built), "read the engine that it built")
        write_engine(path, built)
    return _Execution(runtime, engine)


def build_engine(graph: bytes) -> bytes:
    """Strongly typed, so the precision is the graph's own. TensorRT 11 knows no other way."""
    with G_LOGGER.verbosity(G_LOGGER.WARNING):
        return bytes(engine_bytes_from_network(network_from_onnx_bytes(graph, strongly_typed=True)))


def _kind_of_gpu() -> str:
    """Of the first GPU, which is the one in use. Nothing in it tells two boards of one kind apart."""
    found = {name: ctypes.c_int() for name in GPU_ATTRIBUTES}
    for name, attribute in GPU_ATTRIBUTES.items():
        cuda.wrapper().check(cuda.wrapper().handle.cudaDeviceGetAttribute(ctypes.byref(found[name]), attribute, 0))
    return f"sm{found['major'].value}{found['minor'].value}x{found['multiprocessors'].value}"


def _checked(answer: Any, attempt: str) -> Any:
    """TensorRT logs a failure and answers None or False."""
    if not answer:
        raise BackendError(f"TensorRT could not {attempt}; its log above says why")
    return answer


class _Execution:
    """Owns a stream and one GPU buffer for each input and output, all made once."""

    def __init__(self, runtime: Any, engine: Any) -> None:
        self._context = _checked(engine.create_execution_context(), "make an execution context")
        self._engine, self._runtime = engine, runtime  # each has to outlive the one before
        self._stream, self._in_use = cuda.Stream(), threading.Lock()
        weakref.finalize(self, self._stream.free).atexit = False  # CUDA may be gone by then
        self._addresses: dict[str, int] = {}
        self._outputs: Outputs = {}  # only their shapes and types matter
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            example = np.empty(tuple(engine.get_tensor_shape(name)), tensorrt.nptype(engine.get_tensor_dtype(name)))
            self._addresses[name] = cuda.wrapper().malloc(example.nbytes)
            weakref.finalize(self, cuda.wrapper().free, self._addresses[name]).atexit = False
            _checked(self._context.set_tensor_address(name, self._addresses[name]), f"bind {name}")
            if engine.get_tensor_mode(name) == tensorrt.TensorIOMode.OUTPUT:
                self._outputs[name] = example
            else:
                self._image_shape = example.shape[1:]

    def __call__(self, image: Pixels) -> Outputs:
        if image.shape != self._image_shape:  # the copy below cannot tell
            raise BackendError(f"the graph takes pictures of shape {self._image_shape}, not {image.shape}")
        image, stream, copy = np.ascontiguousarray(image, np.uint8), self._stream.ptr, cuda.wrapper().memcpy
        outputs = {name: np.empty_like(example) for name, example in self._outputs.items()}
        with self._in_use:
            copy(self._addresses["image"], image.ctypes.data, image.nbytes, cuda.MemcpyKind.HostToDevice, stream)
            _checked(self._context.execute_async_v3(stream), "run the engine")
            for name, output in outputs.items():
                copy(output.ctypes.data, self._addresses[name], output.nbytes, cuda.MemcpyKind.DeviceToHost, stream)
            self._stream.synchronize()
        return outputs
