"""Checkpoints to bundles: ONNX, quantisation, packaging. Needs the `export` extra."""
