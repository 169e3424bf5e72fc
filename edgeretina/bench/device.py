"""What a result was measured on. No host name, user name or serial number is among the facts."""

from __future__ import annotations

import os
import platform
import re
from importlib import metadata
from pathlib import Path

# The instructions that decide how fast INT8 and half-precision convolutions run, as /proc/cpuinfo spells them.
VECTOR_INSTRUCTIONS = (
    *("sse4_2", "avx2", "avx_vnni", "avx512f", "avx512_vnni", "avx512_bf16", "amx_int8"),
    *("neon", "asimd", "asimdhp", "asimddp", "i8mm", "bf16", "sve", "sve2", "sme"),
)
# A 64-bit Arm kernel may give a part number and no name. These are the Raspberry Pis' and the Jetsons' cores.
ARM_CORES = {
    "0xd03": "Cortex-A53",
    "0xd07": "Cortex-A57",
    "0xd08": "Cortex-A72",
    "0xd0b": "Cortex-A76",
    "0xd42": "Cortex-A78AE",
    "0xd83": "Neoverse-V3AE",
}
_LIBRARIES = re.compile(r"edgeretina|numpy|opencv-.*|onnxruntime.*|openvino|tensorrt|ai.edge.litert")


def device_facts(root: Path = Path("/")) -> dict[str, str]:
    """Text by name, in the order to show it. What this device does not tell is left out."""
    cpuinfo = read_text(root / "proc/cpuinfo")
    flags = _find(r"^(?:flags|Features)\s*: (.*)", cpuinfo).split()
    memory_kb = _find(r"^MemTotal:\s*(\d+)", read_text(root / "proc/meminfo"))
    facts = {
        "board": read_text(root / "proc/device-tree/model").rstrip("\0"),
        "cpu": ARM_CORES.get(_find(r"^CPU part\s*: (.*)", cpuinfo))
        or _find(r"^model name\s*: (.*)", cpuinfo)
        or platform.processor(),
        "cores": str(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()),
        "vector_instructions": " ".join(name for name in VECTOR_INSTRUCTIONS if name in flags),
        "governor": read_text(root / "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"),
        "memory": memory_kb and f"{int(memory_kb) / 2**20:.1f} GiB",
        **_jetson_facts(root),
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "python": platform.python_version(),
        **dict(sorted(_versions().items())),
    }
    return {name: text for name, text in facts.items() if text}


def read_text(path: Path) -> str:
    """Empty if this device has no such file, or keeps it for root."""
    try:
        content = path.read_bytes() or b""  # a Jetson's powered-down sensor answers EAGAIN, which Python reads as None
    except OSError:
        return ""
    return content.decode(errors="replace").strip()


def _jetson_facts(root: Path) -> dict[str, str]:
    release = re.match(r"# R(\d+) \(release\), REVISION: ([\d.]+)", read_text(root / "etc/nv_tegra_release"))
    if not release:
        return {}
    packages = read_text(root / "var/lib/dpkg/status")
    mode = _find(r"pmode:0*(\d+)", read_text(root / "var/lib/nvpmodel/status"))
    return {
        "jetpack": _find(r"^Package: nvidia-jetpack(?:-runtime)?\n(?:.+\n)*?Version: (.*)", packages),
        "jetson_linux": f"{release[1]}.{release[2]}",
        "power_mode": _find(rf"^< POWER_MODEL ID={mode} NAME=(\S+)", read_text(root / "etc/nvpmodel.conf")) or mode,
    }


def _versions() -> dict[str, str]:
    installed = ((each.metadata["Name"] or "", each) for each in reversed(list(metadata.distributions())))
    return {name: each.version for name, each in installed if _LIBRARIES.fullmatch(name)}


def _find(pattern: str, text: str) -> str:
    match = re.search(pattern, text, re.MULTILINE)
    return match[1] if match else ""
