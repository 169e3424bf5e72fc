"""LiteRT on the CPU."""

from __future__ import annotations

import os
import threading

from ai_edge_litert.interpreter import Interpreter

from edgeretina.arrays import Pixels
from edgeretina.backends import Outputs, Runner


def load(graph: bytes, threads: int | None) -> Runner:
    interpreter = Interpreter(model_content=graph, num_threads=threads or min(os.cpu_count() or 1, 4))
    interpreter.allocate_tensors()
    source = interpreter.get_input_details()[0]["index"]
    outputs, in_use = {each["name"]: each["index"] for each in interpreter.get_output_details()}, threading.Lock()

    def run(image: Pixels) -> Outputs:
        with in_use:
            interpreter.set_tensor(source, image[None])
            interpreter.invoke()
            return {name: interpreter.get_tensor(index) for name, index in outputs.items()}

    return run
