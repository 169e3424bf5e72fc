"""Checkpoints to bundles: ONNX, quantisation, targets, parity. Needs the `export` extra."""
