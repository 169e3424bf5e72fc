"""Core ML, for iOS 17 and later. It takes the picture as an image, and gives maps as floats from 0 to 255.

int8 stores the weights in 8 bits and computes in fp16. Only Apple's systems can run the result, and edgeretina has no
backend for them, so an app must check it against the bundle's reference.
"""

from __future__ import annotations

import contextlib
import io
import logging
import tempfile
import warnings
from pathlib import Path
from typing import Any

import torch

from edgeretina.export.graphs import WholeMaps, plain_stem
from edgeretina.export.source import Source
from edgeretina.export.targets import Files
from edgeretina.manifest import Precision

logging.getLogger("coremltools").setLevel(logging.ERROR)  # on import, it lists all that it lacks outside macOS

import coremltools  # noqa: E402
from coremltools.optimize import coreml as optimise  # noqa: E402

BODY = ("conv", "relu", "clip", "upsample_nearest_neighbor", "upsample_bilinear", "add", "concat")


def convert(source: Source, precision: Precision) -> Files:
    with torch.no_grad(), warnings.catch_warnings(), contextlib.redirect_stderr(io.StringIO()):  # a bar for each pass
        warnings.simplefilter("ignore")  # all about its own use of deprecated calls
        model = _to_program(source, half=precision != "fp32")
        if precision == "int8":
            weights = optimise.get_weights_metadata(model, weight_threshold=0)
            filters = [name for name, each in weights.items() if each.val.ndim == 4 and not _is_stem(each.val)]
            configs = dict.fromkeys(filters, optimise.OpLinearQuantizerConfig(weight_threshold=0))
            model = optimise.linear_quantize_weights(model, optimise.OptimizationConfig(op_name_configs=configs))
    with tempfile.TemporaryDirectory() as folder:
        package = Path(folder, "graph.mlpackage")
        model.save(package)
        paths = sorted((path for path in package.rglob("*") if path.is_file()), key=lambda path: len(path.parts))
        return {f".mlpackage/{path.relative_to(package).as_posix()}": path.read_bytes() for path in paths}


def _to_program(source: Source, half: bool) -> Any:
    whole = WholeMaps(source.network, source.layout).eval()
    whole.deployed.replace_stem(plain_stem)
    # ReLU6 is traced with integer limits, which coremltools refuses.
    rewrites = {torch.ops.aten.hardtanh.default: lambda features, low, high: features.clamp(float(low), float(high))}
    example = torch.zeros(1, 3, source.layout.size_px, source.layout.size_px)
    return coremltools.convert(
        torch.export.export(whole, (example,)).run_decompositions(rewrites),
        inputs=[coremltools.ImageType("image", example.shape, color_layout=coremltools.colorlayout.RGB)],
        outputs=[coremltools.TensorType(name, dtype=float) for name in whole(example)],
        minimum_deployment_target=coremltools.target.iOS17,
        compute_precision=coremltools.transform.FP16ComputePrecision(lambda each: half and _is_in_body(each)),
        skip_model_load=True,
    )


def _is_in_body(operation: Any) -> bool:
    """The first convolution and the heads stay in float32, for the zero sums and the locator's coordinates."""
    if operation.op_type not in BODY or operation.outputs[0].rank != 4:
        return False
    return operation.op_type != "conv" or not _is_stem(operation.weight)


def _is_stem(weights: Any) -> bool:
    return bool(weights.shape[1] == 3)
