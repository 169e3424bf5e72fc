"""Boards are stood in for by folders that hold their kernels' files."""

import platform

import numpy as np
import pytest

from edgeretina.bench.device import device_facts
from edgeretina.bench.sensors import Reading, mean_reading, read_sensors

ORIN_NANO = {
    "proc/device-tree/model": "NVIDIA Jetson Orin Nano Developer Kit\0",
    "proc/cpuinfo": "processor\t: 0\nmodel name\t: ARMv8 Processor rev 1 (v8l)\n"
    "Features\t: fp asimd aes fphp asimdhp asimdrdm asimddp\nCPU implementer\t: 0x41\nCPU part\t: 0xd42\n",
    "proc/meminfo": "MemTotal:        7802880 kB\nMemFree:  100 kB\n",
    "etc/nv_tegra_release": "# R36 (release), REVISION: 4.3, GCID: 38968081, BOARD: generic, EABI: aarch64\n",
    "etc/nvpmodel.conf": "# < POWER_MODEL ID=id_num NAME=mode_name >\n< POWER_MODEL ID=0 NAME=15W >\n"
    "CPU_ONLINE CORE_0 1\n< POWER_MODEL ID=2 NAME=MAXN_SUPER >\n",
    "var/lib/nvpmodel/status": "pmode:0002",
    "var/lib/dpkg/status": "Package: nano\nVersion: 6.2-1\n\n"
    "Package: nvidia-jetpack\nStatus: install ok installed\nVersion: 6.2+b77\n\nPackage: zip\nVersion: 3.0\n",
}


def rails(monitor, *channels):
    files = {}
    for number, (name, millivolts, milliamperes) in enumerate(channels, 1):
        values = {f"in{number}_label": name, f"in{number}_input": millivolts, f"curr{number}_input": milliamperes}
        files |= {f"sys/class/hwmon/{monitor}/{file}": f"{value}\n" for file, value in values.items()}
    return files


@pytest.fixture
def board(tmp_path):
    def make(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return tmp_path

    return make


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            ORIN_NANO,
            {
                "board": "NVIDIA Jetson Orin Nano Developer Kit",
                "cpu": "Cortex-A78AE",
                "vector_instructions": "asimd asimdhp asimddp",
                "memory": "7.4 GiB",
                "jetpack": "6.2+b77",
                "jetson_linux": "36.4.3",
                "power_mode": "MAXN_SUPER",
            },
        ),
        (
            ORIN_NANO | {"var/lib/nvpmodel/status": "pmode:0000 fmode:quiet", "var/lib/dpkg/status": ""},
            {"power_mode": "15W", "jetpack": None, "jetson_linux": "36.4.3"},
        ),
        (
            {"proc/cpuinfo": "model\t\t: 140\nmodel name\t: Core i5\nflags\t\t: fpu avx2 avx512_vnni sse4_2\n"},
            {"cpu": "Core i5", "vector_instructions": "sse4_2 avx2 avx512_vnni", "board": None, "power_mode": None},
        ),
        ({}, {"python": platform.python_version(), "numpy": np.__version__, "memory": None}),
    ],
)
def test_facts(board, files, expected):
    facts = device_facts(board(files))
    assert {name: facts.get(name) for name in expected} == expected


@pytest.mark.parametrize(
    ("files", "watts"),
    [
        (rails("hwmon1", ("VDD_IN", 5000, 1400), ("VDD_CPU_GPU_CV", 5000, 300), ("VDD_SOC", 5000, 500)), 7),
        (
            rails("hwmon1", ("VDD_GPU_SOC", 20000, 200), ("VDD_CPU_CV", 20000, 50), ("VIN_SYS_5V0", 5000, 800))
            | rails("hwmon2", ("NC", 0, 0), ("VDDQ_VDD2_1V8AO", 5000, 100)),  # fed by VIN_SYS_5V0, so counted already
            9,
        ),
        (rails("hwmon1", ("VDD_GPU_SOC", 20000, ""), ("VDD_CPU_CV", 20000, 50)), None),
        (rails("hwmon0", ("Vcore", 1200, 9000)), None),
    ],
)
def test_power_is_the_whole_modules_or_unknown(board, files, watts):
    assert read_sensors(board(files)).watts == watts


def test_the_hottest_real_zone_and_the_fastest_core(board):
    zones = [("cpu-thermal", 46187), ("tj-thermal", 52500), ("cv0-thermal", -256000), ("PMIC-Die", 100000), ("x", "")]
    files = {f"sys/devices/system/cpu/cpufreq/policy{n}/scaling_cur_freq": f"{n * 432000}\n" for n in (1, 4)}
    for number, (kind, value) in enumerate(zones):
        zone = f"sys/class/thermal/thermal_zone{number}"
        files |= {f"{zone}/type": kind, f"{zone}/temp": f"{value}\n"}
    assert read_sensors(board(files)) == Reading(52.5, 1728)


def test_a_mean_takes_only_its_own_span():
    readings = [(1, Reading(90, None, 9)), (2, Reading(40, None, 4)), (3, Reading(50))]
    assert mean_reading(readings, 1.5, 3) == Reading(45, None, 4)
