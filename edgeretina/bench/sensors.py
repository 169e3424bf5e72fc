"""Temperature, clock and power, from the sysfs files that `tegrastats` reads too."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from edgeretina.bench.device import read_text

PERIOD_S = 0.25
# An Orin Nano, an Orin NX and a Xavier NX measure their whole input. An AGX Orin or Thor has separate supplies.
WHOLE_INPUT = "VDD_IN"
SUPPLIES = ("VDD_GPU_SOC", "VDD_CPU_CV", "VDD_GPU", "VDD_CPU_SOC_MSS", "VIN_SYS_5V0")


class Reading(Struct, frozen=True):
    """None where the device has no such sensor."""

    temperature_c: float | None = None  # of the hottest zone
    cpu_mhz: float | None = None  # of the fastest core
    watts: float | None = None  # of a whole Jetson module


def read_sensors(root: Path = Path("/")) -> Reading:
    # A Xavier's PMIC zone is a dummy with a fixed reading.
    zones = [zone for zone in root.glob("sys/class/thermal/thermal_zone*") if "PMIC" not in read_text(zone / "type")]
    clocks = root.glob("sys/devices/system/cpu/cpufreq/policy*/scaling_cur_freq")
    return Reading(
        max(_thousandths(zone / "temp" for zone in zones), default=None),
        max(_thousandths(clocks), default=None),
        _watts(root),
    )


@contextmanager
def watch_sensors() -> Iterator[list[tuple[float, Reading]]]:
    """A list that grows by a reading every PERIOD_S, each with its `time.perf_counter()`."""
    readings: list[tuple[float, Reading]] = []
    stop = threading.Event()

    def watch() -> None:
        while not stop.wait(PERIOD_S):
            if (reading := read_sensors()) != Reading():
                readings.append((time.perf_counter(), reading))

    watcher = threading.Thread(target=watch, name="edgeretina-sensors", daemon=True)
    watcher.start()
    try:
        yield readings
    finally:
        stop.set()
        watcher.join()


def mean_reading(readings: Iterable[tuple[float, Reading]], start_s: float, end_s: float) -> Reading:
    within = [reading for at_s, reading in readings if start_s <= at_s <= end_s]
    means = {}
    for name in Reading.__struct_fields__:
        if values := [value for reading in within if (value := getattr(reading, name)) is not None]:
            means[name] = round(sum(values) / len(values), 3)
    return Reading(**means)


def _watts(root: Path) -> float | None:
    """An INA3221 gives each rail's name, millivolts and milliamperes."""
    rails = {}
    for label in root.glob("sys/class/hwmon/hwmon*/in[1-3]_label"):
        name, channel = read_text(label), label.name[2]
        if name == WHOLE_INPUT or name in SUPPLIES:
            values = _thousandths(label.with_name(f"{kind}{channel}_input") for kind in ("in", "curr"))
            if len(values) < 2:
                return None  # a sum that lacks a rail would pass for the whole
            rails[name] = values[0] * values[1]
    return rails.get(WHOLE_INPUT, sum(rails.values())) if rails else None


def _thousandths(paths: Iterable[Path]) -> list[float]:
    return [int(text) / 1000 for text in map(read_text, paths) if text.isdigit()]
