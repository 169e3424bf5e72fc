"""Each backend's self-check in a process of its own, so that one that crashes or hangs is only a line in the report."""

from __future__ import annotations

import subprocess
import sys
import tempfile

import msgspec

from edgeretina.backends import BACKENDS, is_installed
from edgeretina.backends.choice import load_bundle
from edgeretina.bundle import Bundle
from edgeretina.errors import EdgeRetinaError

TIME_LIMIT_S = 1800  # a small Jetson may build three engines in it


class Finding(msgspec.Struct, frozen=True):
    passed: bool | None  # None if there was nothing to check
    text: str


def examine(bundle: Bundle, backend: str, precision: str | None = None) -> Finding:
    if not is_installed(backend):
        return Finding(None, f"not installed. Run: {BACKENDS[backend].install}")
    variant = bundle.choose(BACKENDS[backend].variants, precision)
    if variant is None:
        return Finding(None, f"installed, but runs none of this model's {f'{precision} ' if precision else ''}graphs")
    command = [sys.executable, "-m", __name__, str(bundle.folder.resolve()), backend, variant]
    try:
        with tempfile.TemporaryDirectory() as empty:  # Python imports from the folder that it starts in
            child = subprocess.run(command, stdout=subprocess.PIPE, cwd=empty, timeout=TIME_LIMIT_S)
    except subprocess.TimeoutExpired:
        return Finding(False, f"FAILS: no answer in {TIME_LIMIT_S} s")
    *log, answer = child.stdout.splitlines() or [b""]
    print(*(line.decode(errors="replace") + "\n" for line in log), sep="", end="", file=sys.stderr)
    if child.returncode:
        return Finding(False, f"FAILS: its process crashed with status {child.returncode}")
    return msgspec.json.decode(answer, type=Finding)


def _check(folder: str, backend: str, variant: str) -> Finding:
    try:
        errors = load_bundle(Bundle.open(folder), backend, variant, None).errors
    except EdgeRetinaError as error:
        return Finding(False, f"FAILS: {error}")
    if not errors:
        return Finding(None, f"loads {variant}, but the bundle has no reference output to check it against")
    return Finding(True, f"passes with {variant}; errors: {', '.join(f'{role} {x:.3f}' for role, x in errors.items())}")


if __name__ == "__main__":
    print(msgspec.json.encode(_check(*sys.argv[1:])).decode())
