import os
import subprocess
import sys
from pathlib import Path


def doctor(*arguments, **environment):
    command = [Path(sys.executable).with_name("edgeretina"), "doctor", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    return done.returncode, {line[:24].strip(): line[24:] for line in done.stdout.splitlines()}


def test_a_sound_backend_passes():
    status, lines = doctor("--backend", "onnxruntime")
    assert status == 0 and lines["onnxruntime"].startswith("passes with int8") and lines["python"]


def test_a_backend_that_crashes_is_one_line_and_the_rest_are_still_checked(tmp_path):
    (tmp_path / "openvino.py").write_text("import os; os.kill(os.getpid(), 9)")
    status, lines = doctor(PYTHONPATH=str(tmp_path))
    assert status == 1 and "crashed" in lines["openvino"] and lines["onnxruntime"].startswith("passes")
