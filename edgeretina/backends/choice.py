"""Putting a bundle on a backend that is shown to run it rightly."""

from __future__ import annotations

import platform
import warnings
from dataclasses import dataclass
from pathlib import Path

from edgeretina.backends import BACKENDS, Runner, is_installed, load_graph, require
from edgeretina.backends.self_check import find_faults, measure_errors
from edgeretina.bundle import Bundle
from edgeretina.errors import BackendError, ModelError
from edgeretina.manifest import ROLES, Role

JETSON_RELEASE = Path("/etc/nv_tegra_release")


@dataclass(frozen=True)
class Loaded:
    backend: str
    variant: str
    runners: dict[Role, Runner]
    errors: dict[Role, float]  # against the reference


def read_graph(bundle: Bundle, role: Role, variant: str) -> list[bytes]:
    """The file that a runtime opens, and then its parts."""
    return [bundle.graph(role, variant), *map(bundle.read, bundle.manifest.graphs[role][variant].parts)]


def load_runners(bundle: Bundle, backend: str, variant: str, threads: int | None) -> dict[Role, Runner]:
    runners = {}
    for role in ROLES:
        graph, *parts = read_graph(bundle, role, variant)
        # The locator and the gate are too small to gain from a second thread.
        runners[role] = load_graph(backend, graph, threads if role == "segmenter" else 1, *parts)
    return runners


def load_bundle(bundle: Bundle, backend: str, precision: str | None, threads: int | None) -> Loaded:
    """A named backend that is missing or wrong is an error. `auto` warns and takes the next."""
    *fallible, last = candidates(bundle, precision) if backend == "auto" else [backend]
    for name in fallible:
        try:
            return _load_checked(bundle, name, precision, threads)
        except BackendError as error:
            warnings.warn(f"{error} Trying the next backend.", RuntimeWarning, stacklevel=3)
    return _load_checked(bundle, last, precision, threads)


def _load_checked(bundle: Bundle, backend: str, precision: str | None, threads: int | None) -> Loaded:
    require(backend)
    variant = bundle.choose(BACKENDS[backend].variants, precision)
    if variant is None:
        wanted = f"{precision} graphs" if precision else "graphs"
        raise ModelError(
            f"{bundle.folder} has no {wanted} that {backend} runs; it holds {', '.join(bundle.variants)}. "
            "`edgeretina export` makes others, given --target and --precision."
        )
    runners = load_runners(bundle, backend, variant, threads)
    try:
        errors = measure_errors(bundle, runners)
    except ModelError:
        raise
    except Exception as error:  # the runtimes' errors have no common base
        raise BackendError(f"{backend} cannot run {bundle.manifest.name} ({variant}): {error!r}.") from error
    if faults := find_faults(bundle, errors):
        raise BackendError(
            f"{backend} fails the self-check of {bundle.manifest.name} ({variant}) on this device: "
            f"{'; '.join(faults)}. `edgeretina doctor` shows which backends pass."
        )
    return Loaded(backend, variant, runners, errors)


def candidates(bundle: Bundle, precision: str | None) -> list[str]:
    """The installed backends that have graphs in the bundle, the fastest first."""
    # OpenVINO measured faster on x86 (docs/benchmarks.md); on Arm it has not been measured.
    on_x86 = platform.machine().lower() in ("x86_64", "amd64")
    order = ["tensorrt", *(("openvino", "onnxruntime") if on_x86 else ("onnxruntime", "openvino")), "litert"]
    fitting = [name for name in order if bundle.choose(BACKENDS[name].variants, precision)]
    installed = [name for name in fitting if is_installed(name)]
    if JETSON_RELEASE.exists() and "tensorrt" not in installed:
        cause = (
            "Python cannot see TensorRT. Make the virtual environment with --system-site-packages"
            if "tensorrt" in fitting
            else "the bundle has no graphs for TensorRT. Export it with --target tensorrt"
        )
        warnings.warn(f"THIS JETSON'S GPU IS NOT IN USE: {cause} (docs/jetson.md).", RuntimeWarning, stacklevel=4)
    return installed or fitting[:1] or ["onnxruntime"]  # the last two only to be refused, with the reason
