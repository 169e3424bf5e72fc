"""Which backend runs a bundle."""

from __future__ import annotations

import platform
from dataclasses import dataclass

from edgeretina.backends import BACKENDS, Runner, is_installed, load_graph, require
from edgeretina.bundle import Bundle
from edgeretina.manifest import ROLES, Role


@dataclass(frozen=True)
class Loaded:
    backend: str
    variant: str
    runners: dict[Role, Runner]


def load_bundle(bundle: Bundle, backend: str, precision: str | None, threads: int | None) -> Loaded:
    if backend == "auto":
        on_x86 = platform.machine().lower() in ("x86_64", "amd64")
        backend = "openvino" if on_x86 and is_installed("openvino") else "onnxruntime"
    require(backend)
    variant = bundle.choose(BACKENDS[backend].variants, precision)
    runners = {
        role: load_graph(backend, bundle.graph(role, variant), threads if role == "segmenter" else 1) for role in ROLES
    }
    return Loaded(backend, variant, runners)
